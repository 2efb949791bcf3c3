"""Storing verdicts, and claiming fetches. What the store cannot take waits for the next `flush`."""

import time
import uuid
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

type _Unsaved = tuple[Verdict, Evidence | None]


class VerdictWriter:
    def __init__(self, store: ThreadedStore, logs: LogWriter) -> None:
        self._store, self._logs = store, logs
        self._owner = uuid.uuid4().hex
        self.unsaved: FIFOCache[str, _Unsaved] = FIFOCache(_MAX_UNSAVED)

    async def claim(self, name: str) -> list[Verdict] | None:
        """Reserve the fetch of `name`, or return None if another process has. Raises StoreError.

        Returns its stored verdict, if any, since the last owner may just have finished.
        """

        def take(db: Db) -> list[Verdict] | None:
            if not verdicts.claim(db, name, self._owner, time.time()):
                return None
            return verdicts.named(db, [name])

        return await self._store.writer.run_with_deadline(take)

    async def save(self, verdict: Verdict, evidence: Evidence | None = None) -> None:
        """Store a verdict, and release the claim on its fetch."""
        evidence = evidence or self._unsaved_evidence(verdict.name)
        self.unsaved.pop(verdict.name, None)
        try:
            await self._store.writer.run_with_deadline(lambda db: self._save(db, verdict, evidence))
        except StoreError:
            self.unsaved[verdict.name] = verdict, evidence

    def save_later(self, verdict: Verdict) -> None:
        self.unsaved[verdict.name] = verdict, self._unsaved_evidence(verdict.name)

    def log_if_newly_uncertain(self, old: Verdict | None, new: Verdict, evidence: Evidence) -> None:
        """Put a site in the review log when the gate first rejects it. Hosts are not reviewed."""
        was_uncertain = old is not None and old.state is State.UNCERTAIN
        if new.state is State.UNCERTAIN and not was_uncertain and new.name == site_of(new.name):
            self._logs.add_review(new, evidence)

    async def flush(self, fetching: Collection[str]) -> None:
        """Store what is waiting, and renew the claims on the names that are being fetched."""
        unsaved, claimed = dict(self.unsaved), list(fetching)
        if not (unsaved or claimed):
            return

        def write(db: Db) -> None:
            for verdict, evidence in unsaved.values():
                self._save(db, verdict, evidence)
            if claimed:
                verdicts.renew(db, claimed, self._owner, time.time())

        with suppress(StoreError):
            await self._store.writer.run(write)
            for name, written in unsaved.items():
                if self.unsaved.get(name) is written:  # not replaced during the write
                    del self.unsaved[name]

    def close(self) -> None:
        """As `flush`, but blocking."""
        if self.unsaved:
            with suppress(StoreError), self._store.blocking.write() as db:
                for verdict, evidence in self.unsaved.values():
                    self._save(db, verdict, evidence)

    def _unsaved_evidence(self, name: str) -> Evidence | None:
        return self.unsaved[name][1] if name in self.unsaved else None

    def _save(self, db: Db, verdict: Verdict, evidence: Evidence | None) -> None:
        kept_stored = False
        if evidence and (verdict.failures or not verdict.has_page):
            # The store may hold a better verdict, if it was unreadable when this fetch began.
            stored = next(iter(verdicts.named(db, [verdict.name])), None)
            merged, is_new = after_fetch(stored, verdict)
            if not is_new:
                verdict, evidence, kept_stored = merged, None, True
        if verdict.seen or kept_stored:
            # Workers hold a verdict that is not due, so they would not read this one unprompted.
            changes.announce(db, [verdict.name])
        verdicts.save(db, verdict, evidence)
        verdicts.release(db, verdict.name, self._owner)
