"""The shipped model's recipe, and the parts of it that the default recipe does without."""
