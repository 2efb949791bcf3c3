"""Open connections, decided again whenever what they rest on changes."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from sitesieve.decision.engine import Engine
from sitesieve.decision.names import names_of
from sitesieve.decision.records import Decision, Request
from sitesieve.verdict import State
from sitesieve_model.hosts import site_of

_AT_A_TIME = 100

log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class Watch:
    request: Request
    sites: list[str]
    stands: Callable[[Decision], bool]
    """Whether the connection may go on under a new decision."""
    close: Callable[[], None]


class Watchlist:
    def __init__(self, engine: Engine) -> None:
        self.changes = 0
        """While this stands still, so does every decision."""
        self._engine = engine
        self._by_site: dict[str, set[Watch]] = {}
        self._due: set[str] = set()
        self._sweep: asyncio.Task[None] | None = None
        engine.on_change = self._changed

    def add(
        self, request: Request, stands: Callable[[Decision], bool], close: Callable[[], None]
    ) -> Watch:
        sites = [site_of(name) for name in names_of(request, self._engine.settings.routes)]
        watch = Watch(request, sites, stands, close)
        for site in sites:
            self._by_site.setdefault(site, set()).add(watch)
        return watch

    def remove(self, watch: Watch) -> None:
        for site in watch.sites:
            if watches := self._by_site.get(site):
                watches.discard(watch)
                if not watches:
                    del self._by_site[site]

    def _changed(self, site: str | None) -> None:
        self.changes += 1
        self._due.update(self._by_site if site is None else self._by_site.keys() & {site})
        if self._due and (self._sweep is None or self._sweep.done()):
            self._sweep = asyncio.create_task(self._review())

    async def _review(self) -> None:
        count = 0
        await asyncio.sleep(0)  # the change may have come from within a decision
        while self._due:
            site = self._due.pop()
            for watch in list(self._by_site.get(site, ())):
                if (count := count + 1) % _AT_A_TIME == 0:
                    await asyncio.sleep(0)
                if watch in self._by_site.get(site, ()) and not self._stands(watch):
                    self.remove(watch)
                    watch.close()

    def _stands(self, watch: Watch) -> bool:
        engine, request = self._engine, watch.request
        try:
            if not engine.settings.welcomes(request.client, request.user):
                return False
            decision = engine.decide(request)
            if decision.state is State.PENDING:  # its verdict will bring us back here
                engine.scout.tend(decision.site, decision.site, request.client)
                return True
            if not (stands := watch.stands(decision)) and not decision.allowed:
                engine.record(request, decision)
            return stands
        except Exception:
            log.exception("a fault in deciding on %s; its connection is closed", request.host)
            return False
