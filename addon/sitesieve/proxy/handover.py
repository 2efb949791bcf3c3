"""Passing a connection from the relay to mitmproxy, on the same socket."""

import asyncio
import socket

from mitmproxy.connection import Client

from sitesieve.decision.engine import Engine
from sitesieve.home import Home
from sitesieve.proxy.access import Tunnel
from sitesieve.proxy.addon import FilterAddon
from sitesieve.proxy.mitm_compat.embedded import EmbeddedMitmproxy


class Handover:
    def __init__(self, home: Home, engine: Engine, addon: FilterAddon) -> None:
        self._engine, self._addon = engine, addon
        self._mitmproxy = EmbeddedMitmproxy(addon, home.authority)
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def connection_count(self) -> int:
        return len(self._tasks)

    def take(self, client: socket.SocketType, received: bytes, tunnel: Tunnel | None) -> None:
        """Serve a client that has sent `received`. With a `tunnel`, its CONNECT was accepted."""
        sock = socket.socket(client.family, client.type, 0, client.detach())
        sock.setblocking(False)
        settings = self._engine.settings

        def on_client(connection: Client) -> None:
            if tunnel:
                self._addon.adopt_tunnel(connection, tunnel)

        serving = self._mitmproxy.serve(
            sock,
            received,
            tunnel_to=(tunnel.request.host, tunnel.request.port) if tunnel else None,
            upstream=settings.upstream,
            idle_timeout=settings.policy.network.idle_timeout,
            on_client=on_client,
        )
        task = asyncio.create_task(serving)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
