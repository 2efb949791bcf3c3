"""SafeSearch and YouTube's restriction, by the conventions that those services publish."""

import re
from urllib.parse import unquote_plus

from sitesieve.policy.rules import Rules

_GOOGLE = re.compile(r"(?:www\.)?google\.(?:com|cat|(?:com?\.)?[a-z]{2})")
# The enforcing host, and the query parameter that asks for the same.
_GOOGLE_SAFE = ("forcesafesearch.google.com", "safe", "active")
_SEARCH = {
    **dict.fromkeys(("bing.com", "www.bing.com"), ("strict.bing.com", "adlt", "strict")),
    **dict.fromkeys(
        ("duckduckgo.com", "www.duckduckgo.com", "start.duckduckgo.com"),
        ("safe.duckduckgo.com", "kp", "1"),
    ),
}
_YOUTUBE = {
    "www.youtube.com",
    "m.youtube.com",
    "youtubei.googleapis.com",
    "youtube.googleapis.com",
    "www.youtube-nocookie.com",
}
_YOUTUBE_HOST = {"strict": "restrict.youtube.com", "moderate": "restrictmoderate.youtube.com"}


def _search(host: str, rules: Rules) -> tuple[str, str, str] | None:
    if not rules.safe_search:
        return None
    return _GOOGLE_SAFE if _GOOGLE.fullmatch(host) else _SEARCH.get(host)


def enforcer(host: str, rules: Rules) -> str | None:
    """The host to connect to instead. SNI and Host stay as they are, so nothing is decrypted."""
    if search := _search(host, rules):
        return search[0]
    return _YOUTUBE_HOST.get(rules.youtube) if host in _YOUTUBE else None


def safe_target(host: str, target: str, rules: Rules) -> str:
    """A readable request's target, with every setting of the client's own overruled."""
    path, _, query = target.partition("?")
    if not query or not (search := _search(host, rules)):
        return target
    _, key, value = search
    kept = [p for p in query.split("&") if unquote_plus(p.partition("=")[0]).lower() != key]
    return f"{path}?{'&'.join([*kept, f'{key}={value}'])}"


def youtube_header(host: str, rules: Rules) -> str | None:
    """The value that YouTube-Restrict must have on a readable request."""
    return rules.youtube.title() if host in _YOUTUBE and rules.youtube != "off" else None
