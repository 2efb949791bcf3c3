"""How mitmproxy is to carry a tunnel: by what is said first in it, and by whom."""

from sitesieve.decision.records import Request, refusal
from sitesieve.proxy import unreachable
from sitesieve.proxy.access import AccessControl, TlsHandling, Tunnel
from sitesieve.proxy.dialer import ANSWER_SECONDS
from sitesieve.proxy.hello import client_hello_in, server_names
from sitesieve.proxy.mitm_compat.opening import Opening, Step
from sitesieve.proxy.protocols import MAX_OPENING_BYTES, Protocol, protocol_of
from sitesieve.proxy.replies import Reply
from sitesieve.proxy.sessions import Session

# How long a silent client of a blocked site has to begin TLS or HTTP, and so to get our page.
_PAGE_WAIT_SECONDS = 2


class Openings:
    def __init__(self, access: AccessControl) -> None:
        self._access, self._engine = access, access.engine

    async def next_step(self, session: Session, request: Request, opening: Opening) -> Step:
        """Raises Refused, though it is too late to send its answer."""
        if session.page_only:
            return Step.HTTP
        protocol = Protocol.OTHER if opening.origin_spoke else protocol_of(opening.sent)
        starts_tls = protocol is Protocol.TLS and not opening.client.tls
        if opening.dial_failed:
            return _show(session, unreachable.NO_ANSWER) if starts_tls else Step.CLOSE
        if starts_tls:
            return await self._on_tls(session, request, opening)
        if protocol is Protocol.HTTP:
            return Step.HTTP
        if protocol:
            return await self._on_own_protocol(session, request, opening)
        if opening.sent:
            return _wait_for_more(opening)
        return await self._on_silence(session, request, opening)

    def allows_upgrade(self, request: Request) -> bool:
        """Whether a request may switch to a protocol other than WebSocket. A refusal is logged."""
        decision = self._access.for_own_protocol(self._engine.decide(request))
        if not decision.allowed:
            self._engine.record(request, decision)
        return decision.allowed

    async def _on_tls(self, session: Session, request: Request, opening: Opening) -> Step:
        try:
            if (hello := client_hello_in(opening.sent)) is None:
                return _wait_for_more(opening)
            names = server_names(hello)
        except ValueError:  # never relayed, since the origin might find a name in it
            self._engine.record(request, refusal(request, "its TLS handshake is malformed"))
            return Step.CLOSE
        if not session.tunnel:
            self._access.check_port(request)
        tunnel = session.tunnel = await self._access.judge_hello(request, names, session.tunnel)
        if _has_left(opening):
            return Step.CLOSE
        if tunnel.failure:
            return _show(session, tunnel.failure)
        session.watches[""] = self._access.watch_tunnel(tunnel, session.connection.close)
        if tunnel.handling is TlsHandling.PASS:
            opening.answer_seconds = ANSWER_SECONDS if tunnel.may_show_page else None
            return _relay(session, tunnel, opening)
        session.page_only = tunnel.handling is TlsHandling.SHOW_PAGE
        return Step.CLOSE if tunnel.handling is TlsHandling.CLOSE else Step.DECRYPT

    async def _on_own_protocol(self, session: Session, request: Request, opening: Opening) -> Step:
        access = self._access
        tunnel = await access.judge_unread(request)
        decision = access.for_own_protocol(tunnel.decision)
        self._engine.record(request, decision)
        if not decision.allowed or tunnel.failure or _has_left(opening):
            return Step.CLOSE
        session.watches["own protocol"] = access.watchlist.add(
            request,
            lambda new: access.for_own_protocol(new).allowed,
            session.connection.close,
            tunnel.change_count,
        )
        return _relay(session, tunnel, opening)

    async def _on_silence(self, session: Session, request: Request, opening: Opening) -> Step:
        """Either the client is slow, or it waits for the server to speak first."""
        tunnel = session.tunnel
        if not (tunnel and tunnel.failure):
            tunnel = await self._access.judge_unread(request)
        if tunnel.decision.allowed and not tunnel.failure:
            session.addresses, session.reroute = tunnel.addresses, tunnel.decision.reroute
            return Step.LISTEN
        if opening.silent_seconds < _PAGE_WAIT_SECONDS:
            return Step.WAIT
        if opening.client.tls:  # some of its paths may be allowed
            return Step.HTTP
        self._engine.record(request, tunnel.decision)
        return Step.CLOSE


def _wait_for_more(opening: Opening) -> Step:
    return Step.WAIT if len(opening.sent) <= MAX_OPENING_BYTES else Step.CLOSE


def _has_left(opening: Opening) -> bool:
    return opening.client.timestamp_end is not None


def _relay(session: Session, tunnel: Tunnel, opening: Opening) -> Step:
    if opening.dialled and session.reroute != tunnel.decision.reroute:
        return Step.CLOSE  # the connection that we listened on would get round SafeSearch
    session.addresses, session.reroute = tunnel.addresses, tunnel.decision.reroute
    session.connection.separate_directions()
    return Step.RELAY


def _show(session: Session, failure: Reply) -> Step:
    """Open the client's TLS, where the policy lets us, to say why the site cannot be reached."""
    if not (session.tunnel and session.tunnel.may_show_page):
        return Step.CLOSE
    session.page_only, session.failure = True, failure
    return Step.DECRYPT
