"""The random forest that reads the SVM's scores and says how likely its guess is to be right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.scorer import Floats

_LEADERS = 5
# Turns SVM scores into something like chances.
_SHARPNESS = 5


def gate_features(scores: Floats) -> Floats:
    """What the gate sees of each row of scores.

    A tree tests one column at a time, so it cannot work out from the raw scores which is best or
    by how much. It is also given the best few in order, their gaps, and the winning category.
    """
    leaders = np.sort(scores, axis=1)[:, : -_LEADERS - 1 : -1]
    gaps = leaders[:, :1] - leaders[:, 1:]
    winner = scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])
    return np.concatenate([scores, leaders, gaps, winner], axis=1, dtype=np.float32)


def gate_input(scores: Floats, restricted: NDArray[np.bool_], terms: ArrayLike) -> Floats:
    """`gate_features`, then what tells a harmful mistake from a harmless one, and the page's size.

    `restricted` marks the columns of `scores`. `terms` has each page's numbers of known and of all
    distinct terms. A forest that was fitted on `gate_features` alone never looks at the rest.
    """
    odds = np.exp(_SHARPNESS * (scores - scores.max(axis=1, keepdims=True)))
    odds /= odds.sum(axis=1, keepdims=True)
    pooled = odds @ restricted
    blocks = restricted[scores.argmax(axis=1)]
    known, distinct = np.transpose(terms)
    best = np.where(blocks, pooled, odds.max(axis=1))
    more = np.array([best, pooled, blocks, known, known / np.maximum(distinct, 1)]).T
    return np.concatenate([gate_features(scores), more], axis=1, dtype=np.float32)


def after_vetoes(
    confidence: float, scores: Floats, categories: Sequence[str], vetoes: Mapping[str, float]
) -> float:
    """The confidence in one page's guess, halved if it restricts what may be news or advice.

    A report on betting, or a helpline, has a casino's words and scores as high. But a casino hardly
    ever scores as news or health too. Such pages are too few for the forest to learn that.
    """
    if vetoes and categories[int(scores.argmax())] in RESTRICTED:
        pairs = zip(categories, scores.tolist(), strict=True)
        if any(score > vetoes.get(category, np.inf) for category, score in pairs):
            return confidence / 2
    return confidence


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees in flat arrays. A leaf is both of its own children."""

    roots: NDArray[np.int32]
    feature: NDArray[np.int32]
    threshold: Floats
    children: NDArray[np.int32]
    """For node n, the left child at 2n and the right child at 2n + 1."""
    value: Floats
    depth: NDArray[np.int32]

    def confidence(self, features: Floats) -> float:
        """The trees' mean vote for one page. They are all walked at once, a level at a time."""
        nodes = self.roots
        for _ in range(self.depth.item()):
            right = features.take(self.feature.take(nodes)) > self.threshold.take(nodes)
            nodes = self.children.take(nodes + nodes + right)
        return float(self.value.take(nodes).mean(dtype=np.float64))
