"""All that the engine writes: verdicts, the review log, the access log and counts.

No fault here reaches a request. What cannot be written waits, within bounds, for the next try.
"""

import asyncio
import hmac
import logging
import time
import uuid
from collections import Counter, deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from cachetools import FIFOCache

from sitesieve.decision.records import Decision, Request
from sitesieve.home import Home
from sitesieve.logs import accesslog
from sitesieve.policy.paths import without_query
from sitesieve.policy.schema import Log
from sitesieve.store import changes, demand, verdicts
from sitesieve.store.database import Db, StoreError
from sitesieve.store.threaded import StoreLink
from sitesieve.verdict import HOUR, Evidence, State, Verdict, succeed
from sitesieve_model.hosts import site_of

_MOST_WAITING = 100_000
_MOST_LINES = 20_000
_MOST_UNSAVED = 2_000
_PATH_LENGTH = 500

type _Line = dict[str, object]
type _Unsaved = tuple[Verdict, Evidence | None]

log = logging.getLogger(__name__)


def visitor_id(secret: bytes, client: str) -> str:
    return hmac.digest(secret, f"visitor {client}".encode(), "sha256")[:8].hex()


class Journal:
    def __init__(self, home: Home, link: StoreLink, secret: bytes) -> None:
        self._owner = uuid.uuid4().hex
        self.log_fault: str | None = None
        self.actions: Counter[str] = Counter()
        self._home, self._link, self._secret = home, link, secret
        self._lines: list[_Line] = []
        self._reviews: deque[_Line] = deque(maxlen=_MOST_UNSAVED)
        self._tally = demand.Tally()
        self._unsaved: FIFOCache[str, _Unsaved] = FIFOCache(_MOST_UNSAVED)

    def note(self, request: Request, decision: Decision, keeping: Log) -> None:
        """Count and log one request or tunnel."""
        now, tally = time.time(), self._tally
        self.actions[decision.action] += 1
        hour = int(now) // HOUR * HOUR
        tally.traffic[hour, decision.action, decision.state or "", decision.category or ""] += 1
        if len(tally.requests) + len(tally.visitors) < _MOST_WAITING:
            tally.requests[decision.site] += 1
            if decision.facts and decision.facts.own_verdict:
                tally.requests[decision.host] += 1
            if decision.state is State.UNCERTAIN:
                tally.visitors.add((decision.site, visitor_id(self._secret, request.client)))
        if keeping.keep_days and len(self._lines) < _MOST_LINES:
            self._lines.append(_line(now, request, decision, keeping.anonymise))

    async def claim(self, name: str) -> list[Verdict] | None:
        """Take on a fetch; None if another is at it. Raises StoreError.

        Gives the site's verdicts as they now are, since the last owner may just have finished.
        """

        def take(db: Db) -> list[Verdict] | None:
            taken = verdicts.claim(db, name, self._owner, time.time())
            return list(verdicts.of_site(db, site_of(name)).values()) if taken else None

        return await self._link.write.promptly(take)

    async def save(self, verdict: Verdict, why: Evidence | None = None) -> None:
        """Store a verdict, and give up the claim on its fetch."""
        why = why or self._unsaved.get(verdict.name, (None, None))[1]
        self._unsaved.pop(verdict.name, None)
        try:
            await self._link.write.promptly(lambda db: self._store(db, verdict, why))
        except StoreError:
            self._unsaved[verdict.name] = verdict, why

    def save_later(self, verdict: Verdict) -> None:
        self._unsaved[verdict.name] = verdict, self._unsaved.get(verdict.name, (None, None))[1]

    def queue_for_review(self, verdict: Verdict, why: Evidence) -> None:
        entry: _Line = {
            "time": accesslog.timestamp(time.time()),
            "site": verdict.name,
            "guess": verdict.guess,
            "confidence": round(verdict.confidence, 4),
            "top": why.top,
            "evidence": why.terms,
            "title": why.title,
            "model": verdict.model_id,
        }
        self._reviews.append(entry)
        self._write(self._home.review_log, self._reviews)

    async def flush_log(self) -> None:
        self._write(self._home.review_log, self._reviews)
        lines, self._lines = self._lines, []
        if lines:
            file = accesslog.file_for(self._home.logs, time.time())
            await asyncio.to_thread(self._write, file, lines)
        self._lines = (lines + self._lines)[:_MOST_LINES]

    async def flush_store(self, fetching: Collection[str], awaited: Collection[str]) -> None:
        """Claims on what we are `fetching` are renewed. Counts wait for an `awaited` verdict."""
        tally, unsaved, names = self._tally, dict(self._unsaved), list(fetching)
        if not (tally.traffic or tally.requests or unsaved or names or self._link.write.fault):
            return
        self._tally = demand.Tally()
        for name in tally.requests.keys() & awaited:
            self._tally.requests[name] = tally.requests.pop(name)
        try:
            await self._link.write.patiently(
                lambda db: self._write_store(db, unsaved.values(), tally, names)
            )
        except StoreError:
            self._tally.requests += tally.requests
            self._tally.visitors |= tally.visitors
            self._tally.traffic += tally.traffic
            return
        for name, entry in unsaved.items():
            if self._unsaved.get(name) is entry:
                del self._unsaved[name]

    def close(self) -> None:
        """Write what is waiting, here and now."""
        self._write(accesslog.file_for(self._home.logs, time.time()), self._lines)
        with suppress(StoreError), self._link.store.write() as db:
            self._write_store(db, self._unsaved.values(), self._tally, [])
        self._tally = demand.Tally()

    def _write(self, file: Path, lines: list[_Line] | deque[_Line]) -> None:
        """Empties `lines` if they could be written."""
        if not lines:
            return
        try:
            accesslog.append(file, lines)
        except OSError as error:
            if self.log_fault is None:
                log.warning("cannot write a log; filtering goes on: %s", error)
            self.log_fault = str(error)
        else:
            self.log_fault = None
            lines.clear()

    def _write_store(
        self, db: Db, unsaved: Iterable[_Unsaved], tally: demand.Tally, fetching: list[str]
    ) -> None:
        for verdict, why in unsaved:
            self._store(db, verdict, why)
        demand.add(db, tally, time.time())
        if fetching:
            verdicts.renew(db, fetching, self._owner, time.time())

    def _store(self, db: Db, verdict: Verdict, why: Evidence | None) -> None:
        overruled = False
        if why and (verdict.failures or not verdict.has_page):
            # The store may not have been readable when this fetch began.
            stored = verdicts.of_site(db, site_of(verdict.name)).get(verdict.name)
            if stored and not (after := succeed(stored, verdict))[1]:
                verdict, why, overruled = after[0], None, True
        if verdict.seen or overruled:  # workers hold another that is not due, and would not ask
            changes.announce(db, [verdict.name])
        verdicts.save(db, verdict, why)
        verdicts.release(db, verdict.name, self._owner)


def _line(now: float, request: Request, decision: Decision, anonymise: bool) -> _Line:
    line: _Line = {
        "time": accesslog.timestamp(now),
        "client": accesslog.anonymous(request.client) if anonymise else request.client,
        "user": None if anonymise else request.user,
        "group": decision.group,
        "host": decision.host,
        "port": request.port,
        "path": request.target and without_query(request.target)[:_PATH_LENGTH],
        "action": decision.action,
        "site": decision.site,
        "state": decision.state,
        "category": decision.category,
        "reason": decision.reason,
    }
    if decision.would:
        line["would"] = decision.would
    if decision.facts and decision.facts.grant:
        line["granted"] = True
    return line
