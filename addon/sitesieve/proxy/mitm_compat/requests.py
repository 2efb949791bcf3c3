"""What a client's request named, which mitmproxy has changed by the time a hook sees it."""

from weakref import WeakSet

from mitmproxy import http

_to_proxy: WeakSet[http.Request] = WeakSet()


def mark_addressed_to_proxy(request: http.Request) -> None:
    _to_proxy.add(request)


def is_addressed_to_proxy(request: http.Request) -> bool:
    """Whether the request line names no host, as when a browser opens the proxy's own address."""
    return request in _to_proxy


def raw_authority(request: http.Request) -> str:
    return request.data.authority.decode("latin-1")
