"""PART: a decision list in which each rule is the largest leaf of a partial C4.5 tree.

E. Frank and I. H. Witten, "Generating accurate rule sets without global optimization", 1998.
This version takes numeric features with no missing values.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sitesieve_model.scorer import Floats, Indices
from sitesieve_train.curves import Flags

# Keeps the recursion within Python's limit.
_MAX_DEPTH = 400


@dataclass(frozen=True, slots=True)
class Condition:
    feature: int
    threshold: float
    above: bool

    def holds(self, X: Floats) -> Flags:
        return np.asarray((X[:, self.feature] > self.threshold) == self.above)


@dataclass(frozen=True, slots=True)
class Rule:
    conditions: tuple[Condition, ...]
    counts: Floats
    """The weight of each class among the training rows that the rule took."""

    def covers(self, X: Floats) -> Flags:
        covered = np.ones(len(X), bool)
        for condition in self.conditions:
            covered &= condition.holds(X)
        return covered


class PartClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`confidence` is C4.5's pruning confidence, and `min_leaf` the least weight in a branch."""

    def __init__(self, confidence: float = 0.25, min_leaf: float = 2) -> None:
        self.confidence = confidence
        self.min_leaf = min_leaf

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        weights = np.zeros((len(self.classes_), len(y)))
        weights[y, np.arange(len(y))] = 1 if sample_weight is None else sample_weight
        # Row numbers in the order of each feature: sorted once, and only filtered afterwards.
        order = _keep(np.argsort(X.T, axis=1, kind="stable"), weights.any(axis=0))
        self.rules_: list[Rule] = []
        while order.size:
            self.rules_.append(rule := self._best_leaf(X, weights, order, 0))
            order = _keep(order, ~rule.covers(X))
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        chances = np.zeros((len(X), len(self.classes_)))
        for rule in reversed(self.rules_):
            chances[rule.covers(X)] = rule.counts / rule.counts.sum()
        return chances

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _best_leaf(self, X: Floats, weights: Floats, order: Indices, depth: int) -> Rule:
        """The largest leaf of the partial tree on these rows; with no conditions if it is one."""
        leaf = Rule((), weights[:, order[0]].sum(axis=1))
        below = _best_split(X, weights, order, self.min_leaf) if depth < _MAX_DEPTH else None
        if below is None:
            return leaf
        branches = [(c, _keep(order, c.holds(X))) for c in (below, replace(below, above=True))]
        branches.sort(key=lambda branch: _entropy(weights[:, branch[1][0]].sum(axis=1)))
        found = []
        for condition, rows in branches:
            rule = self._best_leaf(X, weights, rows, depth + 1)
            found.append(Rule((condition, *rule.conditions), rule.counts))
            if rule.conditions:
                break  # A subtree that survives pruning ends the search: the tree stays partial.
        else:
            if self._errors(leaf) <= sum(map(self._errors, found)) + 0.1:
                return leaf
        return max(found, key=lambda rule: rule.counts.sum())

    def _errors(self, leaf: Rule) -> float:
        """C4.5's pessimistic count of a leaf's errors."""
        total = float(leaf.counts.sum())
        return _upper_bound(total, total - float(leaf.counts.max()), self.confidence)


def _upper_bound(total: float, errors: float, confidence: float) -> float:
    if errors < 1:
        exact = total * (1 - float(confidence ** (1 / total)))
        return exact + errors * (_upper_bound(total, 1, confidence) - exact)
    if errors + 0.5 >= total:
        return total
    z = NormalDist().inv_cdf(1 - confidence)
    rate = (errors + 0.5) / total
    spread = z * float(np.sqrt(rate * (1 - rate) / total + z**2 / (4 * total**2)))
    return total * (rate + z**2 / (2 * total) + spread) / (1 + z**2 / total)


def _best_split(X: Floats, weights: Floats, order: Indices, min_leaf: float) -> Condition | None:
    """C4.5's choice: the best gain ratio among the features whose gain is at least average."""
    counts = weights[:, order[0]].sum(axis=1)
    total = counts.sum()
    if np.count_nonzero(counts) < 2 or total < 2 * min_leaf:
        return None
    values = np.take_along_axis(X.T, order, axis=1)
    left = weights.take(order[:, :-1], axis=1).cumsum(axis=2)  # class, feature, cut
    sizes = left.sum(axis=0)
    least = max(min_leaf, min(25, 0.1 * total / len(counts))) - 1e-6
    allowed = (np.diff(values) > 1e-5) & (sizes >= least) & (total - sizes >= least)
    after = np.where(allowed, _bits(left) + _bits(counts[:, None, None] - left), np.inf)
    # Of cuts that are equal but for rounding, the first is taken.
    cuts = (after <= after.min(axis=1, keepdims=True) + 1e-6 * total).argmax(axis=1)
    # Trying many cuts finds some gain by chance, which is charged for.
    gain = (_bits(counts) - after.min(axis=1) - np.log2(allowed.sum(axis=1).clip(1))) / total
    useful = np.flatnonzero(gain > 1e-6)
    if not useful.size:
        return None
    useful = useful[gain[useful] >= gain[useful].mean() - 1e-3]
    size = sizes[useful, cuts[useful]]
    feature = int(useful[np.argmax(gain[useful] / _bits(np.stack([size, total - size])))])
    # As in C4.5, the threshold is the largest training value that is not past the gap's middle.
    middle = values[feature, cuts[feature] : cuts[feature] + 2].mean()
    column = X[:, feature]
    return Condition(feature, float(column[column <= middle].max()), above=False)


def _bits(counts: Any) -> Any:
    """Entropy times total weight, over the first axis."""

    def term(n: Any) -> Any:
        return n * np.log2(np.maximum(n, 1e-12))

    return term(counts.sum(axis=0)) - term(counts).sum(axis=0)


def _entropy(counts: Floats) -> float:
    return float(_bits(counts) / counts.sum())


def _keep(order: Indices, wanted: Flags) -> Indices:
    return order[wanted[order]].reshape(len(order), -1)
