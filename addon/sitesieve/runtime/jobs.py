"""What a running filter does between requests."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sitesieve.lists import update
from sitesieve.logs import accesslog
from sitesieve.runtime.reload import Reloader
from sitesieve.runtime.status import WorkerStatus
from sitesieve.runtime.wiring import Components
from sitesieve.store import demand, reviews
from sitesieve.store.database import StoreError
from sitesieve.verdict import DAY

log = logging.getLogger(__name__)


class PeriodicJobs:
    def __init__(
        self, components: Components, *, maintenance: bool = True, quiet: bool = False
    ) -> None:
        """Start the jobs on the running event loop.

        Of several processes, one does the `maintenance`: pruning, and downloading lists.
        """
        self.reloader = Reloader(components, quiet=quiet)
        self._components, self._engine = components, components.engine
        self._stopping = threading.Event()
        self._schedules_in_force: list[tuple[int, ...]] = []
        # Each job has its own task, so that a stuck store does not hold up a new policy.
        jobs: list[tuple[float, Callable[[], Awaitable[None]]]] = [
            (0.2, self.reloader.check),
            (0.25, components.sync.poll),
            (0.5, self._watch_clock),
            (0.5, components.logs.flush),
            (0.5, self._flush_store),
        ]
        if maintenance:
            jobs += [(60, self._prune), (60, self._refresh_lists)]
        self._tasks = [asyncio.create_task(_repeat(*job)) for job in jobs]
        if components.classifier_client:
            self._tasks.append(asyncio.create_task(components.classifier_client.stay_connected()))

    def stop(self) -> None:
        """Write what is waiting. This blocks: it is for when the loop has no other work left."""
        self._stopping.set()
        for task in self._tasks:
            task.cancel()
        self._engine.scheduler.stop()
        self._components.logs.close()
        self._components.verdict_writer.close()
        self._components.recorder.close()

    def status(self, connections: int) -> WorkerStatus:
        components, scheduler = self._components, self._engine.scheduler
        faults = {
            "settings": "; ".join(self.reloader.faults),
            "store": components.store.reader.fault or components.store.writer.fault,
            "log": components.logs.fault,
        }
        return WorkerStatus(
            time=time.time(),
            model_id=self._engine.settings.model.id,
            requests=dict(components.recorder.requests_by_action),
            fetches=dict(scheduler.fetches_by_state),
            fetching=len(scheduler.jobs),
            connections=connections,
            faults={part: fault for part, fault in faults.items() if fault},
        )

    async def _flush_store(self) -> None:
        """Verdicts go first, since a site's counts are kept in its verdict's row."""
        components = self._components
        await components.verdict_writer.flush(components.verdict_loader.claimed)
        await components.recorder.flush(
            {*self._engine.scheduler.jobs, *components.verdict_writer.unsaved}
        )

    async def _watch_clock(self) -> None:
        """A schedule's start or a grant's end changes decisions with no request to notice it."""
        rulebook, now = self._engine.settings.rulebook, time.time()
        in_force = [rulebook.in_force(group, now) for group in rulebook.groups]
        if self._engine.overrides.expire(now) or in_force != self._schedules_in_force:
            self._schedules_in_force = in_force
            self._engine.notifier.notify()

    async def _prune(self) -> None:
        components, now = self._components, time.time()
        limits = self._engine.settings.policy.log
        await asyncio.to_thread(
            accesslog.expire, components.home.logs, limits.keep_days, now, limits.max_megabytes
        )
        components.logs.rotate_review_log()
        with suppress(StoreError):
            before = now - max(1, limits.keep_days) * DAY
            await components.store.writer.run(lambda db: reviews.forget_disputes(db, before))
            while await components.store.writer.run(lambda db: demand.prune(db, now)):
                await asyncio.sleep(0.2)

    async def _refresh_lists(self) -> None:
        settings, folder = self._engine.settings, self._components.home.lists
        if not update.due(settings.policy.lists, folder):
            return
        reports = await asyncio.to_thread(
            update.update,
            settings.policy.lists,
            folder,
            only_due=True,
            stop=self._stopping,
            upstream=settings.upstream,
            network=settings.policy.network,
        )
        for report in reports:
            log.log(logging.WARNING if report.error else logging.INFO, "%s", report)


async def _repeat(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await job()
        except Exception:
            log.exception("a fault in a periodic job")
        await asyncio.sleep(seconds)
