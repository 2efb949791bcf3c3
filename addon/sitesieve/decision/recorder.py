"""Counting and logging decisions. No fault here reaches a request."""

import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from sitesieve.decision.records import Decision, Request
from sitesieve.logs.accesslog import anonymous
from sitesieve.logs.record import MAX_PATH_LENGTH, AccessRecord, record_time
from sitesieve.logs.writer import LogWriter
from sitesieve.policy.paths import without_query
from sitesieve.policy.schema import Log
from sitesieve.store import demand
from sitesieve.store.database import StoreError
from sitesieve.store.demand import DemandCounts, visitor_id
from sitesieve.store.threaded import ThreadedStore
from sitesieve.verdict import HOUR, State

_MAX_WAITING_COUNTS = 100_000


class RequestRecorder:
    def __init__(self, store: ThreadedStore, logs: LogWriter, secret: bytes) -> None:
        self.requests_by_action: Counter[str] = Counter()
        self._store, self._logs, self._secret = store, logs, secret
        self._counts = DemandCounts()

    def record(self, request: Request, decision: Decision, options: Log) -> None:
        now, counts = int(time.time()), self._counts
        self.requests_by_action[decision.action] += 1
        hour = now // HOUR * HOUR
        counts.traffic[hour, decision.action, decision.state or "", decision.category or ""] += 1
        if len(counts.requests) + len(counts.visitors) < _MAX_WAITING_COUNTS:
            counts.requests[decision.site] += 1
            if decision.facts and decision.facts.own_verdict:
                counts.requests[decision.host] += 1
            if decision.state is State.UNCERTAIN:
                counts.visitors.add((decision.site, visitor_id(self._secret, request.client)))
        if options.keep_days:
            self._logs.add_access(_access_record(now, request, decision, options.anonymise))

    async def flush(self, loading: Collection[str]) -> None:
        """Add the counts to the store. Names still `loading` have no row yet, and wait."""
        counts = self._counts
        # After a fault even an empty write is made, since its success clears the fault.
        if not (counts.traffic or counts.requests or self._store.writer.fault):
            return
        self._counts = DemandCounts()
        for name in counts.requests.keys() & loading:
            self._counts.requests[name] = counts.requests.pop(name)
        try:
            await self._store.writer.run(lambda db: demand.add(db, counts, time.time()))
        except StoreError:
            self._counts.requests += counts.requests
            self._counts.visitors |= counts.visitors
            self._counts.traffic += counts.traffic

    def close(self) -> None:
        """As `flush`, but blocking."""
        counts, self._counts = self._counts, DemandCounts()
        with suppress(StoreError), self._store.blocking.write() as db:
            demand.add(db, counts, time.time())


def _access_record(now: int, request: Request, decision: Decision, anonymise: bool) -> AccessRecord:
    return AccessRecord(
        time=record_time(now),
        client=anonymous(request.client) if anonymise else request.client,
        user=None if anonymise else request.user,
        group=decision.group,
        host=decision.host,
        port=request.port,
        path=request.target and without_query(request.target)[:MAX_PATH_LENGTH],
        action=decision.action,
        site=decision.site,
        state=decision.state,
        category=decision.category,
        reason=decision.reason,
        would=decision.would,
        waited=round(decision.waited, 1),
        granted=bool(decision.facts and decision.facts.grant),
    )
