"""What a line of a list comes to: an entry, or a reason for skipping it."""

from enum import StrEnum
from typing import NamedTuple

from sitesieve_model.hosts import BadHost, is_address, normalise


class Scope(StrEnum):
    HOST = "host"  # this name alone
    DOMAIN = "domain"  # and its subdomains
    SUBDOMAINS = "subdomains"  # without the name itself
    PATH = "path"  # a path on this name, with or without www.


class Modifiers(NamedTuple):
    """How an adblock rule stands to the other rules of its list."""

    exception: bool = False
    important: bool = False
    rewrite: str | None = None  # the $dnsrewrite answer; on an exception, "" is any answer
    denyallow: tuple[str, ...] = ()  # domains to which this rule does not apply


PLAIN = Modifiers()


class ListEntry(NamedTuple):
    host: str
    scope: Scope
    path: str = ""
    modifiers: Modifiers = PLAIN

    @property
    def lists_domain(self) -> bool:
        return self.scope is Scope.DOMAIN and not self.modifiers.exception


class Skip(StrEnum):
    """Why something in a list was left out, as the administrator reads it."""

    UNREADABLE = "not a host name, a hosts line or an adblock domain rule"
    ONE_LABEL = "a single word or a top-level domain"
    LOCAL = "an address of this machine"
    RANGE = "an address range (use block_sites in the policy)"
    QUERY = "a URL with a query or a fragment"
    MAPPING = "a hosts line that gives a real address, and so blocks nothing"
    REWRITE = "a $dnsrewrite that gives a real answer, and so blocks nothing"
    BADFILTER = "a $badfilter that names no rule of this list"
    DENYALLOW = "a $denyallow rule beyond the limit for one list"
    COSMETIC = "an adblock rule that changes a page"
    MODIFIER = "an adblock rule that applies only to some requests"
    PATTERN = "a pattern, or an adblock rule with a path"
    TENANTS = "sites under a public suffix or a platform (each is judged by itself)"
    EXPRESSIONS = "a file of regular expressions"
    UNMAPPED = "a folder that matches no category (list it by itself, with a category)"
    OTHER_CATEGORY = "a folder of another category than the one asked for"
    ALLOW_LIST = "an allow list"


class Skipped(Exception):
    def __init__(self, reason: Skip) -> None:
        self.reason = reason


def listed_host(text: str) -> str:
    """The normalised name or address. Raises `Skipped` for one that no list can mean."""
    try:
        host = normalise(text.removeprefix("."))
    except BadHost:
        raise Skipped(Skip.UNREADABLE) from None
    if not is_address(host):
        if "." not in host:
            raise Skipped(Skip.ONE_LABEL)
    elif host in ("0.0.0.0", "127.0.0.1", "::", "::1"):
        raise Skipped(Skip.LOCAL)
    elif host.startswith("0.") or (":" not in text and text.strip(".").count(".") in (1, 2)):
        # "404" and "192.168.1" are addresses to a browser, but in a list they are damaged lines.
        raise Skipped(Skip.UNREADABLE)
    return host
