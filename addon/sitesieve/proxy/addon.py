"""mitmproxy's hooks. It lets a request through when a hook fails, so none here may."""

import base64
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from mitmproxy import connection, ctx, exceptions, http, tls
from mitmproxy.proxy import layer
from mitmproxy.proxy.layers.modes import Socks5AuthData
from mitmproxy.proxy.mode_specs import UpstreamMode
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from sitesieve.decision.records import Request
from sitesieve.proxy import replies
from sitesieve.proxy.access import Doorman, Handling, named
from sitesieve.proxy.dialer import Picker
from sitesieve.proxy.flows import Flows, answer, ascii_host
from sitesieve.proxy.hello import server_names
from sitesieve.proxy.mitm_compat import certificates, layers
from sitesieve.proxy.mitm_compat.dispatch import Hooks
from sitesieve.proxy.replies import Refused
from sitesieve.proxy.sessions import Session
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


def _tunnel_to(host: str, port: int, session: Session, user: str | None) -> Request:
    return Request(session.client, named([ascii_host(host)])[0], port, user=user)


class Filter:
    name = "sitesieve"

    def __init__(self, doorman: Doorman) -> None:
        self.sessions: dict[str, Session] = {}
        self.hooks: Hooks | None = None
        """Set where no other addon needs mitmproxy to dispatch them."""
        self._doorman, self._engine, self._flows = doorman, doorman.engine, Flows(doorman)
        self._picker = Picker()
        self._roots_for: object = None

    # A client connects.

    def client_connected(self, client: connection.Client) -> None:
        client.error = "refused by sitesieve"
        address = normalise(client.peername[0])
        if client.transport_protocol == "tcp" and self._doorman.admits(address):
            self.sessions.setdefault(client.id, Session(client, address)).pace_client()
            client.error = None

    def client_disconnected(self, client: connection.Client) -> None:
        if session := self.sessions.pop(client.id, None):
            for watch in session.watches.values():
                self._doorman.watchlist.remove(watch)
            session.watches.clear()

    def socks5_auth(self, data: Socks5AuthData) -> None:
        self.sessions[data.client_conn.id].credentials = data.username, data.password

    def next_layer(self, choice: layer.NextLayer) -> None:
        choice.layer = layers.next_layer(choice.context, choice.data_client(), self.hooks)
        session = self.sessions.get(choice.context.client.id)
        if session and isinstance(choice.layer, layers.Http):
            session.speaks(choice.layer)
        raise exceptions.AddonHalt  # mitmproxy's own choice could be a raw tunnel

    # It asks for a tunnel, and starts TLS in it.

    async def http_connect(self, flow: http.HTTPFlow) -> None:
        if flow.response or not (session := self.sessions.get(flow.client_conn.id)):
            return  # refused already, as by proxyauth; or gone
        with _refusing(flow):
            user = await self._flows.user(session, flow)
            request = _tunnel_to(flow.request.host, flow.request.port, session, user)
            await self._doorman.connect(request)
            session.tunnel = request

    async def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        if not (session := self.sessions.get(data.context.client.id)):
            return
        try:
            handling = await self._handle_tls(session, data)
        except (Refused, ValueError):
            handling = Handling.CLOSE
        except Exception:
            log.exception("a fault in the filter; the connection is closed")
            handling = Handling.CLOSE
        data.ignore_connection = handling is Handling.PASS
        session.page_only = handling in (Handling.SHOW_PAGE, Handling.CLOSE)
        if handling is Handling.SHOW_PAGE:
            data.context.client.alpn = b"http/1.1"  # which can say "Connection: close"
        elif handling is Handling.CLOSE:
            session.close()

    async def _handle_tls(self, session: Session, data: tls.ClientHelloData) -> Handling:
        doorman, request = self._doorman, session.tunnel
        if not request:  # SOCKS and transparent clients send no CONNECT
            assert data.context.server.address
            host, port = data.context.server.address[:2]
            request = _tunnel_to(host, port, session, await self._flows.user(session))
            doorman.check_port(request)
        names = server_names(data.client_hello.raw_bytes(wrap_in_record=False))
        session.tunnel = request = doorman.with_server_names(request, names)
        decision = await self._engine.judge(request)
        if session.connection.id not in self.sessions:
            return Handling.CLOSE
        session.watches[""] = doorman.open(request, decision, session.close)
        if (handling := Handling.of(decision)) is Handling.PASS:
            session.addresses = await doorman.addresses(request, decision)
            session.reroute = decision.reroute
        return handling

    # It sends a request that can be read.

    async def requestheaders(self, flow: http.HTTPFlow) -> None:
        if flow.response or flow.error:
            return
        if not (session := self.sessions.get(flow.client_conn.id)):
            return
        with _refusing(flow):
            await self._flows.begin(session, flow)
            if isinstance(flow.client_conn.proxy_mode, UpstreamMode) and not session.tunnel:
                self._log_in_upstream(flow.request)
        if flow.response or flow.client_conn.id not in self.sessions:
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
        if session := self.sessions.get(flow.client_conn.id):
            self._flows.end(session, flow)

    # mitmproxy dials the origin.

    async def server_connect(self, data: ServerConnectionHookData) -> None:
        server, session = data.server, self.sessions.get(data.client.id)
        earlier, server.error = server.error, "nothing on this connection has been allowed"
        if not (session and server.address) or session.addresses is None:
            return
        if not isinstance(data.client.proxy_mode, UpstreamMode):
            pinned = layers.Pinned(server.address)
            pinned.actual = await self._picker.pick(session.addresses)
            server.address = pinned
        server.error = earlier

    def server_connected(self, data: ServerConnectionHookData) -> None:
        if session := self.sessions.get(data.client.id):
            session.pace_origin(data.server)

    def tls_start_server(self, _: tls.TlsData) -> None:
        settings = self._engine.settings
        if settings is not self._roots_for:
            ca_file = settings.policy.network.ca_file
            if ca_file or self._roots_for:
                roots = ca_file and str(certificates.origin_roots(self._engine.home, ca_file))
                ctx.options.ssl_verify_upstream_trusted_ca = roots
                self._roots_for = settings

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        session = self.sessions.get(flow.client_conn.id)
        if session and session.reroute:
            target = f"{session.reroute}:{flow.request.port}"
            flow.request.authority = flow.request.headers["Host"] = target
        self._log_in_upstream(flow.request)

    def _log_in_upstream(self, request: http.Request) -> None:
        url = urlsplit(self._engine.settings.inspector.upstream or "")
        if url.username:
            pair = unquote(f"{url.username}:{url.password or ''}").encode()
            request.headers["Proxy-Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
