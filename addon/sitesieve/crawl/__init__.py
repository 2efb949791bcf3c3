"""Building a corpus from a list of labelled domains."""
