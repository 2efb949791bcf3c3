"""mitmproxy's HTTP layer, which here puts our patches on each stream and connection."""

from mitmproxy.connection import Connection, Server
from mitmproxy.proxy import commands, events, layer
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http._events import (
    RequestData,
    ResponseData,
)
from mitmproxy.proxy.layers.http._http1 import Http1Connection
from mitmproxy.proxy.layers.http._http2 import Http2Client, Http2Connection, Http2Server

from sitesieve.proxy.mitm_compat.dispatch import HookDispatcher
from sitesieve.proxy.mitm_compat.flow_control import NO_STREAM, Http2FlowControl
from sitesieve.proxy.mitm_compat.http1 import MAX_UNREAD_BYTES, MessageBuffer, ResponseBuffer
from sitesieve.proxy.mitm_compat.http2 import has_partial_head, mend_responses
from sitesieve.proxy.mitm_compat.http_stream import Stream


class Http(http.HttpLayer):
    def __init__(self, context: Context, mode: http.HTTPMode, hooks: HookDispatcher | None) -> None:
        super().__init__(context, mode)
        self._hooks = hooks
        self._flow_control: dict[Connection, Http2FlowControl] = {}
        self._buffers: dict[Connection, MessageBuffer] = {}

    def is_waiting(self) -> bool:
        """Whether a request waits for a verdict or a connection, and queues what it is sent."""
        return any(stream._paused for stream in self.streams.values())

    def is_backed_up(self, server: Connection) -> bool:
        """Whether an HTTP/1 origin's answer is waiting for an HTTP/2 client."""
        client = self._flow_control.get(self.context.client)
        if not client or server in self._flow_control:
            return False
        streams = self.streams.items()
        return any(s.context.server is server and client.is_backed_up(n) for n, s in streams)

    def unfinished_head(self) -> object:
        """A value that stands for the head which the client is in the middle of, or None."""
        client = self.context.client
        reader = self.connections.get(client)
        if isinstance(reader, Http2Server) and has_partial_head(reader):
            return self, reader.h2_conn.highest_inbound_stream_id
        if isinstance(reader, Http1Connection) and client in self._buffers:
            has_sent_nothing = reader.stream_id == 1 and not (reader.request or client.tls)
            if has_sent_nothing or self._buffers[client].has_partial_head():
                return self, reader.stream_id
        return None

    def make_stream(self, stream_id: int) -> layer.CommandGenerator[None]:
        self._forget_closed_servers()
        for control in self._flow_control.values():
            control.forget_all_but(self.streams)
        stream = self.streams[stream_id] = Stream(self.context.fork(), stream_id)
        stream.hooks = self._hooks
        yield from self.event_to_child(stream, events.Start())

    def register_connection(
        self, command: http.RegisterHttpConnection
    ) -> layer.CommandGenerator[None]:
        self._patch_connection(
            command.connection, self.connections[command.connection].context.layers[-1]
        )
        yield from super().register_connection(command)

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        client, starting = self.context.client, isinstance(event, events.Start)
        if starting and client.alpn == b"h2":
            # mitmproxy would make this and start it at once, before we could set its window.
            self.connections[client] = Http2Server(self.context.fork())
            self._patch_connection(client, self.connections[client])
        elif isinstance(event, events.ConnectionClosed) and self._has_cut_head(event.connection):
            yield from super()._handle_event(events.DataReceived(event.connection, b"\r\n\r\n"))
        yield from super()._handle_event(event)
        if starting and client not in self._flow_control:
            self._patch_connection(client, self.connections[client])
        elif isinstance(event, events.DataReceived):
            yield from self._close_overfull()
        for sender, control in list(self._flow_control.items()):
            for stream_id in list(control.unacknowledged):
                yield from self._grant(sender, control, stream_id)

    def _patch_connection(self, connection: Connection, protocol_layer: layer.Layer) -> None:
        if isinstance(protocol_layer, Http2Connection):
            self._flow_control[connection] = Http2FlowControl(protocol_layer)
            if isinstance(protocol_layer, Http2Client):
                mend_responses(protocol_layer)
        elif isinstance(protocol_layer, Http1Connection):
            kind = MessageBuffer if connection is self.context.client else ResponseBuffer
            self._buffers[connection] = protocol_layer.buf = kind(protocol_layer)

    def _has_cut_head(self, closed: Connection) -> bool:
        """Browsers take the end of a plain connection for the end of an answer's head."""
        buffer = self._buffers.get(closed)
        return isinstance(buffer, ResponseBuffer) and buffer.has_partial_head() and not closed.tls

    def _close_overfull(self) -> layer.CommandGenerator[None]:
        """mitmproxy would buffer a head of any size."""
        for sender, buffer in list(self._buffers.items()):
            if len(buffer) > MAX_UNREAD_BYTES:
                del self._buffers[sender]
                yield commands.CloseConnection(sender)

    def _grant(
        self, sender: Connection, control: Http2FlowControl, stream_id: int
    ) -> layer.CommandGenerator[None]:
        stream, client = self.streams.get(stream_id), self.context.client
        if stream:
            receiver = self._flow_control.get(stream.context.server if sender is client else client)
            # A stream that waits for a hook or a connection queues what it is sent.
            if stream._paused or (receiver and receiver.is_backed_up(stream_id)):
                return
        if stream_id in control.unacknowledged and control.grant(stream_id):
            nothing = (ResponseData if sender is client else RequestData)(NO_STREAM, b"")
            yield from self.event_to_child(self.connections[sender], nothing)

    def _forget_closed_servers(self) -> None:
        """mitmproxy keeps them all, and repeats a failed one's error to every later request."""
        for server in [c for c in self.connections if isinstance(c, Server) and not c.state]:
            over = server.timestamp_end or server.via or (server.error and not server.peername)
            used = server in self.waiting_for_establishment or any(
                stream.context.server is server for stream in self.streams.values()
            )
            if over and not used:
                del self.connections[server]
                self._flow_control.pop(server, None)
                self._buffers.pop(server, None)
