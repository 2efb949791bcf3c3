"""Reviewers' labels and grants, held in memory and kept in step with the store."""

from dataclasses import dataclass

from sitesieve.store import changes, grants, reviews, verdicts
from sitesieve.store.database import Db
from sitesieve.store.grants import Grant
from sitesieve.verdict import Verdict
from sitesieve_model.hosts import parents


@dataclass(frozen=True)
class News:
    """What changed in the store after some revision; or, if `whole`, all there is."""

    revision: int
    whole: bool
    labels: dict[str, str | None]
    grants: list[Grant]
    verdicts: list[Verdict]
    model_id: str | None


def read_news(db: Db, since: int | None, now: float) -> News | None:
    revision = changes.revision(db)
    if revision == since:
        return None
    if since is not None and revision < since:  # an older copy of the store was restored
        since = None
    return News(
        revision=revision,
        whole=since is None,
        labels=reviews.labels(db, since),
        grants=grants.live(db, now),
        verdicts=[] if since is None else verdicts.changed_since(db, since),
        model_id=changes.setting(db, changes.MODEL),
    )


class Overrides:
    def __init__(self) -> None:
        self.revision: int | None = None
        self.model_id: str | None = None
        self._labels: dict[str, str | None] = {}
        self._grants: dict[str, list[Grant]] = {}
        self._unstored: list[Grant] = []

    def take(self, news: News) -> None:
        self.revision, self.model_id = news.revision, news.model_id
        if news.whole:
            self._labels.clear()
        self._labels.update(news.labels)
        self._index(news.grants + self._unstored)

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

    def label(self, host: str, site: str) -> str | None:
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
        return min(found, key=lambda grant: grant.past_warning, default=None)

    def _index(self, live: list[Grant]) -> None:
        self._grants = {}
        for grant in live:
            self._grants.setdefault(grant.site, []).append(grant)
