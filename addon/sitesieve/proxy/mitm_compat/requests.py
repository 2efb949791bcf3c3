"""A request's names as the client sent them. mitmproxy's own properties decode them."""

from mitmproxy import http


def ascii_host(host: str) -> str:
    """Undo mitmproxy's decoding of punycode, with the codec that it used."""
    return host if host.isascii() else host.encode("idna").decode()


def raw_authority(request: http.Request) -> str:
    return request.data.authority.decode("latin-1")
