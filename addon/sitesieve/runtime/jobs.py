"""What a live engine does between requests."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sitesieve.decision.engine import Engine
from sitesieve.lists import update
from sitesieve.logs import accesslog
from sitesieve.runtime.reload import Reloader
from sitesieve.runtime.status import Status
from sitesieve.store import demand, reviews
from sitesieve.store.database import StoreError
from sitesieve.verdict import DAY

REVIEW_LOG_BYTES = 50_000_000

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, engine: Engine, *, chores: bool = True, quiet: bool = False) -> None:
        """Of several processes, one does the `chores`: pruning, and downloading lists.

        A `quiet` one leaves it to others to report reloads.
        """
        assert engine.journal
        self._engine, self._journal = engine, engine.journal
        self.reloader = Reloader(engine, quiet)
        self._stopping = threading.Event()
        self._in_force: list[tuple[int, ...]] = []
        # Separate loops, so that a stuck store does not hold up a policy, nor the reverse.
        jobs: list[tuple[float, Callable[[], Awaitable[None]]]] = [
            (0.2, self.reloader.check),
            (0.25, lambda: engine.catch_up(patiently=True)),
            (0.5, self._watch_clock),
            (0.5, self._journal.flush_log),
            (0.5, lambda: self._journal.flush_store(engine.learner.fetching, engine.scout.flights)),
        ]
        if chores:
            jobs += [(60, self._prune), (60, self._refresh_lists)]
        self._tasks = [asyncio.create_task(_repeat(*job)) for job in jobs]

    def stop(self) -> None:
        """Write what is waiting. This blocks: it is for when the loop has no other work left."""
        self._stopping.set()
        for task in self._tasks:
            task.cancel()
        self._engine.scout.stop()
        self._journal.close()

    def status(self, connections: int) -> Status:
        engine = self._engine
        faults = {
            "settings": "; ".join(self.reloader.faults),
            "store": engine.link.read.fault or engine.link.write.fault,
            "log": self._journal.log_fault,
        }
        return Status(
            time=time.time(),
            model_id=engine.settings.model.id,
            requests=dict(self._journal.actions),
            fetches=dict(engine.scout.outcomes),
            fetching=len(engine.scout.flights),
            connections=connections,
            faults={part: fault for part, fault in faults.items() if fault},
        )

    async def _watch_clock(self) -> None:
        """A schedule's start or a grant's end changes decisions with no request to notice it."""
        rulebook, now = self._engine.settings.rulebook, time.time()
        in_force = [rulebook.in_force(group, now) for group in rulebook.groups]
        if self._engine.overrides.expire(now) or in_force != self._in_force:
            self._in_force = in_force
            self._engine.on_change(None)

    async def _prune(self) -> None:
        engine, now = self._engine, time.time()
        kept = engine.settings.policy.log
        await asyncio.to_thread(
            accesslog.expire, engine.home.logs, kept.keep_days, now, kept.max_megabytes
        )
        with suppress(OSError):
            if (file := engine.home.review_log).stat().st_size > REVIEW_LOG_BYTES:
                file.replace(file.with_name(f"{file.name}.1"))
        with suppress(StoreError):
            before = now - max(1, kept.keep_days) * DAY
            await engine.link.write.patiently(lambda db: reviews.forget_disputes(db, before))
            while await engine.link.write.patiently(lambda db: demand.prune(db, now)):
                await asyncio.sleep(0.2)

    async def _refresh_lists(self) -> None:
        settings, folder = self._engine.settings, self._engine.home.lists
        if not update.due(settings.policy.lists, folder):
            return
        reports = await asyncio.to_thread(
            update.update,
            settings.policy.lists,
            folder,
            only_due=True,
            stop=self._stopping,
            upstream=settings.inspector.upstream,
            network=settings.policy.network,
        )
        for report in reports:
            log.log(logging.WARNING if report.error else logging.INFO, "%s", report)


async def _repeat(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await job()
        except Exception:
            log.exception("a fault in upkeep")
        await asyncio.sleep(seconds)
