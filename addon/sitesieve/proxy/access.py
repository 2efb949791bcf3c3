"""The steps that every connection takes, whether mitmproxy carries it or the relay does."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache

from cachetools import TTLCache

from sitesieve.decision.engine import Engine, refusal
from sitesieve.decision.records import Decision, Request
from sitesieve.fetch.addresses import Scope, is_this_machine, scope_of
from sitesieve.fetch.routes import Address
from sitesieve.proxy import replies
from sitesieve.proxy.login import Credentials, Logins
from sitesieve.proxy.replies import Refused
from sitesieve.proxy.watchlist import Watch, Watchlist
from sitesieve_model.hosts import BadHost, normalise

_MOST_NAMES = 4

log = logging.getLogger(__name__)
normalised = lru_cache(maxsize=20_000)(normalise)


class Handling(Enum):
    """What becomes of a tunnel's TLS."""

    PASS = auto()
    READ = auto()
    SHOW_PAGE = auto()
    CLOSE = auto()

    @classmethod
    def of(cls, decision: Decision) -> "Handling":
        if decision.decrypt == "all":
            return cls.READ
        if decision.allowed:
            return cls.PASS
        return cls.SHOW_PAGE if decision.decrypt == "block-pages" else cls.CLOSE


def named(texts: Iterable[str]) -> list[str]:
    """The distinct hosts that a client's spellings stand for."""
    try:
        names = list(dict.fromkeys(map(normalised, texts)))
    except BadHost:
        raise Refused(replies.MALFORMED) from None
    if len(names) > _MOST_NAMES:
        raise Refused(replies.MALFORMED)
    return names


class Doorman:
    def __init__(self, engine: Engine, own_ports: Iterable[int] = ()) -> None:
        """`own_ports` are this machine's ports that nobody may reach through the proxy."""
        self.engine, self.own_ports = engine, set(own_ports)
        self.watchlist = Watchlist(engine)
        self.may_reach = lru_cache(maxsize=20_000)(self._may_reach)
        self._logins = Logins()
        self._turned_away: TTLCache[str, bool] = TTLCache(100, 600)

    def admits(self, client: str) -> bool:
        if self.engine.settings.rulebook.admits(client):
            return True
        if client not in self._turned_away and len(self._turned_away) < self._turned_away.maxsize:
            self._turned_away[client] = True
            log.warning("turned away %s, which is not in network.clients", client)
        return False

    async def identify(self, client: str, credentials: Credentials | None) -> str | None:
        """The client's user name, if it has proved one. Refuses a client that must and has not."""
        settings = self.engine.settings
        if settings.users is None:
            return None
        if credentials and await self._logins.valid(settings.users, client, credentials):
            return credentials[0]
        if settings.welcomes(client, None):
            return None
        raise Refused(replies.LOG_IN)

    def check_port(self, request: Request) -> None:
        if refused := self.engine.port_refusal(request):
            raise self.refuse(request, refused)

    async def connect(self, request: Request) -> tuple[Decision, list[Address]]:
        """Take a request for a tunnel, or refuse it now where no page could be shown inside it."""
        self.check_port(request)
        decision = await self.engine.judge(request)
        if Handling.of(decision) is Handling.CLOSE:
            raise self.refuse(request, decision)
        return decision, await self.addresses(request, decision) if decision.allowed else []

    def with_server_names(self, request: Request, server_names: list[str]) -> Request:
        """A tunnel's request once its ClientHello is read. The same object if that adds nothing."""
        if server_names == [request.host]:
            return request
        aliases = named([request.host, *server_names])[1:]
        return replace(request, aliases=tuple(aliases)) if aliases else request

    def open(self, request: Request, decision: Decision, close: Callable[[], None]) -> Watch:
        """Log a tunnel, and have it closed when it would no longer be handled as it is."""
        handling, reroute = Handling.of(decision), decision.reroute
        if handling is not Handling.READ:  # there, each request is logged
            self.engine.record(request, decision)
        return self.watchlist.add(
            request,
            lambda new: (
                handling is Handling.SHOW_PAGE
                or (Handling.of(new) is handling and new.reroute == reroute)
            ),
            close,
        )

    async def addresses(self, request: Request, decision: Decision) -> list[Address]:
        """Where an allowed request is to go."""
        settings = self.engine.settings
        found = await settings.routes.resolve(decision.reroute or request.host, request.port)
        if False in [self.may_reach(request.client, address) for address in found]:
            why = "this address cannot be reached through the proxy"
            raise self.refuse(request, refusal(request, why))
        if not found and not settings.inspector.upstream:
            raise Refused(replies.notice(502, "Site not found", f"{request.host} has no address."))
        return found

    def _may_reach(self, client: str, address: Address) -> bool:
        if address[1] in self.own_ports and is_this_machine(address[0]):
            return False
        guarded = scope_of(address[0]) in (Scope.LOOPBACK, Scope.LINK_LOCAL)
        return not guarded or scope_of(client) is Scope.LOOPBACK

    def refuse(self, request: Request, decision: Decision) -> Refused:
        self.engine.record(request, decision)
        return Refused(replies.refusal(decision))
