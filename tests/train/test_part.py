import numpy as np
import pytest

from sitesieve_train.part import Condition, PartClassifier


def noisy(size, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 4)).round(3)
    return X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 0.5, size) > 0


def test_one_cut_makes_one_rule_and_a_default():
    X = np.arange(30.0)[:, None]
    first, rest = PartClassifier().fit(X, X[:, 0] < 20).rules_
    assert first.conditions == (Condition(0, 19.0, above=False),)
    assert (list(first.counts), rest.conditions, list(rest.counts)) == ([0, 20], (), [10, 0])


def test_noise_alone_makes_no_rule():
    rng = np.random.default_rng(0)
    part = PartClassifier().fit(rng.random((500, 3)), rng.random(500) < 0.2)
    assert [rule.conditions for rule in part.rules_] == [()]


def test_rules_share_out_the_rows_and_generalise():
    part = PartClassifier().fit(*noisy(1000, 0))
    assert sum(rule.counts.sum() for rule in part.rules_) == 1000
    assert part.score(*noisy(1000, 1)) > 0.8


def test_a_weight_is_a_count_of_rows():
    X, y = noisy(300, 0)
    weights = np.where(y, 1, 3)
    weighted = PartClassifier().fit(X, y, weights)
    repeated = PartClassifier().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X))
    assert weighted.predict(X).sum() < PartClassifier().fit(X, y).predict(X).sum()


def test_one_class():
    assert list(PartClassifier().fit([[0], [1]], ["a", "a"]).predict([[5]])) == ["a"]
