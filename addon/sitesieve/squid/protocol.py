"""The lines that Squid and an `external_acl_type` helper exchange.

    [channel] client URL [user] -        [channel] OK|ERR|BH [message=...]

OK means allowed. Squid takes BH as it does ERR, so this way round a failure blocks.
"""

import re
from urllib.parse import quote, unquote, urlsplit

from sitesieve.decision.records import Decision, Request
from sitesieve.policy.actions import Action
from sitesieve_model import hosts

FORMAT = "%>a %#>ru %#un"
_CHANNEL = re.compile(r"\s*(\d+)(?:\s|$)", re.ASCII)
_PORTS = {"http": 80, "https": 443, "ftp": 21}


class Misconfigured(Exception):
    """The line is not in our FORMAT. It is never quoted, since it may hold a query."""


def split(line: str) -> tuple[str | None, str]:
    """The channel, which is there if squid.conf sets `concurrency`, and the rest."""
    found = _CHANNEL.match(line)
    return (found[1], line[found.end() :]) if found else (None, line)


def request_in(values: str) -> Request:
    """Raises Misconfigured, or ValueError if the URL names no valid host."""
    try:
        client, url, user = (unquote(value) for value in [*values.split(), "-"][:3])
        client = hosts.address(client)
    except ValueError:
        raise Misconfigured(f"the format in squid.conf must be {FORMAT}") from None
    tunnel = "://" not in url  # a CONNECT's URL is host:port
    parts = urlsplit(f"https://{url}" if tunnel else url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Request(
        client,
        hosts.normalise(parts.hostname or ""),
        parts.port or _PORTS.get(parts.scheme, 80),
        target=None if tunnel else target,
        user=None if user == "-" else user,
        tls=parts.scheme == "https",
    )


def answer(decision: Decision) -> str:
    if decision.allowed:
        return "OK"
    unseen = "; Squid cannot show the warning" if decision.action is Action.WARN else ""
    return failure("ERR", decision.reason + unseen)


def failure(code: str, why: str) -> str:
    """Squid gives `message` to error pages as %o, and `log` to its access log as %ea."""
    text = quote(why, safe="")
    return f"{code} message={text} log={text}"
