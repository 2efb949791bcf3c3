"""This installation's certificate authority, and the roots that origins are checked against."""
