"""Writing and locking files so that a crash or a second process does no harm."""
