"""A random sample of the labels that the model was sure of, and the accuracy that it shows."""

import json
import math
from dataclasses import dataclass

from sitesieve.store import changes, sampling
from sitesieve.store.database import Db, Store
from sitesieve.store.entries import entries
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
        names = sampling.sample(db, SAMPLE_SIZE)
    with store.write() as db:
        changes.set_setting(db, _SAMPLE, json.dumps(names))
    return names


def accuracy(db: Db) -> Accuracy | None:
    answers = sampling.latest_answers(db, LATEST)
    return Accuracy(sum(answers), len(answers)) if answers else None
