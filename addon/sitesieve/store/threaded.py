"""The store for code on the event loop: queries run in threads, and a slow store is not awaited."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager

from sitesieve.store.database import Db, Store, StoreError

DEADLINE_SECONDS = 0.5
_SLOW = "the store is slow to answer"

log = logging.getLogger(__name__)


class StoreThread:
    """Runs reads, or writes, one at a time."""

    def __init__(self, name: str, begin: Callable[[], AbstractContextManager[Db]]) -> None:
        self.fault: str | None = None
        """Why the last query failed, until one succeeds."""
        self._name, self._begin = name, begin
        self._thread = ThreadPoolExecutor(1, f"store-{name}")

    async def run[T](self, work: Callable[[Db], T]) -> T:
        """Run `work` in a transaction, however long that takes."""
        return await self.result(self.submit(work))

    def submit[T](self, work: Callable[[Db], T]) -> Future[T]:
        """The first half of `run`, for a caller that needs the outcome even if it is cancelled."""
        return self._thread.submit(self._in_transaction, work)

    async def result[T](self, submitted: Future[T]) -> T:
        try:
            result = await asyncio.wrap_future(submitted)
        except StoreError as error:
            if self.fault != str(error):
                log.warning("cannot %s the store; filtering from memory: %s", self._name, error)
            self.fault = str(error)
            raise
        if self.fault:
            log.info("can %s the store again", self._name)
            self.fault = None
        return result

    async def run_with_deadline[T](self, work: Callable[[Db], T]) -> T:
        """For a request that is waiting. After a fault it fails at once, until a `run` succeeds."""
        if self.fault:
            raise StoreError(self.fault)
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                return await self.run(work)
        except TimeoutError:
            self.fault = _SLOW
            raise StoreError(self.fault) from None

    def run_blocking[T](self, work: Callable[[Db], T], seconds: float | None) -> T:
        """For start-up, when there are no requests to hold up."""
        try:
            return self.submit(work).result(seconds)
        except TimeoutError:
            self.fault = _SLOW
            raise StoreError(self.fault) from None
        except StoreError as error:
            self.fault = str(error)
            raise

    def _in_transaction[T](self, work: Callable[[Db], T]) -> T:
        with self._begin() as db:
            return work(db)


class ThreadedStore:
    """Reads and writes have a thread each, since a locked or full database stops only writes."""

    def __init__(self, store: Store) -> None:
        self.blocking = store
        self.reader = StoreThread("read", store.read)
        self.writer = StoreThread("write", store.write)
