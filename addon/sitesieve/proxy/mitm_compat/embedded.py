"""A mitmproxy with only the addons that filtering needs, fed with sockets that we accept."""

import asyncio
import socket
from urllib.parse import urlsplit

from mitmproxy import http, master, options
from mitmproxy.addons import disable_h2c, proxyserver, tlsconfig
from mitmproxy.proxy.layers import modes
from mitmproxy.proxy.mode_specs import ProxyMode

from sitesieve.decision.records import Request
from sitesieve.proxy.access import Doorman
from sitesieve.proxy.addon import Filter
from sitesieve.proxy.mitm_compat.dispatch import Batching, Handler, Hooks
from sitesieve.proxy.sessions import Session
from sitesieve.proxy.stock import SAFE_OPTIONS
from sitesieve.proxy.tunnel.pump import Socket


class Embedded:
    def __init__(self, doorman: Doorman) -> None:
        self._engine = doorman.engine
        self._filter, self._server = Filter(doorman), proxyserver.Proxyserver()
        self._master = master.Master(options.Options(confdir=str(self._engine.home.authority)))
        tls = tlsconfig.TlsConfig()
        self._master.addons.add(self._server, tls)
        self._hooks = self._filter.hooks = Hooks([self._filter, disable_h2c.DisableH2C(), tls])
        self._master.options.update(server=False, mode=[], **SAFE_OPTIONS)
        tls.running()
        # A check of field types that mitmproxy itself leaves out under `python -O`.
        http.MessageData.__post_init__ = lambda self: None  # type: ignore[method-assign]
        self.serving: set[asyncio.Task[None]] = set()

    def take(self, client: Socket, read: bytes, tunnel: Request | None) -> None:
        """Serve a client that has sent `read`. With a `tunnel`, its CONNECT has been answered."""
        sock = socket.socket(client.family, client.type, 0, client.detach())
        sock.setblocking(False)
        task = asyncio.create_task(self._serve(sock, read, tunnel))
        self.serving.add(task)
        task.add_done_callback(self.serving.discard)

    async def _serve(self, sock: socket.socket, read: bytes, tunnel: Request | None) -> None:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        reader.feed_data(read)
        try:
            transport, protocol = await loop.connect_accepted_socket(
                lambda: asyncio.StreamReaderProtocol(reader), sock
            )
        except OSError:
            return sock.close()
        if not transport.get_extra_info("peername"):  # it has gone already
            return transport.close()
        writer = Batching(transport, protocol, reader, loop)

        settings = self._engine.settings
        upstream = None if tunnel else settings.inspector.upstream
        mode = "regular"
        if upstream:
            mode = f"upstream:http://{urlsplit(upstream).netloc.rpartition('@')[2]}"
        handler = Handler(self._master, self._hooks, reader, writer, ProxyMode.parse(mode))
        handler.timeout_watchdog.timeout = settings.policy.network.idle_timeout
        context = handler.layer.context
        if tunnel:
            context.server.address = tunnel.host, tunnel.port
            handler.layer = modes.TransparentProxy(context)
            session = Session(context.client, tunnel.client, tunnel=tunnel)
            self._filter.sessions[context.client.id] = session
        else:
            handler.layer = (modes.HttpUpstreamProxy if upstream else modes.HttpProxy)(context)
        with self._server.register_connection(context.client.id, handler):
            await handler.handle_client()
        if transport.get_write_buffer_size():  # closing waits for the client to read, for ever
            loop.call_later(settings.policy.network.idle_timeout, transport.abort)
        return None
