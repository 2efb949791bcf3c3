"""Getting one verdict: from the store, or else by one fetch, however many machines ask for it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from weakref import WeakValueDictionary

from sitesieve.settings.current import CurrentSettings
from sitesieve.store import verdicts
from sitesieve.store.database import StoreError
from sitesieve.store.threaded import ThreadedStore
from sitesieve.verdict import State, after_fetch
from sitesieve.verdicts.cache import VerdictCache
from sitesieve.verdicts.site_classifier import FETCH_SECONDS, SiteClassifier
from sitesieve.verdicts.writer import VerdictWriter

MAX_FETCHES = 256
_CLAIM_RETRY_SECONDS = 0.05


class Busy(Exception):
    """Too many unknown sites are waiting. The request is refused, or a flood would be a bypass."""


class VerdictLoader:
    def __init__(
        self,
        current: CurrentSettings,
        cache: VerdictCache,
        store: ThreadedStore,
        writer: VerdictWriter | None,
    ) -> None:
        """Without a writer, nothing is claimed or stored."""
        self.fetching: set[str] = set()
        self._current, self._cache, self._store, self._writer = current, cache, store, writer
        self._fetch_limit = asyncio.Semaphore(MAX_FETCHES)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def load(self, name: str, on_stale: Callable[[], None]) -> State | None:
        """Put a fresh verdict in the cache. Returns the state that a fetch found, if we made one.

        `on_stale` is called once the cache has an expired verdict, which can be used meanwhile.
        """
        if self._cache.get(name):
            on_stale()
        async with self._locks.setdefault(name, asyncio.Lock()):
            with suppress(StoreError):
                await self._read_or_claim(name, on_stale)
            if self._is_fresh(name):
                return None
            self.fetching.add(name)
            try:
                return await self._fetch(name)
            finally:
                self.fetching.discard(name)

    async def _read_or_claim(self, name: str, on_stale: Callable[[], None]) -> None:
        """Return when the store has given a fresh verdict, or the fetch is ours to make."""
        give_up_at, read = (
            time.monotonic() + 2 * FETCH_SECONDS,
            partial(verdicts.named, names=[name]),
        )
        while True:
            self._cache.merge(await self._store.reader.run_with_deadline(read))
            if self._is_fresh(name) or not self._writer or time.monotonic() > give_up_at:
                return
            if self._cache.get(name):
                on_stale()
            stored_since = await self._writer.claim(name)
            if stored_since is not None:
                self._cache.merge(stored_since)
                return
            await asyncio.sleep(_CLAIM_RETRY_SECONDS)

    async def _fetch(self, name: str) -> State:
        try:
            async with asyncio.timeout(self._current.settings.policy.hold / 3):
                await self._fetch_limit.acquire()
        except TimeoutError:
            raise Busy from None
        try:
            found, evidence = await SiteClassifier.of(self._current.settings).front_page(name)
        finally:
            self._fetch_limit.release()
        old = self._cache.get(name)
        verdict, is_new = after_fetch(old, self._current.settings.gated(found))
        self._cache.put(verdict)
        if self._writer:
            self._writer.log_if_newly_uncertain(old, verdict, evidence)
            await self._writer.save(verdict, evidence if is_new else None)
        return found.state

    def _is_fresh(self, name: str) -> bool:
        verdict = self._cache.get(name)
        model_id = self._current.settings.model.id
        return verdict is not None and not verdict.due(time.time(), model_id)
