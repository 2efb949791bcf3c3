"""The policy, the model and the lists in force, and how they are loaded."""
