"""Keeping host names in the ASCII form in which they are sent.

mitmproxy decodes punycode by IDNA 2003. So it refuses names that only IDNA 2008 allows, such as
those with ß, and gives an HTTP/1 origin a Host field in Unicode when the client has HTTP/2.
"""

from mitmproxy import http
from mitmproxy.net import check
from mitmproxy.net.http import url

_is_valid_host, _parse_authority = check.is_valid_host, url.parse_authority


def keep_names_ascii() -> None:
    """This holds for the whole process."""
    check.is_valid_host = url.is_valid_host = _is_valid_undecoded  # type: ignore[attr-defined]
    url.parse_authority = _parse_undecoded
    authority = vars(http.Request)["authority"].getter(_undecoded_authority)
    http.Request.authority = authority  # type: ignore[method-assign]


def _text(name: str | bytes) -> str:
    return name if isinstance(name, str) else name.decode(errors="surrogateescape")


def _is_valid_undecoded(host: str | bytes) -> bool:
    """mitmproxy's check, with no label that it would take for punycode."""
    text = _text(host)
    return text.isascii() and _is_valid_host(text.lower().replace("xn--", "xx--"))


def _parse_undecoded(authority: str | bytes, check: bool) -> tuple[str, int | None]:
    return _parse_authority(_text(authority), check)  # it decodes only bytes


def _undecoded_authority(request: http.Request) -> str:
    return _text(request.data.authority)
