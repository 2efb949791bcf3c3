"""Reviewers' labels and users' disputes."""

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


def find(db: Db, *conditions: sa.ColumnElement[bool]) -> list[Review]:
    query = sa.select(reviews).where(*conditions).order_by(reviews.c.name)
    return [Review(**row._mapping) for row in db.execute(query)]


def get(db: Db, name: str) -> Review | None:
    return next(iter(find(db, reviews.c.name == name)), None)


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
