"""Visiting many sites at once, until each category has its pages or runs out of sites."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass

from sitesieve.crawl.ledger import Ledger
from sitesieve.crawl.seeds import Seeds
from sitesieve.crawl.visit import CrawlResult, Dropped, PageCollector


@dataclass(frozen=True)
class CrawlProgress:
    visited: int
    """In this run."""
    left: int
    """An estimate, from each category's yield so far."""
    results: Counter[CrawlResult]
    """Of every site in the ledger."""


class Crawler:
    def __init__(self, seeds: Seeds, ledger: Ledger, per_category: int, retry: bool) -> None:
        again = (None, CrawlResult.UNREACHABLE) if retry else (None,)
        self._waiting = {
            category: deque(host for host in hosts if ledger.results.get(host) in again)
            for category, hosts in seeds.hosts.items()
        }
        self._round_robin = deque(self._waiting)
        self._ledger, self._per_category = ledger, per_category
        self._pages_before = ledger.pages.copy()
        self._visited: Counter[str] = Counter()

    async def run(
        self, collector: PageCollector, concurrency: int, tick: Callable[[], None]
    ) -> None:
        """`tick` is called at the start and then about once a second."""
        workers = {asyncio.create_task(self._work(collector)) for _ in range(concurrency)}
        while workers:
            tick()
            done, workers = await asyncio.wait(workers, timeout=1)
            for worker in done:
                worker.result()

    def status(self) -> CrawlProgress:
        left = 0
        for category, hosts in self._waiting.items():
            gained = self._ledger.pages[category] - self._pages_before[category]
            visits_per_page = (self._visited[category] + 1) / (gained + 1)
            left += min(len(hosts), round(self._room(category) * visits_per_page))
        return CrawlProgress(self._visited.total(), left, Counter(self._ledger.results.values()))

    async def _work(self, collector: PageCollector) -> None:
        while self._round_robin:
            # Categories take turns, so that a crawl that is stopped early is still balanced.
            category = self._round_robin.popleft()
            if not (self._waiting[category] and self._room(category)):
                continue
            self._round_robin.append(category)
            host = self._waiting[category].popleft()
            found = await collector.visit(host)
            if isinstance(found, Dropped):
                self._ledger.drop(host, category, found.result, found.reason)
            elif self._room(category):
                self._ledger.keep(host, category, found)
            self._visited[category] += 1

    def _room(self, category: str) -> int:
        return max(0, self._per_category - self._ledger.pages[category])
