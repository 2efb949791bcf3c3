"""Getting one verdict: from the store, or else by one fetch, whichever machines ask for it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from sitesieve.decision.recorder import Journal
from sitesieve.settings.current import Settings
from sitesieve.store import verdicts
from sitesieve.store.database import StoreError
from sitesieve.store.threaded import StoreLink
from sitesieve.verdict import State, succeed
from sitesieve.verdicts.cache import VerdictCache
from sitesieve.verdicts.site_classifier import FETCH_SECONDS
from sitesieve_model.hosts import site_of

MOST_FETCHES = 256


class Busy(Exception):
    """Too many unknown sites wait. Were the request let through, that would be a way round."""


class Learner:
    def __init__(
        self,
        settings: Callable[[], Settings],
        cache: VerdictCache,
        link: StoreLink,
        journal: Journal | None,
    ) -> None:
        """Without a journal, nothing is claimed or stored."""
        self.fetching: set[str] = set()
        self._settings, self._cache, self._link, self._journal = settings, cache, link, journal
        self._fetches = asyncio.Semaphore(MOST_FETCHES)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def learn(self, name: str, meanwhile: Callable[[], None]) -> State | None:
        """Put a good verdict in the cache. Gives what a fetch found, if it fell to us to fetch.

        `meanwhile` is called if the cache has a verdict that is due, which serves until then.
        """
        if self._cache.get(name):
            meanwhile()
        async with self._locks.setdefault(name, asyncio.Lock()):
            if not await self._falls_to_us(name, meanwhile):
                return None
            self.fetching.add(name)
            try:
                return await self._fetch(name)
            finally:
                self.fetching.discard(name)

    async def _falls_to_us(self, name: str, meanwhile: Callable[[], None]) -> bool:
        give_up, site = time.monotonic() + 2 * FETCH_SECONDS, site_of(name)
        with suppress(StoreError):
            while True:
                stored = await self._link.read.promptly(lambda db: verdicts.of_site(db, site))
                self._cache.merge(site, stored.values())
                if self._is_good(name) or not self._journal or time.monotonic() > give_up:
                    break
                if self._cache.get(name):
                    meanwhile()
                if (since := await self._journal.claim(name)) is not None:
                    self._cache.merge(site, since)
                    break
                await asyncio.sleep(0.05)
        return not self._is_good(name)

    def _is_good(self, name: str) -> bool:
        verdict = self._cache.get(name)
        return verdict is not None and not verdict.due(time.time(), self._settings().model.id)

    async def _fetch(self, name: str) -> State:
        try:
            async with asyncio.timeout(self._settings().policy.hold / 3):
                await self._fetches.acquire()
        except TimeoutError:
            raise Busy from None
        try:
            found, why = await self._settings().inspector.front_page(name)
        finally:
            self._fetches.release()
        old = self._cache.get(name)
        verdict, is_new = succeed(old, self._settings().gated(found))
        self._cache.put(verdict)
        if self._journal:
            was_queued = old is not None and old.state is State.UNCERTAIN
            if verdict.state is State.UNCERTAIN and not was_queued and name == site_of(name):
                self._journal.queue_for_review(verdict, why)
            await self._journal.save(verdict, why if is_new else None)
        return found.state
