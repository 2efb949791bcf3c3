"""One line of a hosts file, an adblock list or a plain list.

Each line is read by itself, so formats can mix. A line that could mean less than a whole site is
never widened to one: it keeps its path or is skipped with a reason.
"""

import ipaddress
import re
from enum import StrEnum
from typing import NamedTuple

from sitesieve.policy.paths import canonical_path
from sitesieve_model.hosts import BadHost, is_address, normalise

MAX_LINE = 4096


class Scope(StrEnum):
    HOST = "host"  # this name alone
    DOMAIN = "domain"  # and its subdomains
    PATH = "path"  # a path on this name, with or without www.
    EXCEPTION = "exception"  # this name and its subdomains are not on this list after all


class Syntax(StrEnum):
    DOMAINS = "domains"
    HOSTS = "hosts"
    ADBLOCK = "adblock"


class Skip(StrEnum):
    """Why something in a list was left out, as the administrator reads it."""

    UNREADABLE = "not a host name, a hosts line or an adblock domain rule"
    ONE_LABEL = "a single word or a top-level domain"
    LOCAL = "an address of this machine"
    RANGE = "an address range (use block_sites in the policy)"
    QUERY = "a URL with a query or a fragment"
    MAPPING = "a hosts line that gives a real address, and so blocks nothing"
    COSMETIC = "an adblock rule that changes a page"
    MODIFIER = "an adblock rule that applies only to some requests"
    PATTERN = "a pattern, or an adblock rule with a path"
    TENANTS = "sites under a public suffix or a platform (only the name itself is listed)"
    EXPRESSIONS = "a file of regular expressions"
    UNMAPPED = "a folder that matches no category (list it by itself, with a category)"
    OTHER_CATEGORY = "a folder of another category than the one asked for"
    ALLOW_LIST = "an allow list"


class ListEntry(NamedTuple):
    host: str
    scope: Scope
    path: str = ""


class Skipped(Exception):
    def __init__(self, reason: Skip) -> None:
        self.reason = reason


_CLEAN = re.compile(r"[a-z0-9_.-]+")
_COMMENT = re.compile(r"\s[#!;].*|#(?:\s.*)?$")
_COSMETIC = re.compile(r"\S*?(?:#@?[$?%]{0,2}#|\$@?\$)")
_ADBLOCK_NAME = re.compile(r"\|\|(?:\*\.)?([^/^*|:?@\s]+)(?:\^\|?|/|(?<!\.))")
_TARGET = re.compile(
    r"(?:https?://)?(?P<wildcard>\*?\.)?(?P<host>\[[^]]+\]|[^/:?#]+)(?::[0-9]{1,5})?(?P<path>/.*)?",
    re.IGNORECASE,
)
# With these alone, a rule still applies to a visit to the site.
_WHOLE_SITE_MODIFIERS = frozenset({"", "all", "doc", "document", "important"})
_BOILERPLATE = re.compile(
    r"local(?:host[46]?(?:\.localdomain[46]?)?)?|broadcasthost|ip6-[a-z]+|0\.0\.0\.0", re.IGNORECASE
)
# What editors, spreadsheets and web pages leave around a value.
_PADDING = " \t\r\n\f\v\x1a\xa0\u200b\u3000\ufeff"
_QUOTES = "\"'“”‘’"


def parse(line: str, *, urls: bool = False) -> tuple[Syntax, list[ListEntry]]:
    """What a line lists, which is nothing for a comment. Raises `Skipped` if it cannot be used.

    `urls` says that the file holds only URLs, so that 192.0.2.7/24 is a page and not a range.
    """
    line = line.strip(_PADDING)
    if _CLEAN.fullmatch(line):
        return Syntax.DOMAINS, [ListEntry(_host(line), Scope.DOMAIN)]
    line = line.rstrip(_QUOTES + ",;").lstrip(_QUOTES).strip()
    if not line or line.startswith(("#", "!", ";", "// ")):
        return Syntax.DOMAINS, []
    if len(line) > MAX_LINE:
        raise Skipped(Skip.UNREADABLE)
    if line.lower().startswith("[adblock"):
        return Syntax.ADBLOCK, []
    if _COSMETIC.match(line):
        raise Skipped(Skip.COSMETIC)
    line = _COMMENT.sub("", line).rstrip()
    if line.startswith(("|", "@@", "/")):
        return Syntax.ADBLOCK, [_adblock_rule(line)]
    if len(line.split()) > 1:
        return Syntax.HOSTS, _hosts_line(line)
    if not urls and _is_range(line):
        raise Skipped(Skip.RANGE)
    return Syntax.DOMAINS, [_target(line, Scope.DOMAIN)]


def _is_range(text: str) -> bool:
    if "/" not in text:
        return False
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        return False
    return True


def _adblock_rule(line: str) -> ListEntry:
    pattern, _, modifiers = line.removeprefix("@@").partition("$")
    if not (found := _ADBLOCK_NAME.fullmatch(pattern)):
        raise Skipped(Skip.PATTERN)
    if not _WHOLE_SITE_MODIFIERS.issuperset(modifiers.lower().split(",")):
        raise Skipped(Skip.MODIFIER)
    return ListEntry(_host(found[1]), Scope.EXCEPTION if line.startswith("@@") else Scope.DOMAIN)


def _hosts_line(line: str) -> list[ListEntry]:
    # Here a comment needs no space before it, unless it could be a pasted URL's fragment.
    first, *names = line.split()
    if "#" in line and "/" not in (before := line.partition("#")[0]) and "#" not in first:
        names = before.split()[1:]
    names = [name for name in names if not _BOILERPLATE.fullmatch(name)]
    if names and first not in ("0.0.0.0", "127.0.0.1", "0"):
        try:
            address = ipaddress.ip_address(first)
        except ValueError:
            raise Skipped(Skip.UNREADABLE) from None
        if not (address.is_loopback or address.is_unspecified):
            raise Skipped(Skip.MAPPING)
    if any(map(_is_range, names)):
        raise Skipped(Skip.RANGE)
    # One bad name spoils the line: "0.0.0.0 my bank.example" does not list bank.example.
    return [_target(name, Scope.HOST) for name in names]


def _target(text: str, scope: Scope) -> ListEntry:
    """A name, an address or a pasted URL."""
    if "?" in text or "#" in text:
        raise Skipped(Skip.QUERY)
    if not (found := _TARGET.fullmatch(text)):
        return ListEntry(_host(text), scope)  # an IPv6 address without brackets, or nothing
    host, path = _host(found["host"]), found["path"] or "/"
    if "*" in path:
        raise Skipped(Skip.PATTERN)
    if listed := canonical_path(path).rstrip("/"):
        return ListEntry(host.removeprefix("www."), Scope.PATH, listed)
    if path != "/":  # such as "/.." or "/;jsessionid=1", which was not meant as the whole site
        raise Skipped(Skip.UNREADABLE)
    return ListEntry(host, Scope.DOMAIN if found["wildcard"] else scope)


def _host(text: str) -> str:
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
