"""The filter: the mitmproxy addon and all that an administrator runs."""
