"""A classifier with a reject option: a second model learns when the first is wrong."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold
from sklearn.svm import LinearSVC
from sklearn.utils import Tags, check_consistent_length, check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from sitesieve_model.curve import Unreachable, point_for
from sitesieve_model.gate import gate_features
from sitesieve_model.scorer import Floats, Indices
from sitesieve_train.curves import Flags, measure_curve
from sitesieve_train.progress import Progress, silent

EVEN_ODDS = 0.5


def default_svm() -> LinearSVC:
    # This tolerance is liblinear's own. scikit-learn's takes far longer to the same accuracy.
    return LinearSVC(C=0.5, dual=True, tol=0.1)


def default_gate() -> RandomForestClassifier:
    # Leaves must hold several sites, or they are all pure and a cost changes no vote.
    return RandomForestClassifier(
        n_estimators=200, min_samples_leaf=20, max_depth=16, max_leaf_nodes=512, oob_score=True
    )


class GatedClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose guesses a gate accepts or rejects.

    Parameters
    ----------
    estimator : a classifier with `decision_function`; by default a one-versus-the-rest linear SVM.
    gate : a classifier with `predict_proba`; by default a random forest.
    features : turns the estimator's scores into the gate's input. None passes them as they are.
    cost : how many needless rejections a wrong label is worth while the gate learns.
    target_accuracy : the accuracy to hold accepted guesses to. It excludes `cost`.
    cv : the number of folds that give the gate its scores. None trains it in-sample.
    reject_label : what `predict_or_reject` gives in place of a rejected guess.
    progress : told of each long step.

    Attributes
    ----------
    estimator_, gate_, classes_ : as fitted on all the data.
    scores_, right_, confidence_ : for each training row while it was held out, the estimator's
        scores, whether the best was right, and the gate's confidence.
    curve_ : coverage and accuracy on those rows at each threshold.
    threshold_ : the least confidence that is accepted.
    """

    def __init__(
        self,
        estimator: Any = None,
        gate: Any = None,
        *,
        features: Callable[[Floats], Floats] | None = gate_features,
        cost: float | None = None,
        target_accuracy: float | None = None,
        cv: int | None = 5,
        reject_label: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        progress: Progress = silent,
    ) -> None:
        self.estimator = estimator
        self.gate = gate
        self.features = features
        self.cost = cost
        self.target_accuracy = target_accuracy
        self.cv = cv
        self.reject_label = reject_label
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any, groups: Any = None, **row_params: Any) -> Self:
        """Rows that share one of `groups`, such as a site, are never split between folds.

        `row_params`, such as `sample_weight`, hold a value for each row and go to the estimator.
        """
        self._check_parameters()
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, truth = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and at least two are needed")
        self._seed = check_random_state(self.random_state).randint(2**31 - 1)
        groups = np.arange(len(y)) if groups is None else groups
        check_consistent_length(y, groups, *row_params.values())
        self._folds = site_folds(groups, self.cv or 5, self._seed)
        estimator = self._own(self.estimator, default_svm)
        folds = self._folds if self.cv else []
        jobs = [delayed(estimator.fit)(X, y, **row_params)]
        jobs += [
            delayed(fold_scores)(estimator, X, y, self.classes_, *fold, **row_params)
            for fold in folds
        ]
        done = Parallel(self.n_jobs, return_as="generator")(jobs)
        self.estimator_, *parts = self.progress(done, "Fitting the SVM", len(jobs))
        self.scores_ = _gather(parts, folds) if folds else class_scores(self.estimator_, X)
        self.right_ = self.scores_.argmax(axis=1) == truth
        return self.refit_gate()

    def refit_gate(self) -> Self:
        """Fit only the gate again, after `set_params` of its own parameters. This is quick."""
        check_is_fitted(self, "scores_")
        self._check_parameters()
        seen, right = self._gate_input(self.scores_), self.right_
        gate = self._own(self.gate, default_gate)
        out_of_bag = getattr(gate, "oob_score", False)
        if out_of_bag and self.cost is not None:
            # A costly row is drawn into nearly every bag, which leaves no trees to judge it.
            gate, out_of_bag = gate.set_params(oob_score=False), False
        folds = [] if out_of_bag else self._folds
        everything = np.arange(len(right))
        trains = [everything, *(train for train, _ in folds)]
        fits = (fit_gate(gate, seen[rows], right[rows], self.cost, self.n_jobs) for rows in trains)
        self.gate_, *others = self.progress(fits, "Fitting the gate", len(trains))
        if out_of_bag:
            self.confidence_ = chance_right(self.gate_, self.gate_.oob_decision_function_)
        else:
            pairs = zip(others, folds, strict=True)
            parts = [chance_right(g, g.predict_proba(seen[test])) for g, (_, test) in pairs]
            self.confidence_ = _gather(parts, folds)
        self.curve_ = measure_curve(self.confidence_, right)
        self.threshold_ = self._threshold()
        return self

    def decision_function(self, X: Any) -> Any:
        """The estimator's scores."""
        X = self._checked(X)
        return self.estimator_.decision_function(X)

    def predict(self, X: Any) -> Any:
        """The estimator's guesses, whatever the gate thinks of them."""
        X = self._checked(X)
        return self.classes_[class_scores(self.estimator_, X).argmax(axis=1)]

    def score_samples(self, X: Any) -> Floats:
        """The gate's confidence in each guess."""
        X = self._checked(X)
        seen = self._gate_input(class_scores(self.estimator_, X))
        return chance_right(self.gate_, self.gate_.predict_proba(seen))

    def accepts(self, X: Any) -> Flags:
        """Whether the gate accepts each guess."""
        accepted: Flags = self.score_samples(X) >= self.threshold_
        return accepted

    def predict_or_reject(self, X: Any) -> NDArray[np.object_]:
        """The accepted guesses, with `reject_label` in place of the others."""
        labels: NDArray[np.object_] = self.predict(X).astype(object)
        labels[~self.accepts(X)] = self.reject_label
        return labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        estimator = default_svm() if self.estimator is None else self.estimator
        tags.input_tags.sparse = get_tags(estimator).input_tags.sparse
        return tags

    def _check_parameters(self) -> None:
        if self.cost is not None and self.target_accuracy is not None:
            raise ValueError("cost and target_accuracy each set the operating point: give one")
        if self.cost is not None and not 0 < self.cost < np.inf:
            raise ValueError(f"cost must be a positive number, not {self.cost}")
        if self.target_accuracy is not None and not 0 < self.target_accuracy <= 1:
            raise ValueError(f"target_accuracy must be in (0, 1], not {self.target_accuracy}")
        if self.cv is not None and self.cv < 2:
            raise ValueError(f"cv must be None or at least 2, not {self.cv}")

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False)

    def _own(self, given: Any, default: Callable[[], Any]) -> Any:
        """A fresh copy of a part, which takes our seed unless it has its own."""
        part = default() if given is None else clone(given)
        unseeded = (k for k, v in part.get_params().items() if "random_state" in k and v is None)
        return part.set_params(**dict.fromkeys(unseeded, self._seed))

    def _gate_input(self, scores: Floats) -> Floats:
        return scores if self.features is None else self.features(scores)

    def _threshold(self) -> float:
        if self.target_accuracy is None:
            return EVEN_ODDS
        try:
            return point_for(self.curve_, self.target_accuracy).threshold
        except Unreachable as error:
            warnings.warn(f"{error}. Every guess will be rejected.", stacklevel=3)
            return np.inf


