"""Getting verdicts: from the store, or else by one fetch, however many ask, on any machine."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from cachetools import TTLCache

from sitesieve.engine.cache import VerdictCache
from sitesieve.engine.journal import Journal
from sitesieve.engine.settings import Settings
from sitesieve.engine.storelink import StoreLink
from sitesieve.fetch.inspector import FETCH_SECONDS
from sitesieve.store import verdicts
from sitesieve.store.database import StoreError
from sitesieve.verdict import HOUR, MINUTE, State, succeed
from sitesieve_model.hosts import site_of

MOST_FETCHES = 192
MOST_FLIGHTS = 4_000
BACKGROUND_PER_CLIENT = 8
HOSTS_PER_SITE_HOUR = 32
HOSTS_PER_SITE = 256

log = logging.getLogger(__name__)


class Busy(Exception):
    """This client has too many unknown sites waiting."""


@dataclass
class _Flight:
    started: float = field(default_factory=time.monotonic)
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    failed: bool = False
    task: asyncio.Task[None] = field(init=False)


class Scout:
    def __init__(
        self,
        settings: Callable[[], Settings],
        cache: VerdictCache,
        link: StoreLink,
        journal: Journal | None,
    ) -> None:
        """Without a journal, nothing is claimed or stored."""
        self.fetching: set[str] = set()
        self.outcomes: Counter[str] = Counter()
        self._settings, self._cache, self._link, self._journal = settings, cache, link, journal
        self._flights: dict[str, _Flight] = {}
        self._per_site: Counter[str] = Counter()
        self._fetches = asyncio.Semaphore(MOST_FETCHES)
        self._turns: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()
        self._resting: TTLCache[str, bool] = TTLCache(10_000, MINUTE)

    async def wait_for(self, site: str, client: str, hold: float) -> None:
        """Return when the site has a verdict, or `hold` seconds into its fetch."""
        if site not in self._flights:
            turn = self._turn(client, self._settings().policy.network.fetches_per_client)
            # Were it let through instead, a client could use up its turns and go unjudged.
            try:
                async with asyncio.timeout(hold):
                    await turn.acquire()
            except TimeoutError:
                raise Busy from None
            if site in self._flights or self._cache.get(site):
                turn.release()
            elif len(self._flights) >= MOST_FLIGHTS:
                turn.release()
                raise Busy
            else:
                self._start(site, nullcontext()).task.add_done_callback(lambda _: turn.release())
        if flight := self._flights.get(site):
            with suppress(TimeoutError):
                async with asyncio.timeout(flight.started + hold - time.monotonic()):
                    await flight.answered.wait()
            if flight.failed:
                raise RuntimeError(f"classifying {site} failed")

    def tend(self, host: str, site: str, client: str) -> None:
        """In the background: refresh what is due, and look at a subdomain's own front page."""
        held, now, model_id = self._cache.of_site(site), time.time(), self._settings().model.id
        for name in (site,) if host in (site, f"www.{site}") else (site, host):
            verdict = held.get(name)
            if verdict and not verdict.due(now, model_id):
                continue
            if name in self._flights or name in self._resting:
                continue
            if name != site and not self._has_room(site, now, new=verdict is None):
                continue
            if len(self._flights) < MOST_FLIGHTS // 4:
                self._start(name, self._turn((client, "background"), BACKGROUND_PER_CLIENT))

    async def settle(self) -> None:
        """Wait for every fetch under way."""
        while self._flights:
            await asyncio.wait([flight.task for flight in self._flights.values()])

    def stop(self) -> None:
        for flight in self._flights.values():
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
        flight = self._flights[name] = _Flight()
        self._per_site[site_of(name)] += 1
        flight.task = asyncio.create_task(self._fly(name, turn, flight))
        flight.task.add_done_callback(lambda _: self._land(name))
        return flight

    def _land(self, name: str) -> None:
        self._flights.pop(name).answered.set()
        self.fetching.discard(name)
        self._per_site[site := site_of(name)] -= 1
        if not self._per_site[site]:
            del self._per_site[site]

    async def _fly(
        self, name: str, turn: AbstractAsyncContextManager[object], flight: _Flight
    ) -> None:
        try:
            async with turn:
                if await self._falls_to_us(name, flight):
                    self.fetching.add(name)
                    await self._fetch(name)
        except Exception:
            flight.failed = self._resting[name] = True
            log.exception("classifying %s failed", name)

    async def _falls_to_us(self, name: str, flight: _Flight) -> bool:
        """False once the store has a good verdict, perhaps from another worker's fetch."""
        give_up = time.monotonic() + 2 * FETCH_SECONDS
        with suppress(StoreError):
            while not await self._recall(name, flight):
                if not self._journal or time.monotonic() > give_up:
                    return True
                if await self._journal.claim(name):
                    # The last owner may have finished between our read and our claim.
                    return not await self._recall(name, flight)
                await asyncio.sleep(0.05)
            return False
        return True

    async def _recall(self, name: str, flight: _Flight) -> bool:
        site = site_of(name)
        stored = await self._link.read.promptly(lambda db: verdicts.of_site(db, site))
        self._cache.merge(site, stored.values())
        if not (verdict := self._cache.get(name)):
            return False
        flight.answered.set()  # even an expired verdict serves
        return not verdict.due(time.time(), self._settings().model.id)

    async def _fetch(self, name: str) -> None:
        async with self._fetches:
            found, why = await self._settings().inspector.front_page(name)
        self.outcomes[found.state] += 1
        old = self._cache.get(name)
        verdict, is_new = succeed(old, self._settings().gated(found))
        self._cache.put(verdict)
        if self._journal:
            was_queued = old is not None and old.state is State.UNCERTAIN
            if verdict.state is State.UNCERTAIN and not was_queued and name == site_of(name):
                self._journal.queue_for_review(verdict, why)
            await self._journal.save(verdict, why if is_new else None)
