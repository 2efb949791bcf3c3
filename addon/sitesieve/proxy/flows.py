"""Requests that the proxy can read: plain HTTP, and HTTPS once it is opened."""

import asyncio
from dataclasses import replace

from mitmproxy import http
from mitmproxy.proxy.mode_specs import TransparentMode

from sitesieve.decision import safesearch, user_actions
from sitesieve.decision.records import Decision, Request
from sitesieve.fetch.addresses import is_this_machine
from sitesieve.policy.paths import without_query
from sitesieve.policy.values import parse_endpoint
from sitesieve.proxy import forms, own_pages, replies
from sitesieve.proxy.access import Doorman, named
from sitesieve.proxy.login import basic_credentials
from sitesieve.proxy.mitm_compat.layers import TO_PROXY
from sitesieve.proxy.replies import Refused, Reply
from sitesieve.proxy.sessions import Session
from sitesieve_model.page import MAX_BYTES

_FORM, _WALLED = "sitesieve.form", "sitesieve.walled"


def ascii_host(host: str) -> str:
    """Undo mitmproxy's decoding of punycode, with the codec that it used."""
    return host if host.isascii() else host.encode("idna").decode()


def answer(flow: http.HTTPFlow, reply: Reply) -> None:
    flow.request.stream = False
    flow.response = http.Response.make(reply.status, reply.body, dict(reply.headers))
    if flow.request.method == "HEAD":
        flow.response.raw_content = b""
    # A browser must come back in a new tunnel, which may then be one that is not opened.
    if not flow.request.is_http2 and (flow.client_conn.tls or flow.request.method == "CONNECT"):
        flow.response.headers["Connection"] = "close"


class Flows:
    def __init__(self, doorman: Doorman) -> None:
        self._doorman, self._engine = doorman, doorman.engine
        self._judging: set[asyncio.Task[None]] = set()

    async def user(self, session: Session, flow: http.HTTPFlow | None = None) -> str | None:
        """By the policy's htpasswd, or else as mitmproxy's own proxyauth has found."""
        credentials = session.credentials
        if flow:
            header = flow.request.headers.pop("Proxy-Authorization", None)
            credentials = flow.metadata.pop("proxyauth", None) or credentials
        if session.tunnel:
            return session.tunnel.user
        if self._engine.settings.users is None:
            return credentials[0] if credentials else None
        given = credentials or (basic_credentials(header) if flow else None)
        return await self._doorman.identify(session.client, given)

    async def begin(self, session: Session, flow: http.HTTPFlow) -> None:
        """Let a request go on, or raise Refused."""
        sent = flow.request
        if not self._engine.settings.rulebook.admits(session.client):
            raise Refused(replies.NOT_ADMITTED)
        if sent in TO_PROXY or await self._is_own_address(flow):
            host, path = named([ascii_host(sent.host)])[0], without_query(sent.path)
            raise Refused(own_pages.serve(self._engine.home, host, sent.port, path))
        request = await self._request(session, flow)
        if sent.path.startswith(replies.FORMS):
            flow.metadata[_FORM] = request
            raise Refused(replies.FAULT)  # stands unless the form is dealt with
        decision = await self._engine.judge(request)
        if not decision.allowed:
            if not session.page_only:  # that tunnel is in the log already
                self._engine.record(request, decision)
            raise Refused(replies.refusal(decision, forms.token(self._engine, request), sent.path))
        if session.page_only:
            raise Refused(replies.redirect(307, forms.local_url(sent.path)))
        watchlist = self._doorman.watchlist
        session.watches[flow.id] = watchlist.add(request, lambda new: new.allowed, session.close)
        session.addresses = await self._doorman.addresses(request, decision)
        session.reroute = decision.reroute
        self._engine.record(request, decision)
        self._prepare(flow, request, decision)

    async def form(self, flow: http.HTTPFlow) -> None:
        if request := flow.metadata.pop(_FORM, None):
            name, body = flow.request.path.removeprefix(replies.FORMS), flow.request.raw_content
            answer(flow, await forms.submit(self._engine, request, name, body or b""))

    def respond(self, flow: http.HTTPFlow) -> None:
        """The origin's headers have come."""
        assert flow.response
        # HTTP/3 runs over UDP, past any proxy.
        flow.response.headers.pop("Alt-Svc", None)
        flow.response.stream = True
        name = flow.metadata.pop(_WALLED, None)
        headers = flow.response.headers
        if name and flow.response.status_code == 200 and "html" in headers.get("content-type", ""):
            self._watch_page(flow.response, name)

    def end(self, session: Session, flow: http.HTTPFlow) -> None:
        if watch := session.watches.pop(flow.id, None):
            self._doorman.watchlist.remove(watch)

    async def _is_own_address(self, flow: http.HTTPFlow) -> bool:
        """A client that uses the proxy already asks it for its own pages by their full URL."""
        sent, client = flow.request, flow.client_conn
        if sent.port != client.sockname[1] or isinstance(client.proxy_mode, TransparentMode):
            return False
        routes = self._engine.settings.routes
        found = await routes.resolve(named([ascii_host(sent.host)])[0], sent.port)
        return any(port == sent.port and is_this_machine(address) for address, port in found)

    async def _request(self, session: Session, flow: http.HTTPFlow) -> Request:
        sent, user = flow.request, await self.user(session, flow)
        claimed = [sent.data.authority.decode("latin-1"), *sent.headers.get_all("Host")]
        try:
            claimed = [parse_endpoint(text)[0] for text in claimed if text]
        except ValueError:
            raise Refused(replies.MALFORMED) from None
        server_names = session.tunnel.aliases if session.tunnel else ()
        host, *aliases = named([ascii_host(sent.host), *server_names, *claimed])
        request = Request(
            session.client, host, sent.port, tuple(aliases), sent.path, user, flow.client_conn.tls
        )
        # A path must not count just because the tunnel had to be opened for a page.
        return replace(request, target=None) if session.page_only else request

    def _prepare(self, flow: http.HTTPFlow, request: Request, decision: Decision) -> None:
        sent = flow.request
        sent.stream = True
        if not request.tls:
            sent.headers.pop("Proxy-Connection", None)
            sent.headers.add("Via", "1.1 sitesieve")  # the console refuses whatever has this
        if decision.reroute and decision.rules:
            for name in (request.host, *request.aliases):
                sent.path = safesearch.safe_target(name, sent.path, decision.rules)
                if level := safesearch.youtube_header(name, decision.rules):
                    sent.headers["YouTube-Restrict"] = level
        if sent.method == "GET" and (verdict := user_actions.walled(request, decision)):
            flow.metadata[_WALLED] = verdict.name
            if "gzip" in sent.headers.get("Accept-Encoding", ""):
                sent.headers["Accept-Encoding"] = "gzip"  # the one that we inflate within a limit

    def _watch_page(self, response: http.Response, name: str) -> None:
        start = bytearray()
        headers = {key.lower(): value for key, value in response.headers.items()}

        def passing(chunk: bytes) -> list[bytes]:
            # An exception here would hang the client, so the work is done in a task.
            if chunk:
                start.extend(chunk[: MAX_BYTES - len(start)])
                return [chunk]
            task = asyncio.create_task(
                user_actions.judge_seen(self._engine, name, bytes(start), headers)
            )
            self._judging.add(task)
            task.add_done_callback(self._judging.discard)
            return []

        response.stream = passing
