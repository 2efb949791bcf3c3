"""Reviewers' labels and grants, held in memory."""

from sitesieve.store.grants import Grant
from sitesieve.store.reviews import Label
from sitesieve.store.updates import StoreChanges
from sitesieve_model.hosts import parents


class Overrides:
    def __init__(self) -> None:
        self._labels: dict[str, Label | None] = {}
        self._grants: dict[str, list[Grant]] = {}
        self._unstored: list[Grant] = []

    def apply(self, changes: StoreChanges) -> None:
        if changes.complete:
            self._labels.clear()
        self._labels.update(changes.labels)
        self._index(changes.grants + self._unstored)

    def keep_unstored(self, grant: Grant) -> None:
        """Honour a grant that the store could not take."""
        self._unstored.append(grant)
        self._grants.setdefault(grant.site, []).append(grant)

    def expire(self, now: float) -> bool:
        """Drop the grants that have run out, and say whether there were any."""
        held = [grant for group in self._grants.values() for grant in group]
        if all(grant.until > now for grant in held):
            return False
        self._unstored = [grant for grant in self._unstored if grant.until > now]
        self._index([grant for grant in held if grant.until > now])
        return True

    def label(self, host: str, site: str) -> Label | None:
        return self._labels.get(host) or self._labels.get(site)

    def grant(
        self, host: str, client: str, user: str | None, group: str, now: float
    ) -> Grant | None:
        if not self._grants:
            return None
        found = [
            grant
            for name in parents(host)
            for grant in self._grants.get(name, ())
            if grant.covers(client, user, group, now)
        ]
        return min(
            found, key=lambda grant: (grant.past_warning, not grant.lifts_malware), default=None
        )

    def _index(self, live: list[Grant]) -> None:
        self._grants = {}
        for grant in live:
            self._grants.setdefault(grant.site, []).append(grant)
