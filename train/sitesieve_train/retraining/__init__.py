"""Adapting a model to reviewers' labels, without the corpus that it was trained on."""
