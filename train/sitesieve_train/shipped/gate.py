"""The shipped model's gate, which weighs a mistake by the harm that it does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.gate import Forest
from sitesieve_model.scorer import Floats
from sitesieve_train.corpus import Example
from sitesieve_train.curves import Flags
from sitesieve_train.estimator import site_folds
from sitesieve_train.export import flatten
from sitesieve_train.shipped.sources import REAL_PAGES, SEED

# What a row's verdict is worth to the gate, against 1 for a real page.
_WORTH = {**dict.fromkeys(REAL_PAGES, 1.0), SEED: 0.1}
_ROUGH_WORTH = 0.03
# Real pages are seldom guessed restricted, so there the gate must learn from every source.
_BLOCK_WORTH = 0.3
# Restricted sites are far commoner among the short rows than on the web, which the cost offsets.
_FALSE_BLOCK_COST, _SHORT_FALSE_BLOCK_COST, _SHORT_ROW = 1.5, 2.2, 300
_MISS_COST = 3.0
_FOLDS = 5


def favour_restricted(
    weights: Floats, bias: Floats, restricted: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """Let a restricted score win when it is high, and lose when all scores are low.

    A wine shop is a shop too, and shopping has far more examples. But a page that resembles
    nothing should not fall to a restricted category because that has the fewest words against it.
    """
    return weights * (1 + restricted), np.where(restricted, 2 * bias + 0.65, bias)


@dataclass(frozen=True)
class HarmAwareGate:
    forest: Forest
    confidence: Floats
    """For each example, from a forest that did not see its site."""

    @classmethod
    def fit(cls, examples: Sequence[Example], guesses: Sequence[str], seen: Floats) -> Self:
        """`guesses` and `seen`, their `gate_input`, come from SVMs that did not see the site."""
        pairs = list(zip(examples, guesses, strict=True))
        good: Flags = np.array([_serves(*pair) for pair in pairs])
        worth = np.array([_worth(*pair) for pair in pairs])
        trends = _trends(seen.shape[1])
        columns = np.array(list(trends), np.int32)
        seen = seen[:, columns]

        def grow(rows: Any) -> Any:
            forest = RandomForestClassifier(
                n_estimators=120,
                min_samples_leaf=20,
                max_depth=10,
                max_features=0.4,
                max_samples=3_000,
                monotonic_cst=list(trends.values()),
                random_state=0,
            )
            return forest.fit(seen[rows], good[rows], sample_weight=worth[rows])

        confidence = np.empty(len(examples))
        for train, test in site_folds([example.site for example in examples], _FOLDS, 1):
            confidence[test] = grow(train).predict_proba(seen[test])[:, 1]
        forest = flatten(grow(slice(None)))
        return cls(replace(forest, feature=columns[forest.feature]), confidence)


def _serves(example: Example, guess: str) -> bool:
    """Whether a guess is right, or at least restricts a site that should be restricted."""
    labels = {example.category, example.also}
    return guess in labels or (guess in RESTRICTED and not labels.isdisjoint(RESTRICTED))


def _worth(example: Example, guess: str) -> float:
    worth = _WORTH.get(example.source, _ROUGH_WORTH)
    if guess in RESTRICTED:
        cost = _FALSE_BLOCK_COST if len(example.page.text) > _SHORT_ROW else _SHORT_FALSE_BLOCK_COST
        return max(worth, _BLOCK_WORTH) * (1 if _serves(example, guess) else cost)
    return worth * (_MISS_COST if example.category in RESTRICTED else 1)


def _trends(width: int) -> dict[int, int]:
    """The columns of `gate_input` that the forest reads, with 1 where more can only be better.

    Some 860 real pages are too few for a forest to find these among 80 columns by itself.
    """
    # Before the last five: each category's score, five leaders, four gaps, each category's flag.
    leader = (width - 14) // 2
    best, pooled, blocks, known, share = range(width - 5, width)
    rising = (leader, leader + 5, leader + 6, best, share)
    return dict.fromkeys(rising, 1) | dict.fromkeys((pooled, blocks, known), 0)
