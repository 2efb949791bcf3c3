import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from sitesieve_train.curves import measure_point
from sitesieve_train.estimator import GatedClassifier, default_gate, site_folds
from sitesieve_train.features import PageVectorizer
from sitesieve_train.part import PartClassifier
from support.corpora import made_up


def gated(**params):
    defaults = {"gate": default_gate().set_params(n_estimators=40), "random_state": 0}
    return GatedClassifier(**defaults | params)


@pytest.fixture(scope="module")
def data():
    X, y = make_classification(
        4000, 20, n_informative=6, n_classes=4, n_clusters_per_class=1, random_state=0
    )
    return X[:1500], y[:1500], X[1500:], y[1500:]


def figures(model, X, y):
    accepted = model.accepts(X)
    return accepted.mean(), (model.predict(X) == y)[accepted].mean()


@parametrize_with_checks([GatedClassifier(LinearSVC(), RandomForestClassifier(2), cv=2)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_in_a_cloned_pipeline():
    train, test = made_up(), made_up(seed=1)
    pipeline = clone(make_pipeline(PageVectorizer(), gated(cost=5, reject_label="?")))
    pipeline.fit(
        [e.page for e in train],
        [e.category for e in train],
        gatedclassifier__groups=[e.site for e in train],
    )
    labels = pipeline[-1].predict_or_reject(pipeline[0].transform([e.page for e in test]))
    given = [label == e.category for label, e in zip(labels, test, strict=True) if label != "?"]
    assert 0.6 < len(given) / len(test) < 0.8
    assert np.mean(given) > 0.97
    assert list(pipeline.predict(["food1 food2", "games3"])) == ["food", "games"]


@pytest.mark.parametrize("gate", [default_gate().set_params(n_estimators=40), PartClassifier()])
def test_a_higher_cost_buys_accuracy_with_coverage(data, gate):
    model = gated(gate=gate, cv=2).fit(*data[:2])
    (wide, loose), (narrow, strict) = (
        figures(model.set_params(cost=cost).refit_gate(), *data[2:]) for cost in (1, 8)
    )
    assert narrow < wide - 0.1
    assert strict > loose + 0.03


@pytest.mark.parametrize("gate", [default_gate().set_params(n_estimators=40), LogisticRegression()])
@pytest.mark.parametrize("target", [0.85, 0.9])
def test_the_target_holds_on_unseen_rows(data, gate, target):
    model = gated(gate=gate, target_accuracy=target).fit(*data[:2])
    coverage, accuracy = figures(model, *data[2:])
    assert model.score(*data[2:]) < target - 0.02
    assert target - 0.01 < accuracy
    assert coverage > 0.1


def test_the_curve_is_honest_under_a_cost(data):
    model = gated(cost=10).fit(*data[:2])
    promised = measure_point(model.confidence_ >= model.threshold_, model.right_)
    assert promised == pytest.approx(figures(model, *data[2:]), abs=0.04)


def test_an_unreachable_target_warns_and_rejects_all(data):
    with pytest.warns(UserWarning, match="cannot reach an accuracy of 0.9999"):
        model = gated(target_accuracy=0.9999).fit(*data[:2])
    assert not model.accepts(data[2]).any()


def test_an_in_sample_gate_misses_the_errors():
    examples = made_up(200)
    X = PageVectorizer().fit_transform([e.page for e in examples])
    in_sample, held_out = (
        gated(estimator=LinearSVC(C=100), cv=cv).fit(X, [e.category for e in examples])
        for cv in (None, 5)
    )
    assert in_sample.right_.all()
    assert held_out.right_.mean() < 0.85


def test_a_group_is_never_on_both_sides_of_a_fold():
    groups = np.arange(60) // 4
    folds = site_folds(groups, 5, seed=0)
    assert all(not set(groups[train]) & set(groups[test]) for train, test in folds)
    assert sorted(row for _, test in folds for row in test) == list(range(60))


def test_row_weights_reach_every_fold(data):
    X, y = data[:2]
    model = gated().fit(X, y, sample_weight=np.where(y == 0, 1e-6, 1))
    assert model.right_[y == 0].mean() < 0.1 < 0.5 < model.right_[y == 1].mean()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cost": 2, "target_accuracy": 0.9}, "cost and target_accuracy"),
        ({"cost": 0}, "cost must"),
        ({"cost": float("nan")}, "cost must"),
        ({"target_accuracy": 90}, "target_accuracy must"),
        ({"cv": 1}, "cv must"),
    ],
)
def test_bad_parameters_are_named(data, params, message):
    with pytest.raises(ValueError, match=message):
        gated(**params).fit(*data[:2])


def test_other_guesses_may_count_as_right(data):
    X, y = data[:2]
    acceptable = np.eye(4, dtype=bool)[y]
    acceptable[y == 0] = True
    model = gated(cv=2).fit(X, y, acceptable=acceptable)
    assert model.right_[y == 0].all()
    assert not model.right_[y == 1].all()
    with pytest.raises(ValueError, match="acceptable must be rows by classes"):
        gated().fit(X, y, acceptable=acceptable[:, :3])


def test_heavy_mistakes_make_the_gate_stricter(data):
    X, y = data[:2]
    heavy = np.where(np.eye(4, dtype=bool)[y], 1.0, 8.0)
    plain, strict = (gated(cv=2).fit(X, y, gate_weight=weight) for weight in (None, heavy))
    assert strict.accepts(data[2]).mean() < plain.accepts(data[2]).mean() - 0.1


def test_the_gate_can_read_more_than_scores(data):
    X, y = data[:2]
    model = gated(cv=2, features=lambda scores, truth: (scores.argmax(axis=1) == truth)[:, None])
    model.fit(X, y, gate_context=y)
    X, y = data[2:]
    assert list(model.accepts(X, y)) == list(model.predict(X) == y)
    with pytest.raises(ValueError, match="gate_context"):
        model.accepts(X)


def test_folds_from_a_splitter(data):
    model = gated(cv=StratifiedKFold(2), gate=LogisticRegression(), gate_cv=KFold(3))
    assert model.fit(*data[:2]).confidence_.shape == data[1].shape
    with pytest.raises(ValueError, match="each row exactly once"):
        gated(cv=ShuffleSplit(2)).fit(*data[:2])
