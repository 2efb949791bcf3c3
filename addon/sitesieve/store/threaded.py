"""The store as the event loop sees it: in threads, and never worth a long wait."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from sitesieve.store.database import Db, Store, StoreError

PATIENCE = 0.5

log = logging.getLogger(__name__)


class Lane:
    """Reading, or writing. A locked or full database stops the one and not the other."""

    def __init__(self, name: str, begin: Callable[[], AbstractContextManager[Db]]) -> None:
        self.fault: str | None = None
        self._name, self._begin = name, begin
        self._thread = ThreadPoolExecutor(1, f"store-{name}")

    async def promptly[T](self, work: Callable[[Db], T]) -> T:
        """For a waiting request. After a fault it fails at once, until `patiently` succeeds."""
        if self.fault:
            raise StoreError(self.fault)
        try:
            async with asyncio.timeout(PATIENCE):
                return await self.patiently(work)
        except TimeoutError:
            self.fault = "the store is slow to answer"
            raise StoreError(self.fault) from None

    async def patiently[T](self, work: Callable[[Db], T]) -> T:
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._thread, self._run, work)
        except StoreError as error:
            if self.fault != str(error):
                log.warning("cannot %s the store; filtering from memory: %s", self._name, error)
            self.fault = str(error)
            raise
        if self.fault:
            log.info("can %s the store again", self._name)
            self.fault = None
        return result

    def _run[T](self, work: Callable[[Db], T]) -> T:
        with self._begin() as db:
            return work(db)


class StoreLink:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.read = Lane("read", store.read)
        self.write = Lane("write", store.write)
