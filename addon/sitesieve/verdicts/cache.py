"""Verdicts in memory, by site."""

from collections.abc import Callable, Iterable, Mapping

from cachetools import LRUCache

from sitesieve.verdict import Verdict
from sitesieve_model.hosts import site_of

_NONE: Mapping[str, Verdict] = {}


class VerdictCache:
    def __init__(self, size: int, on_change: Callable[[str], None]) -> None:
        """`size` counts verdicts. `on_change` is given the site of each that is added."""
        self._sites: LRUCache[str, dict[str, Verdict]] = LRUCache(size, getsizeof=len)
        self._on_change = on_change

    def of_site(self, site: str) -> Mapping[str, Verdict]:
        """The verdicts of a site and of its hosts, by name."""
        try:  # half the work of get()
            return self._sites[site]
        except KeyError:
            return _NONE

    def get(self, name: str) -> Verdict | None:
        return self.of_site(site_of(name)).get(name)

    def put(self, verdict: Verdict) -> None:
        site = site_of(verdict.name)
        self._sites[site] = {**self.of_site(site), verdict.name: verdict}
        self._on_change(site)

    def merge(self, site: str, stored: Iterable[Verdict]) -> None:
        """Take what the store has for a site, except where memory has something later."""
        held = self.of_site(site)
        newer = {v.name: v for v in stored if v.name not in held or _is_later(v, held[v.name])}
        if newer:
            self._sites[site] = {**held, **newer}
            self._on_change(site)


def _is_later(one: Verdict, other: Verdict) -> bool:
    """A verdict that rests on a page always counts as later than one that does not."""

    def rank(verdict: Verdict) -> tuple[bool, float, int, bool]:
        return verdict.has_page, verdict.judged_at, verdict.failures, verdict.seen is not None

    return rank(one) > rank(other)
