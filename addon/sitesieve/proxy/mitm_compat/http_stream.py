"""One request and its answer, where mitmproxy's own handling does not suit a filter."""

from mitmproxy.proxy import events, layer
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http._events import (
    RequestData,
    RequestHeaders,
    ResponseEndOfMessage,
)

from sitesieve.proxy.mitm_compat.dispatch import HookDispatcher
from sitesieve.proxy.mitm_compat.requests import mark_addressed_to_proxy

MAX_BUFFERED_BODY_BYTES = 32_768
"""How much of a refused request's body is kept. Our own forms must fit in it."""


class Stream(http.HttpStream):
    hooks: HookDispatcher | None
    _answered_early = False

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        steps: layer.CommandGenerator[None] = super()._handle_event(event)
        return self.hooks.inline(steps) if self.hooks else steps

    def state_wait_for_request_headers(self, event: RequestHeaders) -> layer.CommandGenerator[None]:
        # mitmproxy goes on to fill in the host, after which a hook cannot tell.
        if self.mode is not http.HTTPMode.transparent and not event.request.host:
            mark_addressed_to_proxy(event.request)
        yield from super().state_wait_for_request_headers(event)

    def state_consume_request_body(self, event: events.Event) -> layer.CommandGenerator[None]:
        # Only a refused request's body is not streamed. mitmproxy would keep all of it.
        if (
            not isinstance(event, RequestData)
            or len(self.request_body_buf) < MAX_BUFFERED_BODY_BYTES
        ):
            yield from super().state_consume_request_body(event)

    def send_response(self, already_streamed: bool = False) -> layer.CommandGenerator[None]:
        yield from super().send_response(already_streamed)
        # mitmproxy ends an answer only after its request, which a refused client never finishes.
        uploading = self.client_state == self.state_stream_request_body
        if uploading and self.flow.response and self.flow.response.status_code != 101:
            self._answered_early = True
            yield http.SendHttp(ResponseEndOfMessage(self.stream_id), self.context.client)

    def flow_done(self) -> layer.CommandGenerator[None]:
        if self._answered_early:
            self.flow.live = False
            yield http.DropStream(self.stream_id)
        else:
            yield from super().flow_done()
