"""mitmproxy's hooks. A request goes through when a hook raises, so each catches its faults."""

import base64
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from mitmproxy import connection, ctx, exceptions, http, tls
from mitmproxy.proxy.mode_specs import UpstreamMode
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from sitesieve.decision.records import Request
from sitesieve.decision.user_actions import UserActions
from sitesieve.decision.user_views import UserViewClassifier
from sitesieve.home import Home
from sitesieve.proxy import replies
from sitesieve.proxy.access import AccessControl, TlsHandling, Tunnel, distinct_hosts
from sitesieve.proxy.dialer import Dialer
from sitesieve.proxy.flows import Flows, answer
from sitesieve.proxy.hello import server_names
from sitesieve.proxy.mitm_compat.addresses import PinnedAddress
from sitesieve.proxy.mitm_compat.certificates import drop_stale_leaf
from sitesieve.proxy.mitm_compat.connections import ConnectionControl
from sitesieve.proxy.mitm_compat.hook_types import NextLayer, Socks5AuthData
from sitesieve.proxy.replies import Refused
from sitesieve.proxy.sessions import Session
from sitesieve.settings.current import Settings
from sitesieve.tls.roots import bundle_file
from sitesieve_model.hosts import normalise

log = logging.getLogger(__name__)


@contextmanager
def _refusing(flow: http.HTTPFlow) -> Iterator[None]:
    try:
        yield
    except Refused as refused:
        answer(flow, refused.reply)
    except Exception:
        log.exception("a fault in the filter; the request is blocked")
        answer(flow, replies.FAULT)


def _tunnel_request(host: str, port: int, session: Session, user: str | None) -> Request:
    return Request(session.client, distinct_hosts([host])[0], port, user=user)


