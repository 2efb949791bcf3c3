"""The access log and the review log: their records, their files, and reports on them."""
