"""The filter as an external ACL of Squid's."""
