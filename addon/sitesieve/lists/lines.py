"""One line of a hosts file, an adblock list or a plain list.

Each line is read by itself, so formats can mix. A line that could mean less than a whole site is
never widened to one: it keeps its path or is skipped with a reason.
"""

import ipaddress
import re
from enum import StrEnum

from sitesieve.lists.adblock import AdblockRule
from sitesieve.lists.entries import ListEntry, Scope, Skip, Skipped, listed_host
from sitesieve.policy.paths import canonical_path

MAX_LINE = 4096


class Syntax(StrEnum):
    DOMAINS = "domains"
    HOSTS = "hosts"
    ADBLOCK = "adblock"


_CLEAN = re.compile(r"[a-z0-9_.-]+")
_COMMENT_STARTS = ("#", "!", ";", "// ")
_COMMENT = re.compile(r"\s[#!;].*|#(?:\s.*)?$")
_COSMETIC = re.compile(r"\S*?(?:#@?[$?%]{0,2}#|\$@?\$)")
# An anchor at the start, or one of adblock's signs before any path.
_ADBLOCK = re.compile(r"[|/]|@@|://|(?:https?://)?[^/|\s]*(?:[$^]|\|$)")
_TARGET = re.compile(
    r"(?:https?://)?(?P<wildcard>\*?\.)?(?P<host>\[[^]]+\]|[^/:?#]+)(?::[0-9]{1,5})?(?P<path>/.*)?",
    re.IGNORECASE,
)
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
        return Syntax.DOMAINS, [ListEntry(listed_host(line), Scope.DOMAIN)]
    line = _unquoted(line)
    if not line or line.startswith(_COMMENT_STARTS):
        return Syntax.DOMAINS, []
    if len(line) > MAX_LINE:
        raise Skipped(Skip.UNREADABLE)
    if line.lower().startswith("[adblock"):
        return Syntax.ADBLOCK, []
    if _COSMETIC.match(line):
        raise Skipped(Skip.COSMETIC)
    line = _COMMENT.sub("", line).rstrip()
    if _ADBLOCK.match(line):
        return Syntax.ADBLOCK, [AdblockRule.of(line).entry()]
    if len(line.split()) > 1:
        return Syntax.HOSTS, _hosts_line(line)
    if not urls and _is_range(line):
        raise Skipped(Skip.RANGE)
    return Syntax.DOMAINS, [_target(line, Scope.DOMAIN)]


def adblock_rule(line: str) -> AdblockRule | None:
    """A line's adblock rule, whether or not that can be honoured."""
    text = _COMMENT.sub("", _unquoted(line.strip(_PADDING))).rstrip()
    return (
        AdblockRule.of(text)
        if _ADBLOCK.match(text) and not text.startswith(_COMMENT_STARTS)
        else None
    )


def _unquoted(line: str) -> str:
    return line.rstrip(_QUOTES + ",;").lstrip(_QUOTES).strip()


def _is_range(text: str) -> bool:
    if "/" not in text:
        return False
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        return False
    return True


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
        return ListEntry(listed_host(text), scope)  # an IPv6 address without brackets, or nothing
    host, path = listed_host(found["host"]), found["path"] or "/"
    if "*" in path:
        raise Skipped(Skip.PATTERN)
    if listed := canonical_path(path).rstrip("/"):
        return ListEntry(host.removeprefix("www."), Scope.PATH, listed)
    if path != "/":  # such as "/.." or "/;jsessionid=1", which was not meant as the whole site
        raise Skipped(Skip.UNREADABLE)
    return ListEntry(host, Scope.DOMAIN if found["wildcard"] else scope)
