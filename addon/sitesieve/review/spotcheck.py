"""A random sample of the labels that the model was sure of, and the accuracy that it shows."""

import json
import math
from dataclasses import dataclass

import sqlalchemy as sa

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


def _unchecked() -> sa.Select[str]:
    return sa.select(verdicts.c.name).where(
        verdicts.c.state == State.LABELLED,
        verdicts.c.name == verdicts.c.site,
        ~sa.exists().where(reviews.c.name == verdicts.c.name),
    )


def waiting(db: Db) -> list[str]:
    """The sites of the present sample that have no answer yet."""
    sample: list[str] = json.loads(changes.setting(db, _SAMPLE) or "[]")
    still = set(db.scalars(_unchecked().where(verdicts.c.name.in_(sample))))
    return [name for name in sample if name in still]


def draw(store: Store) -> list[str]:
    """The present sample, or a new one once it is finished.

    It is kept until then: a reviewer who could draw again would pass over the hard sites.
    """
    with store.read() as db:
        if sample := waiting(db):
            return sample
        sample = list(db.scalars(_unchecked().order_by(sa.func.random()).limit(SAMPLE_SIZE)))
    with store.write() as db:
        changes.set_setting(db, _SAMPLE, json.dumps(sample))
    return sample


def accuracy(db: Db) -> Accuracy | None:
    answers = sa.select(reviews.c.category == reviews.c.guess).where(
        reviews.c.spot_check, reviews.c.category.is_not(None)
    )
    marks = db.scalars(answers.order_by(reviews.c.at.desc()).limit(LATEST)).all()
    return Accuracy(sum(map(bool, marks)), len(marks)) if marks else None
