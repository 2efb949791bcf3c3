"""The installation's models: which is in use, changing it, and retraining."""
