"""Making a page load pay `hold` once, however many slow sites it needs, one after another.

A tunnel does not say which page it is for. So a client's waits for slow sites count as one page's
for as long as each follows closely on the last.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cachetools import LRUCache

PAGE_GAP_SECONDS = 1.5
# No one page waits for more slow sites than this, or for this long beyond `hold`. Such an address
# has many people behind it, and one person's slow page must not cut short another's wait.
_MAX_WAITS = 48
_MAX_OVERRUN_SECONDS = 3


@dataclass(slots=True)
class _PageLoad:
    spent: float = 0
    """Seconds in which it was waiting, before `since`."""
    since: float = 0
    """When its present stretch of waiting began or, if there is none, when the last one ended."""
    waiting: int = 0
    waits: int = 0


class PageLoads:
    def __init__(self) -> None:
        self._by_client: LRUCache[str, _PageLoad] = LRUCache(20_000)

    @contextmanager
    def waiting(self, client: str, began: float, hold: float) -> Iterator[float]:
        """Count a wait for a slow site. Yields the time at which its page has waited enough."""
        page = self._by_client.get(client)
        if page is None or (not page.waiting and began > page.since + PAGE_GAP_SECONDS):
            page = self._by_client[client] = _PageLoad()
        if not page.waiting:
            page.since = max(began, page.since)
        page.waiting += 1
        page.waits += 1
        deadline = page.since + hold - page.spent
        is_shared = page.waits > _MAX_WAITS or time.monotonic() > deadline + _MAX_OVERRUN_SECONDS
        try:
            yield math.inf if is_shared else deadline
        finally:
            page.waiting -= 1
            if not page.waiting:
                now = time.monotonic()
                page.spent, page.since = page.spent + now - page.since, now
