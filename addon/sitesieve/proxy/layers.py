"""Which protocol layers a connection gets, and how ours differ from mitmproxy's."""

from collections.abc import Iterator

from mitmproxy.net.tls import starts_like_tls_record
from mitmproxy.proxy import events, layer, layers
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http._events import RequestData, RequestHeaders
from mitmproxy.proxy.mode_specs import UpstreamMode

from sitesieve.proxy.forms import MAX_FORM_BYTES

TO_PROXY = "x-sitesieve-to-proxy"
"""A header that marks a request for the proxy's own pages."""


def next_layer(context: Context, sent: bytes) -> layer.Layer | None:
    """TLS or HTTP, and never raw bytes or DNS, which no hook would judge. None to wait for more."""
    if context.server.address is None:
        upstream = isinstance(context.client.proxy_mode, UpstreamMode)
        return _Http(context, http.HTTPMode.upstream if upstream else http.HTTPMode.regular)
    if len(sent) < 3:
        return None
    if starts_like_tls_record(sent) and not context.client.tls:
        tls = layers.ServerTLSLayer(context)
        tls.child_layer = layers.ClientTLSLayer(context)
        return tls
    return _Http(context, http.HTTPMode.transparent)


class _Stream(http.HttpStream):
    def state_wait_for_request_headers(self, event: RequestHeaders) -> layer.CommandGenerator[None]:
        # mitmproxy goes on to fill in the host, after which a hook cannot tell.
        if self.mode is not http.HTTPMode.transparent and not event.request.host:
            event.request.headers[TO_PROXY] = ""
        elif TO_PROXY in event.request.headers:
            del event.request.headers[TO_PROXY]
        yield from super().state_wait_for_request_headers(event)

    def state_consume_request_body(self, event: events.Event) -> layer.CommandGenerator[None]:
        # Only a refused request's body is not streamed. mitmproxy would keep all of it.
        if not isinstance(event, RequestData) or len(self.request_body_buf) < MAX_FORM_BYTES:
            yield from super().state_consume_request_body(event)


class _Http(http.HttpLayer):
    def make_stream(self, stream_id: int) -> layer.CommandGenerator[None]:
        self.streams[stream_id] = _Stream(self.context.fork(), stream_id)
        yield from self.event_to_child(self.streams[stream_id], events.Start())


class Pinned(tuple[str, int]):
    """A server's address that still compares as the name asked for, but unpacks to another.

    mitmproxy unpacks an address to dial it, and compares addresses to reuse connections. Were it
    simply replaced, no connection would be reused, and the sixth request would hang.
    """

    actual: tuple[str, int]

    def __iter__(self) -> Iterator[str | int]:
        return iter(self.actual)
