"""The one place where requests are decided, for every way in. It knows no proxy."""
