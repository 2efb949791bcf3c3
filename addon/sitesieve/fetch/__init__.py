"""Reading the front page of a site, and never of an address that is off limits."""
