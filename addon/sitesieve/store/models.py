"""The models that have been in use, as archives that every machine of a fleet can take."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from sitesieve.store import audit, changes
from sitesieve.store.database import Db, insert_for
from sitesieve.store.tables import models

SHIPPED = "shipped"
"""Stands for the model of whichever release is installed. It is never stored."""
STEPS_BACK = 4
_EARLIER = "earlier_models"


@dataclass(frozen=True)
class StoredModel:
    id: str
    added_at: float
    note: str


def stored(db: Db) -> list[StoredModel]:
    """Newest first."""
    query = sa.select(models.c.id, models.c.added_at, models.c.note)
    return [StoredModel(*row) for row in db.execute(query.order_by(models.c.added_at.desc()))]


def archive(db: Db, name: str) -> bytes | None:
    data: bytes | None = db.scalar(sa.select(models.c.archive).where(models.c.id == name))
    return data


def add(db: Db, name: str, note: str, data: bytes) -> None:
    """A model that is there already keeps its date and note. Its archive is renewed."""
    new = insert_for(db.dialect.name, models).values(
        id=name, added_at=time.time(), note=note, archive=data
    )
    renewed = {"archive": new.excluded.archive}
    db.execute(new.on_conflict_do_update(index_elements=[models.c.id], set_=renewed))


def remove(db: Db, names: Collection[str]) -> None:
    db.execute(sa.delete(models).where(models.c.id.in_(names)))


def in_use(db: Db) -> str:
    return changes.setting(db, changes.MODEL) or SHIPPED


def earlier(db: Db) -> list[str]:
    """The models that successive rollbacks would return to."""
    names: list[str] = json.loads(changes.setting(db, _EARLIER) or "[]")
    return names


def switch(db: Db, batch: int, actor: str, name: str, *, back: bool = False) -> None:
    """Put a model in use. `batch` is the revision that `changes.announce` gave this transaction."""
    before = in_use(db)
    history = earlier(db)[1:] if back else [before, *earlier(db)][:STEPS_BACK]
    changes.set_setting(db, changes.MODEL, "" if name == SHIPPED else name)
    changes.set_setting(db, _EARLIER, json.dumps(history))
    action = "rollback_model" if back else "use_model"
    audit.record(db, batch, actor, action, name, {"model": before}, {"model": name})
