"""Reviewers' labels and users' disputes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from sitesieve.store import changes
from sitesieve.store.database import Db, upsert
from sitesieve.store.tables import disputes, reviews

DISPUTES_PER_CLIENT_HOUR = 5
NOTE_LENGTH = 500


@dataclass(frozen=True)
class Review:
    name: str
    category: str | None
    """None when the site was dismissed."""
    guess: str | None
    spot_check: bool
    reviewer: str
    at: float


@dataclass(frozen=True)
class Dispute:
    name: str
    host: str
    client: str
    reason: str
    note: str
    at: float


def get(db: Db, name: str) -> Review | None:
    return by_name(db, [name]).get(name)


def by_name(db: Db, names: Collection[str]) -> dict[str, Review]:
    query = sa.select(reviews).where(reviews.c.name.in_(names))
    return {row.name: Review(**row._mapping) for row in db.execute(query)}


def with_labels(db: Db) -> list[Review]:
    """All but the dismissals, in order of name."""
    query = sa.select(reviews).where(reviews.c.category.is_not(None)).order_by(reviews.c.name)
    return [Review(**row._mapping) for row in db.execute(query)]


def put(db: Db, name: str, review: Review | None) -> None:
    if review:
        upsert(db, reviews, [asdict(review)])
    else:
        db.execute(sa.delete(reviews).where(reviews.c.name == name))


def labels(db: Db, since: int | None = None) -> dict[str, str | None]:
    """Every label, or the present label (perhaps none) of each name changed since a revision."""
    query = sa.select(reviews.c.name, reviews.c.category)
    if since is None:
        return dict(db.execute(query).all())
    changed = changes.names_since(since)
    gone: dict[str, str | None] = dict.fromkeys(db.scalars(changed))
    return gone | dict(db.execute(query.where(reviews.c.name.in_(changed))).all())


def dispute(db: Db, new: Dispute) -> bool:
    """Record a user's objection, unless that client has made too many of late."""
    recent = (disputes.c.client == new.client) & (disputes.c.at > new.at - 3600)
    if (db.scalar(sa.select(sa.func.count()).where(recent)) or 0) >= DISPUTES_PER_CLIENT_HOUR:
        return False
    db.execute(sa.insert(disputes), asdict(new))
    return True


def forget_disputes(db: Db, before: float) -> None:
    """A dispute says where a client went. One that is still open waits for its reviewer."""
    db.execute(
        sa.delete(disputes).where(disputes.c.settled_by.is_not(None), disputes.c.at < before)
    )


def open_disputes(db: Db, names: list[str]) -> list[Dispute]:
    columns = [disputes.c[name] for name in Dispute.__dataclass_fields__]
    query = sa.select(*columns).where(disputes.c.name.in_(names), disputes.c.settled_by.is_(None))
    return [Dispute(*row) for row in db.execute(query.order_by(disputes.c.id.desc()))]


def open_dispute_names(db: Db) -> list[tuple[int, str, str]]:
    """The id, name and host of every open dispute."""
    query = sa.select(*disputes.c["id", "name", "host"]).where(disputes.c.settled_by.is_(None))
    return [(row.id, row.name, row.host) for row in db.execute(query)]


def settle_disputes(db: Db, entry_by_dispute: Mapping[int, int]) -> None:
    """Close each dispute, noting the entry of the audit trail that answered it."""
    if entry_by_dispute:
        one = sa.update(disputes).where(disputes.c.id == sa.bindparam("dispute"))
        rows = [{"dispute": key, "entry": entry} for key, entry in entry_by_dispute.items()]
        db.execute(one.values(settled_by=sa.bindparam("entry")), rows)


def reopen_disputes(db: Db, entry_ids: Sequence[int]) -> None:
    """Those that these entries of the audit trail closed."""
    closed = sa.update(disputes).where(disputes.c.settled_by.in_(entry_ids))
    db.execute(closed.values(settled_by=None))
