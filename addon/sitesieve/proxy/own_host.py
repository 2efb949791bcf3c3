"""The host to which the forms on our pages are sent. The proxy answers for it itself.

They cannot go to the refused site's own address: once that site is allowed, its TLS is no longer
opened, and a reload would deliver the user's note to it.
"""

NAME = "sitesieve.invalid"
"""Reserved by RFC 6761, so that no site can have it."""
ADDRESS = "192.0.2.254"
"""For clients that resolve names themselves. Reserved by RFC 5737, so that it is never routed."""
FORMS = "/.sitesieve/"


def is_own_host(host: str) -> bool:
    return host in (NAME, ADDRESS)
