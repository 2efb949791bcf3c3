"""What the addon keeps about each client connection that mitmproxy carries."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from mitmproxy import ctx
from mitmproxy.connection import Client, Connection

from sitesieve.decision.records import Request
from sitesieve.fetch.routes import Address
from sitesieve.proxy.login import Credentials
from sitesieve.proxy.mitm_compat.flow_control import HeldReader
from sitesieve.proxy.mitm_compat.layers import Http
from sitesieve.proxy.watchlist import Watch

_ORIGIN_CONNECTIONS = 32


@dataclass
class Session:
    connection: Client
    client: str
    credentials: Credentials | None = None
    """From SOCKS, which sends them before anything else."""
    tunnel: Request | None = None
    page_only: bool = False
    """Its TLS was opened to show a page, and nothing in it may be passed on."""
    addresses: list[Address] | None = None
    """Where the request last allowed may go. Nothing else is ever dialled."""
    reroute: str | None = None
    http: Http | None = None
    watches: dict[str, Watch] = field(default_factory=dict)
    """By flow id, or by "" for the tunnel."""

    def close(self) -> None:
        """Hooks have no public way to end a connection."""
        handler = self._handler()
        if handler and (io := handler.transports.get(self.connection)) and io.writer:
            io.writer.transport.abort()
            if io.handler:
                handler.close_connection(self.connection)

    def speaks(self, http: Http) -> None:
        self.http = http
        if self.connection.alpn == b"h2" and (handler := self._handler()):
            # An HTTP/1 origin needs a connection for each stream. With mitmproxy's five, five
            # event streams would hang the rest of a site.
            handler.max_conns.default_factory = lambda: asyncio.Semaphore(_ORIGIN_CONNECTIONS)

    def pace_client(self) -> None:
        """An upload would pile up while its request waits. HTTP/2 has windows for that."""
        handler = self._handler()

        def is_held() -> bool:
            return self.connection.alpn != b"h2" and bool(
                handler.timeout_watchdog.blocker
                or any(io.writer is None for io in handler.transports.values())
                or (self.http and self.http.is_waiting())
            )

        io = handler.transports[self.connection]
        io.reader = HeldReader(io.reader, is_held)

    def pace_origin(self, server: Connection) -> None:
        if (http := self.http) and (handler := self._handler()):
            io = handler.transports[server]
            io.reader = HeldReader(io.reader, lambda: http.is_backed_up(server))

    def _handler(self) -> Any:
        return ctx.master.addons.get("proxyserver").connections.get(self.connection.id)
