"""Making a page load pay `hold` once, however many slow sites it needs, one after another.

A tunnel does not say which page it is for. So a request that comes just after one of its client's
waits has ended is taken to have been delayed by that wait, and gets what is left of `hold`.
Waits that run side by side do not add up, and so take nothing from each other.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cachetools import LRUCache

PAGE_GAP_SECONDS = 1.0
# No one page waits for more slow sites than this, or for this long beyond `hold`. Such an address
# has many people behind it, and one person's slow page must not cut short another's wait.
_MAX_WAITS = 48
_MAX_OVERRUN_SECONDS = 3


@dataclass(slots=True)
class _PageLoad:
    began: float
    waits: int = 0
    waiting: int = 0
    last_wait_ended: float = -math.inf
    delay: float = 0
    """The length of the longest chain of waits that had ended by then."""

    def delay_at(self, when: float) -> float:
        return self.delay if when <= self.last_wait_ended + PAGE_GAP_SECONDS else 0


class PageLoads:
    def __init__(self) -> None:
        self._by_client: LRUCache[str, _PageLoad] = LRUCache(20_000)

    def delay_so_far(self, client: str) -> float:
        """How long earlier waits may have held up a request that this client makes now."""
        page, now = self._by_client.get(client), time.monotonic()
        return page.delay_at(now) if page else 0

    @contextmanager
    def waiting(self, client: str, began: float, delay: float, hold: float) -> Iterator[float]:
        """Count a wait for a slow site. Yields the time at which its page has waited enough.

        `delay` is what `delay_so_far` said when the request came.
        """
        page = self._by_client.get(client)
        if page is None or not (page.waiting or page.delay_at(began)):
            page = self._by_client[client] = _PageLoad(began)
        page.waiting += 1
        page.waits += 1
        is_shared = page.waits > _MAX_WAITS or began > page.began + hold + _MAX_OVERRUN_SECONDS
        try:
            yield math.inf if is_shared else began + hold - delay
        finally:
            now = time.monotonic()
            page.waiting -= 1
            page.delay = max(page.delay_at(now), delay + now - began)
            page.last_wait_ended = now
