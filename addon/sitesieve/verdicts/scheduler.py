"""Which verdicts to load, within each client's share, and how long a request waits for one."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from cachetools import TTLCache

from sitesieve.settings.current import CurrentSettings
from sitesieve.verdict import MINUTE, Evidence, State, Verdict
from sitesieve.verdicts.cache import VerdictCache
from sitesieve.verdicts.loader import Busy
from sitesieve.verdicts.writer import VerdictWriter

type LoadVerdict = Callable[[str, Callable[[], None]], Awaitable[State | None]]
"""`VerdictLoader.load`, in this process or in a classifier's."""

MAX_JOBS = 4_000
MAX_BACKGROUND_JOBS = MAX_JOBS // 4
BACKGROUND_PER_CLIENT = 8

log = logging.getLogger(__name__)


@dataclass
class _Job:
    """The loading of one name's verdict, which any number of requests may wait for."""

    started: float = field(default_factory=time.monotonic)
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    failure: type[Exception] | None = None
    task: asyncio.Task[None] = field(init=False)


class FetchScheduler:
    def __init__(
        self,
        current: CurrentSettings,
        cache: VerdictCache,
        load: LoadVerdict,
        writer: VerdictWriter | None,
    ) -> None:
        self.jobs: dict[str, _Job] = {}
        self.fetches_by_state: Counter[str] = Counter()
        self._current, self._cache, self._load, self._writer = current, cache, load, writer
        self._limits: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()
        self._failed_lately: TTLCache[str, bool] = TTLCache(10_000, MINUTE)

    async def wait_for(self, name: str, client: str, hold: float) -> None:
        """Return when the name has a verdict, or `hold` seconds into its fetch. Raises Busy."""
        if name not in self.jobs:
            await self._start_for_client(name, client, hold)
        if job := self.jobs.get(name):
            with suppress(TimeoutError):
                async with asyncio.timeout(job.started + hold - time.monotonic()):
                    await job.answered.wait()
            if job.failure:
                raise job.failure(f"could not classify {name}")

    def refresh(self, name: str, client: str) -> None:
        """Load a verdict in the background, if it is missing or due."""
        settings = self._current.settings
        if verdict := self._cache.get(name):
            self._store_if_regated(verdict, settings.gated(verdict))
            if not verdict.due(time.time(), settings.model.id):
                return
        if name in self.jobs or name in self._failed_lately:
            return
        if len(self.jobs) < MAX_BACKGROUND_JOBS:
            self._start(name, self._limit((client, "background"), BACKGROUND_PER_CLIENT))

    async def join(self) -> None:
        """Wait for every job."""
        while self.jobs:
            await asyncio.wait([job.task for job in self.jobs.values()])

    def stop(self) -> None:
        for job in self.jobs.values():
            job.task.cancel()

    async def _start_for_client(self, name: str, client: str, hold: float) -> None:
        limit = self._limit(client, self._current.settings.policy.network.fetches_per_client)
        try:
            async with asyncio.timeout(hold):
                await limit.acquire()
        except TimeoutError:
            raise Busy from None
        if name in self.jobs or self._cache.get(name):  # another request got there first
            limit.release()
        elif len(self.jobs) >= MAX_JOBS:
            limit.release()
            raise Busy
        else:
            job = self._start(name, nullcontext())
            job.task.add_done_callback(lambda _: limit.release())

    def _store_if_regated(self, held: Verdict, gated: Verdict) -> None:
        """A new `accuracy` moves a site into or out of the review queue at its next visit."""
        if gated is not held and self._writer:
            self._cache.put(gated)
            self._writer.save_later(gated)
            self._writer.log_if_newly_uncertain(held, gated, Evidence())

    def _limit(self, key: object, size: int) -> asyncio.Semaphore:
        return self._limits.setdefault((key, size), asyncio.Semaphore(size))

    def _start(self, name: str, limit: AbstractAsyncContextManager[object]) -> _Job:
        job = self.jobs[name] = _Job()
        job.task = asyncio.create_task(self._run(name, limit, job))
        job.task.add_done_callback(lambda _: self._finish(name))
        return job

    async def _run(self, name: str, limit: AbstractAsyncContextManager[object], job: _Job) -> None:
        try:
            async with limit:
                if state := await self._load(name, job.answered.set):
                    self.fetches_by_state[state] += 1
        except Busy:
            job.failure = Busy
        except Exception:
            job.failure = RuntimeError
            self._failed_lately[name] = True
            log.exception("classifying %s failed", name)

    def _finish(self, name: str) -> None:
        self.jobs.pop(name).answered.set()
