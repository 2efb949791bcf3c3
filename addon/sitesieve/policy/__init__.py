"""The policy file: what it may say, and which rules it gives a client at a moment."""
