"""What an administrator does to an installation: check, back up, export, erase and try out."""
