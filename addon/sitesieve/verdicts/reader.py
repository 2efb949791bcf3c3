"""Reading stored verdicts. Names that are asked for during one query share the next."""

import asyncio
from functools import partial
from itertools import islice

from sitesieve.store import verdicts
from sitesieve.store.database import StoreError
from sitesieve.store.threaded import ThreadedStore
from sitesieve.verdicts.cache import VerdictCache

_NAMES_PER_QUERY = 500


class VerdictReader:
    def __init__(self, store: ThreadedStore, cache: VerdictCache) -> None:
        self._store, self._cache = store, cache
        self._wanted: dict[str, asyncio.Event] = {}
        self._reading: asyncio.Task[None] | None = None

    async def read(self, name: str) -> None:
        """Put the name's stored verdict in the cache, if it has one and the store answers."""
        done = self._wanted.setdefault(name, asyncio.Event())
        if not self._reading:
            self._reading = asyncio.create_task(self._read_all())
        await done.wait()

    async def _read_all(self) -> None:
        try:
            while names := list(islice(self._wanted, _NAMES_PER_QUERY)):
                waiting = [self._wanted.pop(name) for name in names]
                try:
                    query = partial(verdicts.named, names=names)
                    self._cache.merge(await self._store.reader.run_with_deadline(query))
                except StoreError:
                    pass  # they are fetched instead
                finally:
                    for done in waiting:
                        done.set()
        finally:
            self._reading = None
