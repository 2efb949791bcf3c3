"""Which verdicts to ask for, within each client's share, and how long a request waits for one."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from cachetools import TTLCache

from sitesieve.settings.current import Settings
from sitesieve.verdict import HOUR, MINUTE, State
from sitesieve.verdicts.cache import VerdictCache
from sitesieve.verdicts.loader import Busy
from sitesieve_model.hosts import site_of

type Learn = Callable[[str, Callable[[], None]], Awaitable[State | None]]

MOST_FLIGHTS = 4_000
BACKGROUND_PER_CLIENT = 8
HOSTS_PER_SITE_HOUR = 32
HOSTS_PER_SITE = 256

log = logging.getLogger(__name__)


@dataclass
class _Flight:
    started: float = field(default_factory=time.monotonic)
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    failure: type[Exception] | None = None
    task: asyncio.Task[None] = field(init=False)


class Scout:
    def __init__(self, settings: Callable[[], Settings], cache: VerdictCache, learn: Learn) -> None:
        self.learn = learn
        self.outcomes: Counter[str] = Counter()
        self.flights: dict[str, _Flight] = {}
        self._settings, self._cache = settings, cache
        self._per_site: Counter[str] = Counter()
        self._turns: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()
        self._resting: TTLCache[str, bool] = TTLCache(10_000, MINUTE)

    async def wait_for(self, site: str, client: str, hold: float) -> None:
        """Return when the site has a verdict, or `hold` seconds into its fetch."""
        if site not in self.flights:
            turn = self._turn(client, self._settings().policy.network.fetches_per_client)
            try:
                async with asyncio.timeout(hold):
                    await turn.acquire()
            except TimeoutError:
                raise Busy from None
            if site in self.flights or self._cache.get(site):
                turn.release()
            elif len(self.flights) >= MOST_FLIGHTS:
                turn.release()
                raise Busy
            else:
                self._start(site, nullcontext()).task.add_done_callback(lambda _: turn.release())
        if flight := self.flights.get(site):
            with suppress(TimeoutError):
                async with asyncio.timeout(flight.started + hold - time.monotonic()):
                    await flight.answered.wait()
            if flight.failure:
                raise flight.failure(f"could not classify {site}")

    def tend(self, host: str, site: str, client: str) -> None:
        """In the background: refresh what is due, and look at a subdomain's own front page."""
        held, now, model_id = self._cache.of_site(site), time.time(), self._settings().model.id
        for name in (site,) if host in (site, f"www.{site}") else (site, host):
            verdict = held.get(name)
            if verdict and not verdict.due(now, model_id):
                continue
            if name in self.flights or name in self._resting:
                continue
            if name != site and not self._has_room(site, now, new=verdict is None):
                continue
            if len(self.flights) < MOST_FLIGHTS // 4:
                self._start(name, self._turn((client, "background"), BACKGROUND_PER_CLIENT))

    async def settle(self) -> None:
        """Wait for every fetch under way."""
        while self.flights:
            await asyncio.wait([flight.task for flight in self.flights.values()])

    def stop(self) -> None:
        for flight in self.flights.values():
            flight.task.cancel()

    def _turn(self, key: object, count: int) -> asyncio.Semaphore:
        return self._turns.setdefault((key, count), asyncio.Semaphore(count))

    def _has_room(self, site: str, now: float, new: bool) -> bool:
        held = self._cache.of_site(site)
        if new and len(held) + self._per_site[site] > HOSTS_PER_SITE:
            return False
        recent = sum(verdict.judged_at > now - HOUR for verdict in held.values())
        return recent + self._per_site[site] <= HOSTS_PER_SITE_HOUR

    def _start(self, name: str, turn: AbstractAsyncContextManager[object]) -> _Flight:
        flight = self.flights[name] = _Flight()
        self._per_site[site_of(name)] += 1
        flight.task = asyncio.create_task(self._fly(name, turn, flight))
        flight.task.add_done_callback(lambda _: self._land(name))
        return flight

    def _land(self, name: str) -> None:
        self.flights.pop(name).answered.set()
        self._per_site[site := site_of(name)] -= 1
        if not self._per_site[site]:
            del self._per_site[site]

    async def _fly(
        self, name: str, turn: AbstractAsyncContextManager[object], flight: _Flight
    ) -> None:
        try:
            async with turn:
                if fetched := await self.learn(name, flight.answered.set):
                    self.outcomes[fetched] += 1
        except Busy:
            flight.failure = Busy
        except Exception:
            flight.failure, self._resting[name] = RuntimeError, True
            log.exception("classifying %s failed", name)
