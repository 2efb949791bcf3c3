"""The review workflow, which the command line and the console share."""
