"""The trail of what people decided."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from sitesieve.store.database import Db
from sitesieve.store.tables import audit

type Snapshot = Mapping[str, Any] | None


@dataclass(frozen=True)
class Entry:
    id: int
    batch: int
    at: float
    actor: str
    action: str
    name: str
    before: Snapshot
    after: Snapshot
    undone: bool


def record(
    db: Db, batch: int, actor: str, action: str, name: str, before: Snapshot, after: Snapshot
) -> int:
    """`batch` is the revision that `changes.announce` gave this transaction."""
    row = {"batch": batch, "at": time.time(), "actor": actor, "action": action, "name": name}
    row |= {"before": before, "after": after, "undone": False}
    number: int = db.execute(sa.insert(audit).returning(audit.c.id), row).scalar_one()
    return number


def entries(db: Db, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Entry]:
    """Newest first."""
    query = sa.select(audit).where(*conditions).order_by(audit.c.id.desc()).limit(limit)
    return [Entry(**row._mapping) for row in db.execute(query)]
