"""Storing verdicts, and claiming fetches. What the store cannot take waits for the next `flush`."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import Collection
from contextlib import suppress

from cachetools import FIFOCache

from sitesieve.logs.writer import LogWriter
from sitesieve.store import changes, verdicts
from sitesieve.store.database import Db, StoreError
from sitesieve.store.threaded import ThreadedStore
from sitesieve.verdict import Evidence, State, Verdict, after_fetch
from sitesieve_model.hosts import site_of

_MAX_UNSAVED = 2_000
# A verdict is stored at once. Past this many in a second, those of each interval share a commit.
_BURST, _BURST_INTERVAL_SECONDS = 10, 0.1

type _Unsaved = tuple[Verdict, Evidence | None]


class VerdictWriter:
    def __init__(self, store: ThreadedStore, logs: LogWriter) -> None:
        self.unsaved: FIFOCache[str, _Unsaved] = FIFOCache(_MAX_UNSAVED)
        self._store, self._logs = store, logs
        self._owner = uuid.uuid4().hex
        self._claimed: set[str] = set()
        self._last_saves: deque[float] = deque(maxlen=_BURST)
        self._saving: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()

    async def claim(self, name: str) -> list[Verdict] | None:
        """Reserve the fetch of `name`, or return None if another process has. Raises StoreError.

        Returns its stored verdict, if any, since the last owner may just have finished.
        """

        def take(db: Db) -> list[Verdict] | None:
            if not verdicts.claim(db, name, self._owner, time.time()):
                return None
            return verdicts.named(db, [name])

        stored = await self._store.writer.run_with_deadline(take)
        if stored is not None:
            self._claimed.add(name)
        return stored

    def end_claim(self, name: str) -> None:
        """Stop renewing a claim, unless its verdict is yet to be stored. It then soon lapses."""
        if name not in self.unsaved:
            self._claimed.discard(name)

    def save(self, verdict: Verdict, evidence: Evidence | None = None) -> None:
        """Store a verdict in the background, and release the claim on its fetch."""
        if evidence is None and verdict.name in self.unsaved:
            evidence = self.unsaved[verdict.name][1]
        self.unsaved[verdict.name] = verdict, evidence
        self._last_saves.append(time.monotonic())
        if not (self._saving or self._store.writer.fault):
            self._saving = asyncio.create_task(self._save_soon())

    def log_if_newly_uncertain(self, old: Verdict | None, new: Verdict, evidence: Evidence) -> None:
        """Put a site in the review log when the gate first rejects it. Hosts are not reviewed."""
        was_uncertain = old is not None and old.state is State.UNCERTAIN
        if new.state is State.UNCERTAIN and not was_uncertain and new.name == site_of(new.name):
            self._logs.add_review(new, evidence)

    async def flush(self) -> None:
        """Store what is waiting, and renew the claims on the names that are being fetched."""
        with suppress(StoreError):
            await self._write_unsaved()
            if claimed := list(self._claimed):
                await self._store.writer.run(
                    lambda db: verdicts.renew(db, claimed, self._owner, time.time())
                )

    def close(self) -> None:
        """As `flush`, but blocking."""
        if self.unsaved:
            with suppress(StoreError), self._store.blocking.write() as db:
                self._write(db, list(self.unsaved.values()), self._claimed & self.unsaved.keys())

    async def _save_soon(self) -> None:
        try:
            with suppress(StoreError):
                while self.unsaved:
                    recent = [at for at in self._last_saves if at > time.monotonic() - 1]
                    if len(recent) == _BURST:
                        await asyncio.sleep(_BURST_INTERVAL_SECONDS)
                    await self._write_unsaved()
        finally:
            self._saving = None

    async def _write_unsaved(self) -> None:
        async with self._writing:
            batch = dict(self.unsaved)
            if not batch:
                return
            claimed = self._claimed & batch.keys()
            self._claimed -= claimed
            await self._store.writer.run(lambda db: self._write(db, batch.values(), claimed))
            for name, written in batch.items():
                if self.unsaved.get(name) is written:  # not replaced during the write
                    del self.unsaved[name]

    def _write(self, db: Db, batch: Collection[_Unsaved], claimed: Collection[str]) -> None:
        # The store may hold a better verdict, if it was unreadable when a failed fetch began.
        failed = [v.name for v, why in batch if why and (v.failures or not v.has_page)]
        stored = {v.name: v for v in verdicts.named(db, failed)} if failed else {}
        findings, to_announce = [], []
        for verdict, evidence in batch:
            merged, is_new = after_fetch(stored.get(verdict.name), verdict)
            findings.append((verdict, evidence) if is_new else (merged, None))
            # Workers hold a verdict that is not due, so they would not read this one unprompted.
            if verdict.seen or not is_new:
                to_announce.append(verdict.name)
        if to_announce:
            changes.announce(db, to_announce)
        verdicts.save_all(db, findings)
        verdicts.release(db, claimed, self._owner)
