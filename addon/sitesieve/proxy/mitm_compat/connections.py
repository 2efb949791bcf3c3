"""Control over a client's connection that mitmproxy does not give to hooks."""

import asyncio
from typing import Any

from mitmproxy import ctx
from mitmproxy.connection import Client, Connection
from mitmproxy.proxy import layer

from sitesieve.proxy.mitm_compat.dispatch import DirectHandler
from sitesieve.proxy.mitm_compat.flow_control import PausingReader
from sitesieve.proxy.mitm_compat.http_layer import Http
from sitesieve.proxy.mitm_compat.layers import next_layer

_ORIGIN_CONNECTIONS = 32


class ConnectionControl:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._http: Http | None = None

    def close(self) -> None:
        """Hooks have no public way to end a connection."""
        handler = self._handler()
        io = handler and handler.transports.get(self._client)
        if io and io.writer:
            io.writer.transport.abort()
            if io.handler:
                handler.close_connection(self._client)

    def choose_layer(self, choice: layer.NextLayer) -> None:
        """Answer the `next_layer` hook."""
        handler = self._handler()
        hooks = handler.hooks if isinstance(handler, DirectHandler) else None
        choice.layer = next_layer(choice.context, choice.data_client(), hooks)
        if not isinstance(choice.layer, Http):
            return
        self._http = choice.layer
        if handler and self._client.alpn == b"h2":
            # An HTTP/1 origin needs a connection for each stream. mitmproxy allows five, so five
            # event streams would hang the rest of a site.
            handler.max_conns.default_factory = lambda: asyncio.Semaphore(_ORIGIN_CONNECTIONS)

    def limit_client_reads(self) -> None:
        """Stop reading an HTTP/1 upload while its request waits, or it would pile up in memory."""
        handler = self._handler()

        def must_pause() -> bool:
            if self._client.alpn == b"h2":  # its windows do this
                return False
            in_hook = handler.timeout_watchdog.blocker
            dialling = any(io.writer is None for io in handler.transports.values())
            return bool(in_hook or dialling or (self._http and self._http.is_waiting()))

        io = handler.transports[self._client]
        io.reader = PausingReader(io.reader, must_pause)

    def limit_origin_reads(self, server: Connection) -> None:
        """Stop reading an HTTP/1 origin while an HTTP/2 client has no room for its answer."""
        http, handler = self._http, self._handler()
        if http and handler:
            io = handler.transports[server]
            io.reader = PausingReader(io.reader, lambda: http.is_backed_up(server))

    def _handler(self) -> Any:
        return ctx.master.addons.get("proxyserver").connections.get(self._client.id)
