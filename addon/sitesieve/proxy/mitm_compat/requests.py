"""What a client's request named, which mitmproxy has changed by the time a hook sees it."""

from weakref import WeakSet

from mitmproxy import http

_to_proxy: WeakSet[http.Request] = WeakSet()


def mark_addressed_to_proxy(request: http.Request) -> None:
    _to_proxy.add(request)


def is_addressed_to_proxy(request: http.Request) -> bool:
    """Whether the request line names no host, as when a browser opens the proxy's own address."""
    return request in _to_proxy


def ascii_host(host: str) -> str:
    """Undo mitmproxy's decoding of punycode, with the codec that it used."""
    return host if host.isascii() else host.encode("idna").decode()


def raw_authority(request: http.Request) -> str:
    return request.data.authority.decode("latin-1")
