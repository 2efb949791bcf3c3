"""Control over a client's connection that mitmproxy does not give to hooks."""

import asyncio
from contextlib import suppress
from typing import Any

from mitmproxy import ctx
from mitmproxy.connection import Client, Connection
from mitmproxy.proxy import layer
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers.http import HTTPMode
from mitmproxy.proxy.layers.tls import HTTP_ALPNS
from mitmproxy.proxy.mode_specs import UpstreamMode

from sitesieve.proxy.mitm_compat.deadlines import StallTimer
from sitesieve.proxy.mitm_compat.dispatch import DirectHandler
from sitesieve.proxy.mitm_compat.flow_control import PausingReader
from sitesieve.proxy.mitm_compat.http_layer import Http
from sitesieve.proxy.mitm_compat.opening import OpeningLayer, Step

_ORIGIN_CONNECTIONS = 32


class ConnectionControl:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._innermost: Http | OpeningLayer | None = None
        self._stall_timer: StallTimer | None = None

    def close(self) -> None:
        """Hooks have no public way to end a connection."""
        handler = self._handler()
        io = handler and handler.transports.get(self._client)
        if io and io.writer:
            io.writer.transport.abort()
            if io.handler:
                handler.close_connection(self._client)

    def choose_layer(self, choice: layer.NextLayer) -> None:
        """Answer the `next_layer` hook. mitmproxy could choose raw TCP, which no hook judges."""
        context = choice.context
        if context.server.address is None:
            upstream = isinstance(self._client.proxy_mode, UpstreamMode)
            choice.layer = self._http(context, HTTPMode.upstream if upstream else HTTPMode.regular)
        elif self._client.alpn in HTTP_ALPNS:
            choice.layer = self._http(context)
        else:
            choice.layer = self._innermost = OpeningLayer(context, self._http)

    def limit_client_reads(self) -> None:
        """Stop reading an HTTP/1 upload while its request waits, or it would pile up in memory."""
        handler = self._handler()

        def must_pause() -> bool:
            if self._client.alpn == b"h2":  # its windows do this
                return False
            http = self._innermost
            return _is_busy(handler) or (isinstance(http, Http) and http.is_waiting())

        io = handler.transports[self._client]
        io.reader = PausingReader(io.reader, must_pause)

    def limit_origin_reads(self, server: Connection) -> None:
        """Stop reading an HTTP/1 origin while an HTTP/2 client has no room for its answer."""
        http, handler = self._innermost, self._handler()
        if isinstance(http, Http) and handler:
            io = handler.transports[server]
            io.reader = PausingReader(io.reader, lambda: http.is_backed_up(server))

    def separate_directions(self) -> None:
        """For relayed bytes, let each side be read as long as the other takes what it sent.

        mitmproxy reads neither while either is full, so it hangs with an origin that writes
        before it reads on.
        """

        async def drain_the_other_side() -> None:
            for io in list(handler.transports.values()):
                if io.writer and io.handler is not asyncio.current_task():
                    with suppress(OSError):  # its reader finds that out too
                        await io.writer.drain()

        if handler := self._handler():
            handler.drain_writers = drain_the_other_side

    def limit_heads(self, seconds: float) -> None:
        """Close the connection if a request's head, or the opening of a tunnel, takes longer."""
        self._stall_timer = StallTimer(seconds, self._unfinished, self.close)

    def release(self) -> None:
        """Call this when the client has gone."""
        if self._stall_timer:
            self._stall_timer.cancel()
        self._stall_timer = self._innermost = None

    def _unfinished(self) -> object:
        inner, handler = self._innermost, self._handler()
        if not handler or _is_busy(handler):
            return None
        if isinstance(inner, Http):
            return inner.unfinished_head()
        if inner is None:
            return self._client  # in the SOCKS handshake
        is_idle_tls = self._client.tls_established and not inner.opening.sent
        return None if is_idle_tls or inner.opening.step is Step.RELAY else inner

    def _http(self, context: Context, mode: HTTPMode = HTTPMode.transparent) -> Http:
        handler = self._handler()
        hooks = handler.hooks if isinstance(handler, DirectHandler) else None
        if handler and self._client.alpn == b"h2":
            # An HTTP/1 origin needs a connection for each stream. mitmproxy allows five, so five
            # event streams would hang the rest of a site.
            handler.max_conns.default_factory = lambda: asyncio.Semaphore(_ORIGIN_CONNECTIONS)
        http = self._innermost = Http(context, mode, hooks)
        return http

    def _handler(self) -> Any:
        return ctx.master.addons.get("proxyserver").connections.get(self._client.id)


def _is_busy(handler: Any) -> bool:
    """Whether a hook or a dial is under way. A failed dial stays among the transports."""
    dialling = (io.writer is None and not io.handler.done() for io in handler.transports.values())
    return bool(handler.timeout_watchdog.blocker) or any(dialling)