class FilterAddon:
    name = "sitesieve"

    def __init__(
        self,
        home: Home,
        access: AccessControl,
        dialer: Dialer,
        actions: UserActions,
        views: UserViewClassifier,
    ) -> None:
        self._home, self._access, self._engine, self._dialer = home, access, access.engine, dialer
        self._flows = Flows(home, access, actions, views)
        self._sessions: dict[str, Session] = {}
        self._roots_from: Settings | None = None

    def adopt_tunnel(self, client: connection.Client, tunnel: Tunnel) -> None:
        """Take on a connection whose CONNECT the relay has accepted."""
        control = ConnectionControl(client)
        self._sessions[client.id] = Session(control, tunnel.request.client, tunnel=tunnel)

    # A client connects.

    def client_connected(self, client: connection.Client) -> None:
        client.error = "refused by sitesieve"  # stands if anything below raises
        address = normalise(client.peername[0])
        if client.transport_protocol == "tcp" and self._access.admits(address):
            if client.id not in self._sessions:
                self._sessions[client.id] = Session(ConnectionControl(client), address)
            self._sessions[client.id].connection.limit_client_reads()
            client.error = None

    def client_disconnected(self, client: connection.Client) -> None:
        if session := self._sessions.pop(client.id, None):
            for watch in session.watches.values():
                self._access.watchlist.remove(watch)
            session.watches.clear()

    def socks5_auth(self, data: Socks5AuthData) -> None:
        self._sessions[data.client_conn.id].credentials = data.username, data.password

    def next_layer(self, choice: NextLayer) -> None:
        session = self._sessions.get(choice.context.client.id)
        control = session.connection if session else ConnectionControl(choice.context.client)
        control.choose_layer(choice)
        raise exceptions.AddonHalt  # mitmproxy's own choice could be a raw tunnel

    # It asks for a tunnel, and starts TLS in it.

    async def http_connect(self, flow: http.HTTPFlow) -> None:
        if flow.response or not (session := self._sessions.get(flow.client_conn.id)):
            return  # another addon has refused it, or the client has gone
        with _refusing(flow):
            user = await self._flows.user(session, flow)
            request = _tunnel_request(flow.request.host, flow.request.port, session, user)
            session.tunnel = await self._access.judge_connect(request)

    async def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        if not (session := self._sessions.get(data.context.client.id)):
            return
        try:
            handling = await self._handle_tls(session, data)
        except (Refused, ValueError):
            handling = TlsHandling.CLOSE
        except Exception:
            log.exception("a fault in the filter; the connection is closed")
            handling = TlsHandling.CLOSE
        data.ignore_connection = handling is TlsHandling.PASS
        session.page_only = handling in (TlsHandling.SHOW_PAGE, TlsHandling.CLOSE)
        if handling is TlsHandling.SHOW_PAGE:
            data.context.client.alpn = b"http/1.1"  # which can say "Connection: close"
        elif handling is TlsHandling.CLOSE:
            session.connection.close()

    async def _handle_tls(self, session: Session, data: tls.ClientHelloData) -> TlsHandling:
        if session.tunnel:
            request = session.tunnel.request
        else:  # SOCKS and transparent clients send no CONNECT
            assert data.context.server.address
            host, port = data.context.server.address[:2]
            request = _tunnel_request(host, port, session, await self._flows.user(session))
            self._access.check_port(request)
        names = server_names(data.client_hello.raw_bytes(wrap_in_record=False))
        tunnel = session.tunnel = await self._access.judge_hello(request, names, session.tunnel)
        if data.context.client.id not in self._sessions:  # it left while we waited
            return TlsHandling.CLOSE
        session.watches[""] = self._access.watch_tunnel(tunnel, session.connection.close)
        if tunnel.handling is TlsHandling.PASS:
            session.addresses, session.reroute = tunnel.addresses, tunnel.decision.reroute
        return tunnel.handling

    def tls_start_client(self, data: tls.TlsData) -> None:
        drop_stale_leaf(data)

    # It sends a request that can be read.

    async def requestheaders(self, flow: http.HTTPFlow) -> None:
        if flow.response or flow.error:
            return
        if not (session := self._sessions.get(flow.client_conn.id)):
            return
        with _refusing(flow):
            await self._flows.begin(session, flow)
            if isinstance(flow.client_conn.proxy_mode, UpstreamMode) and not session.tunnel:
                self._log_in_upstream(flow.request)
        if flow.response or flow.client_conn.id not in self._sessions:
            self._flows.end(session, flow)

    async def request(self, flow: http.HTTPFlow) -> None:
        if flow.response:
            with _refusing(flow):
                await self._flows.form(flow)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        self._flows.respond(flow)

    def response(self, flow: http.HTTPFlow) -> None:
        if not flow.websocket:
            self.error(flow)

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        assert flow.websocket
        del flow.websocket.messages[:-1]  # mitmproxy would keep them all

    def error(self, flow: http.HTTPFlow) -> None:
        if session := self._sessions.get(flow.client_conn.id):
            self._flows.end(session, flow)

    # mitmproxy dials the origin.

    async def server_connect(self, data: ServerConnectionHookData) -> None:
        server, session = data.server, self._sessions.get(data.client.id)
        earlier_error = server.error
        server.error = (
            "nothing on this connection has been allowed"  # stands unless we get to the end
        )
        if not (session and server.address) or session.addresses is None:
            return
        if not isinstance(data.client.proxy_mode, UpstreamMode):
            pinned = PinnedAddress(server.address)
            pinned.actual = await self._dialer.choose(session.addresses)
            server.address = pinned
        server.error = earlier_error

    def server_connected(self, data: ServerConnectionHookData) -> None:
        if session := self._sessions.get(data.client.id):
            session.connection.limit_origin_reads(data.server)

    def server_connect_error(self, data: ServerConnectionHookData) -> None:
        session = self._sessions.get(data.client.id)
        if session and session.addresses:
            self._dialer.forget(session.addresses)

    def tls_start_server(self, _: tls.TlsData) -> None:
        """Have mitmproxy trust `network.ca_file`. Without one, its own option holds."""
        settings = self._engine.settings
        ca_file = settings.policy.network.ca_file
        if settings is not self._roots_from and (ca_file or self._roots_from):
            roots = str(bundle_file(ca_file, self._home.authority)) if ca_file else None
            ctx.options.ssl_verify_upstream_trusted_ca = roots
            self._roots_from = settings

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        session = self._sessions.get(flow.client_conn.id)
        if session and session.reroute:
            target = f"{session.reroute}:{flow.request.port}"
            flow.request.authority = flow.request.headers["Host"] = target
        self._log_in_upstream(flow.request)

    def _log_in_upstream(self, request: http.Request) -> None:
        url = urlsplit(self._engine.settings.upstream or "")
        if url.username:
            pair = unquote(f"{url.username}:{url.password or ''}").encode()
            request.headers["Proxy-Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
