"""The parts of the shipped model's recipe that a model of one's own corpus does without."""
