"""The one place where requests are decided, for every caller. It knows no proxy."""
