"""A random sample of the labels that the model was sure of, and the accuracy that it shows."""

import json
import math
from dataclasses import dataclass

import sqlalchemy as sa

from sitesieve.review.entries import entries
from sitesieve.store import changes
from sitesieve.store.database import Db, Store
from sitesieve.store.tables import reviews, verdicts
from sitesieve.verdict import State

SAMPLE_SIZE = 10
LATEST = 200
"""How many answers count, so that the figure follows a change of model or of network."""
_SAMPLE = "spot_check"
_Z = 1.96


@dataclass(frozen=True)
class Accuracy:
    right: int
    checked: int

    @property
    def share(self) -> float:
        return self.right / self.checked

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        n, p = self.checked, self.share
        middle = p + _Z**2 / (2 * n)
        margin = _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2))
        scale = 1 + _Z**2 / n
        return max(0.0, (middle - margin) / scale), min(1.0, (middle + margin) / scale)


def waiting(db: Db) -> list[str]:
    """The sites of the present sample that have no answer yet."""
    drawn = entries(db, json.loads(changes.setting(db, _SAMPLE) or "[]"))
    return [entry.name for entry in drawn if entry.state is State.LABELLED and not entry.review]


def draw(store: Store) -> list[str]:
    """The present sample, or a new one once it is finished.

    It is kept until then: a reviewer who could draw again would pass over the hard sites.
    """
    with store.read() as db:
        if names := waiting(db):
            return names
        names = sample(db)
    with store.write() as db:
        changes.set_setting(db, _SAMPLE, json.dumps(names))
    return names


def sample(db: Db) -> list[str]:
    """Sites that the model labelled and nobody has reviewed, each as likely as any other."""
    labelled = sa.select(verdicts.c.name).where(verdicts.c.state == State.LABELLED)
    unchecked = [
        verdicts.c.name == verdicts.c.site,
        ~sa.exists().where(reviews.c.name == verdicts.c.name),
    ]
    # SQLite's random() is any 64-bit integer, and PostgreSQL's is between 0 and 1.
    low, span = (-(2.0**63), 2.0**64) if db.dialect.name == "sqlite" else (0.0, 1.0)
    # Thinning by chance keeps the draw uniform, and spares reading a million rows to shuffle them.
    for share in (0.001, 0.03, 1):
        thinned = labelled.where(sa.func.random() <= low + span * share, *unchecked)
        names = list(db.scalars(thinned.order_by(sa.func.random()).limit(SAMPLE_SIZE)))
        if len(names) == SAMPLE_SIZE:
            break
    return names


def accuracy(db: Db) -> Accuracy | None:
    answers = sa.select(reviews.c.category == reviews.c.guess).where(
        reviews.c.spot_check, reviews.c.category.is_not(None)
    )
    marks = db.scalars(answers.order_by(reviews.c.at.desc()).limit(LATEST)).all()
    return Accuracy(sum(map(bool, marks)), len(marks)) if marks else None
