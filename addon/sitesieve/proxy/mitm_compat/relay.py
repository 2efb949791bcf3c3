"""Passing a tunnel's bytes on unread, over a connection that can still be given up.

mitmproxy's own relay closes the client when the dial fails, and by then no page can be shown.
"""

from mitmproxy.connection import Connection, Server
from mitmproxy.proxy import commands, events, layer, layers, tunnel
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy


class _Pipe(layers.TCPLayer):
    is_connected = False
    error: str | None = None

    def _handle_event(self, _: events.Event) -> layer.CommandGenerator[None]:
        self.error = yield commands.OpenConnection(self.context.server)
        self.is_connected = not self.error
        self._handle_event = self.done if self.error else self.relay_messages  # type: ignore[method-assign]


class Relay:
    """`handle` keeps what is for the client in `for_client`. Using `layer` instead sends it."""

    def __init__(self, outer: Context) -> None:
        context = outer.fork()
        context.server = Server(address=outer.server.address, via=outer.server.via)
        stack = tunnel.LayerStack()
        if outer.server.via:
            stack /= HttpUpstreamProxy.make(context, send_connect=True)
        if outer.client.tls:  # we have opened the client's TLS, so the origin needs ours
            stack /= layers.ServerTLSLayer(context)
        self.pipe = _Pipe(context, ignore=True)
        self.layer: layer.Layer = (stack / self.pipe)[0]
        self.for_client: list[commands.ConnectionCommand] = []
        self._client, self._given_up = outer.client, False
        self._commands: set[commands.Command] = set()
        self._connections: set[Connection] = set()

    def has_answer(self) -> bool:
        return any(isinstance(command, commands.SendData) for command in self.for_client)

    def owns(self, event: events.Event) -> bool:
        if isinstance(event, events.CommandCompleted):
            return event.command in self._commands
        return isinstance(event, events.ConnectionEvent) and event.connection in self._connections

    def handle(self, event: events.Event) -> layer.CommandGenerator[None]:
        if self._given_up:
            return
        for command in self.layer.handle_event(event):
            if command.blocking:
                self._commands.add(command)
            if isinstance(command, commands.OpenConnection):
                self._connections.add(command.connection)
            if (
                isinstance(command, commands.ConnectionCommand)
                and command.connection is self._client
            ):
                self.for_client.append(command)
            else:
                yield command

    def give_up(self) -> layer.CommandGenerator[None]:
        self._given_up = True
        for connection in self._connections:
            yield commands.CloseConnection(connection)