def site_folds(groups: Any, folds: int, seed: int) -> list[tuple[Indices, Indices]]:
    """The training and the held-out rows of each fold, with fewer folds if groups are few."""
    names, numbers = np.unique(groups, return_inverse=True)
    if len(names) == 1:
        raise ValueError("all rows are in one group, so none can be held out")
    splitter = GroupKFold(min(folds, len(names)), shuffle=True, random_state=seed)
    return list(splitter.split(numbers, groups=numbers))


def class_scores(estimator: Any, X: Any) -> Floats:
    """A column for each class, even where there are only two."""
    scores: Floats = estimator.decision_function(X)
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


def fold_scores(
    estimator: Any, X: Any, y: Any, classes: Any, train: Indices, test: Indices, **row_params: Any
) -> Floats:
    """The scores for the `test` rows from a copy of `estimator` fitted on the `train` rows."""
    # A rare class may be missing from the fold's training rows. It then loses to all the others.
    present = np.isin(classes, y[train])
    if present.sum() == 1:
        return np.full((len(test), len(classes)), np.where(present, 1.0, -1.0))
    params = {name: np.asarray(values)[train] for name, values in row_params.items()}
    known = class_scores(clone(estimator).fit(X[train], y[train], **params), X[test])
    scores: Floats = np.repeat(known.min(axis=1, keepdims=True) - 1e-3, len(classes), axis=1)
    scores[:, present] = known
    return scores


def fit_gate(gate: Any, seen: Floats, right: Flags, cost: float | None, n_jobs: int | None) -> Any:
    """A copy of `gate`, fitted so that each wrong guess weighs as much as `cost` right ones."""
    gate = clone(gate)
    threads = {"n_jobs": n_jobs} if "n_jobs" in gate.get_params() else {}
    weights = np.where(right, 1.0, cost or 1.0)
    # Learners read weights as counts of rows, so the total is kept.
    costs = {} if cost is None else {"sample_weight": weights / weights.mean()}
    gate.set_params(**threads).fit(seen, right, **costs)
    # Threads would add up the votes in no fixed order, and the last digits would vary.
    return gate.set_params(**dict.fromkeys(threads))


def chance_right(gate: Any, probabilities: Floats) -> Floats:
    # A gate that saw no errors, or nothing else, has only one column.
    chance: Floats = probabilities @ gate.classes_.astype(float)
    return chance


def _gather(parts: list[Floats], folds: list[tuple[Indices, Indices]]) -> Floats:
    """Each fold's results, put back in the order of the rows."""
    order = np.argsort(np.concatenate([test for _, test in folds]))
    gathered: Floats = np.concatenate(parts)[order]
    return gathered
