"""What the addon keeps about each client connection that mitmproxy carries."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from mitmproxy import ctx
from mitmproxy.connection import Client, Connection

from sitesieve.engine.records import Decision, Request
from sitesieve.fetch.routes import Address
from sitesieve.proxy.layers import Http
from sitesieve.proxy.login import Credentials
from sitesieve.proxy.pacing import OriginReader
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
    destination: Address | None = None
    """What to dial for the request last allowed. Nothing else is ever dialled."""
    reroute: str | None = None
    http: Http | None = None
    watches: dict[str, Watch] = field(default_factory=dict)
    """By flow id, or by "" for the tunnel."""

    def aim(self, request: Request, decision: Decision, addresses: list[Address]) -> None:
        # Given a name, mitmproxy tries each of its addresses; the addon checks the one it reaches.
        self.reroute = decision.reroute
        by_name = decision.reroute or request.host, request.port
        self.destination = addresses[0] if len(addresses) == 1 else by_name

    def close(self, which: Connection | None = None) -> None:
        """End the client's connection, or one of its servers'. Hooks have no public way to."""
        which, handler = which or self.connection, self._handler()
        if handler and (io := handler.transports.get(which)) and io.writer:
            io.writer.transport.abort()
            if which is self.connection and io.handler:
                handler.close_connection(which)

    def speaks(self, http: Http) -> None:
        self.http = http
        if self.connection.alpn == b"h2" and (handler := self._handler()):
            # An HTTP/1 origin needs a connection for each stream. With mitmproxy's five, five
            # event streams would hang the rest of a site.
            handler.max_conns.default_factory = lambda: asyncio.Semaphore(_ORIGIN_CONNECTIONS)

    def pace(self, server: Connection) -> None:
        if (http := self.http) and (handler := self._handler()):
            io = handler.transports[server]
            io.reader = OriginReader(io.reader, lambda: http.is_backed_up(server))

    def _handler(self) -> Any:
        return ctx.master.addons.get("proxyserver").connections.get(self.connection.id)
