"""One request and its answer, where mitmproxy's own handling does not suit a filter."""

from mitmproxy.proxy import commands, events, layer, layers
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http._events import (
    ErrorCode,
    RequestData,
    RequestHeaders,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseHeaders,
    ResponseProtocolError,
)

from sitesieve.proxy.mitm_compat.dispatch import HookDispatcher
from sitesieve.proxy.mitm_compat.requests import mark_addressed_to_proxy

MAX_BUFFERED_BODY_BYTES = 32_768
"""How much of a refused request's body is kept. Our own forms must fit in it."""
_RESET_DELAY_SECONDS = 1


class Stream(http.HttpStream):
    hooks: HookDispatcher | None
    _answered_early = False
    _delayed_reset: ResponseProtocolError

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, events.Wakeup):
            return self._send_delayed_reset()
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

    def handle_protocol_error(
        self, event: RequestProtocolError | ResponseProtocolError
    ) -> layer.CommandGenerator[None]:
        # mitmproxy shows its own page, with the system's error, whatever the `error` hook sets.
        unanswered = self.flow.response is None
        for command in super().handle_protocol_error(event):
            passes_it_on = isinstance(command, http.SendHttp) and command.event is event
            if not (passes_it_on and isinstance(event, ResponseProtocolError)):
                yield command
            elif unanswered:
                yield from self._answer_error(event)
            elif self.flow.request.is_http2:
                # Browsers show a page that is cut short, but drop what comes with a reset.
                self._delayed_reset = event
                yield commands.RequestWakeup(_RESET_DELAY_SECONDS)
            else:
                yield command

    def flow_done(self) -> layer.CommandGenerator[None]:
        assert self.flow.response
        if self._answered_early:
            self.flow.live = False
            yield http.DropStream(self.stream_id)
        elif self.flow.response.status_code == 101:
            yield from self._relay_from_now_on()
        else:
            yield from super().flow_done()

    def _answer_error(self, error: ResponseProtocolError) -> layer.CommandGenerator[None]:
        client, page = self.context.client, self.flow.response
        if self._origin_closed_idle_connection(error):
            # A browser asks again when that happens to its own connection.
            error.code = ErrorCode.KILL
        if page is None or error.code.http_status_code() is None:
            yield http.SendHttp(error, client)
            return
        body = page.raw_content or b""
        yield http.SendHttp(ResponseHeaders(self.stream_id, page, end_stream=not body), client)
        yield http.SendHttp(ResponseData(self.stream_id, body), client)
        yield http.SendHttp(ResponseEndOfMessage(self.stream_id), client)

    def _send_delayed_reset(self) -> layer.CommandGenerator[None]:
        yield http.SendHttp(self._delayed_reset, self.context.client)

    def _origin_closed_idle_connection(self, error: ResponseProtocolError) -> bool:
        opened = self.flow.server_conn.timestamp_start
        was_reused = opened is not None and opened < self.flow.request.timestamp_start
        return was_reused and error.message == "server closed connection"

    def _relay_from_now_on(self) -> layer.CommandGenerator[None]:
        """mitmproxy would parse a WebSocket, and hold each message whole in memory."""
        self.flow.live = False
        self.child_layer = layers.TCPLayer(self.context, ignore=True)
        self._handle_event = self.passthrough  # type: ignore[method-assign]
        yield from self.child_layer.handle_event(events.Start())
        yield http.SendHttp(ResponseEndOfMessage(self.stream_id), self.context.client)
