"""A classifier with a reject option: a second model learns when the first is wrong."""

import warnings
from collections.abc import Callable
from numbers import Integral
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

type Fold = tuple[Indices, Indices]
"""The training rows and the held-out rows."""

EVEN_ODDS = 0.5
_DEFAULT_FOLDS = 5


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
    cv : the folds that give the gate its scores, as a number or a scikit-learn splitter.
        None trains the gate in-sample.
    gate_cv : the folds on which the gate's own confidence is measured; by default those of `cv`.
        A gate with out-of-bag votes needs none.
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
        features: Callable[..., Floats] | None = gate_features,
        cost: float | None = None,
        target_accuracy: float | None = None,
        cv: Any = _DEFAULT_FOLDS,
        gate_cv: Any = None,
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
        self.gate_cv = gate_cv
        self.reject_label = reject_label
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        acceptable: Flags | None = None,
        gate_weight: Floats | None = None,
        gate_context: Any = None,
        **row_params: Any,
    ) -> Self:
        """Fit the estimator, then the gate on the estimator's held-out scores.

        groups : rows of one group, such as a site, are never split between folds.
        acceptable : rows by sorted classes, true where that guess counts as right for that row.
            By default only the row's class in `y` does.
        gate_weight : rows by sorted classes, the row's weight for the gate if that is the guess.
        gate_context : a value for each row, which `features` takes as its second argument.
        row_params : a value for each row, such as `sample_weight`. They go to the estimator.
        """
        self._check_parameters()
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, truth = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and at least two are needed")
        check_consistent_length(y, groups, gate_context, *row_params.values())
        shape = (len(y), len(self.classes_))
        for name, table in {"acceptable": acceptable, "gate_weight": gate_weight}.items():
            if table is not None and np.shape(table) != shape:
                raise ValueError(f"{name} must be rows by classes, {shape}, not {np.shape(table)}")
        self._seed = check_random_state(self.random_state).randint(2**31 - 1)
        # Numbers stand in for the groups, which may be long strings.
        self._groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        self._y = y
        self._gate_context = gate_context

        self._fit_estimator(X, y, row_params)
        guesses = self.scores_.argmax(axis=1)
        guessed = (np.arange(len(y)), guesses)
        self.right_ = guesses == truth if acceptable is None else np.asarray(acceptable)[guessed]
        self._gate_weight = None if gate_weight is None else np.asarray(gate_weight)[guessed]
        return self.refit_gate()

    def refit_gate(self) -> Self:
        """Fit only the gate again, after `set_params` of its own parameters. This is quick."""
        check_is_fitted(self, "scores_")
        self._check_parameters()
        features = self._gate_input(self.scores_, self._gate_context)
        gate = self._seeded_copy(self.gate, default_gate)
        out_of_bag = getattr(gate, "oob_score", False)
        if out_of_bag and (self.cost is not None or self._gate_weight is not None):
            # A heavy row is drawn into nearly every bag, which leaves no trees to judge it.
            gate.set_params(oob_score=False)
            out_of_bag = False

        def fit_on(rows: Indices) -> Any:
            weight = None if self._gate_weight is None else self._gate_weight[rows]
            return fit_gate(gate, features[rows], self.right_[rows], self.cost, self.n_jobs, weight)

        folds = [] if out_of_bag else self._folds(self.gate_cv or self.cv or _DEFAULT_FOLDS)
        row_sets = [np.arange(len(features)), *(train for train, _ in folds)]
        fits = map(fit_on, row_sets)
        self.gate_, *fold_gates = self.progress(fits, "Fitting the gate", len(row_sets))
        if out_of_bag:
            self.confidence_ = chance_right(self.gate_, self.gate_.oob_decision_function_)
        else:
            parts = [
                chance_right(fold_gate, fold_gate.predict_proba(features[test]))
                for fold_gate, (_, test) in zip(fold_gates, folds, strict=True)
            ]
            self.confidence_ = _in_row_order(parts, folds)
        self.curve_ = measure_curve(self.confidence_, self.right_)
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

    def score_samples(self, X: Any, gate_context: Any = None) -> Floats:
        """The gate's confidence in each guess. It needs `gate_context` if `fit` had one."""
        X = self._checked(X)
        if (gate_context is None) != (self._gate_context is None):
            raise ValueError("gate_context must be given both to fit and here, or to neither")
        features = self._gate_input(class_scores(self.estimator_, X), gate_context)
        return chance_right(self.gate_, self.gate_.predict_proba(features))

    def accepts(self, X: Any, gate_context: Any = None) -> Flags:
        """Whether the gate accepts each guess."""
        accepted: Flags = self.score_samples(X, gate_context) >= self.threshold_
        return accepted

    def predict_or_reject(self, X: Any, gate_context: Any = None) -> NDArray[np.object_]:
        """The accepted guesses, with `reject_label` in place of the others."""
        labels: NDArray[np.object_] = self.predict(X).astype(object)
        labels[~self.accepts(X, gate_context)] = self.reject_label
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
        for name, cv in {"cv": self.cv, "gate_cv": self.gate_cv}.items():
            if isinstance(cv, Integral) and int(cv) < 2:
                raise ValueError(f"{name} must be None or at least 2, not {cv}")

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False)

    def _fit_estimator(self, X: Any, y: Any, row_params: dict[str, Any]) -> None:
        """Set `estimator_` from all the rows, and `scores_` from the folds."""
        estimator = self._seeded_copy(self.estimator, default_svm)
        folds = [] if self.cv is None else self._folds(self.cv)
        jobs = [delayed(estimator.fit)(X, y, **row_params)]
        jobs += [
            delayed(fold_scores)(estimator, X, y, self.classes_, *fold, **row_params)
            for fold in folds
        ]
        done = Parallel(self.n_jobs, return_as="generator")(jobs)
        self.estimator_, *parts = self.progress(done, "Fitting the SVM", len(jobs))
        self.scores_ = _in_row_order(parts, folds) if folds else class_scores(self.estimator_, X)

    def _folds(self, cv: Any) -> list[Fold]:
        rows = np.arange(len(self._y))
        if isinstance(cv, Integral):
            return site_folds(rows if self._groups is None else self._groups, int(cv), self._seed)
        folds = list(cv.split(rows, self._y, self._groups))
        held_out = np.sort(np.concatenate([test for _, test in folds]))
        if not np.array_equal(held_out, rows):
            raise ValueError(f"{cv} must hold out each row exactly once")
        return folds

    def _seeded_copy(self, given: Any, default: Callable[[], Any]) -> Any:
        """A fresh copy of the estimator or the gate, which takes our seed unless it has its own."""
        part = default() if given is None else clone(given)
        for name, value in part.get_params().items():
            if "random_state" in name and value is None:
                part.set_params(**{name: self._seed})
        return part

    def _gate_input(self, scores: Floats, context: Any) -> Floats:
        if self.features is None:
            return scores
        if context is None:
            return self.features(scores)
        return self.features(scores, context)

    def _threshold(self) -> float:
        if self.target_accuracy is None:
            return EVEN_ODDS
        try:
            return point_for(self.curve_, self.target_accuracy).threshold
        except Unreachable as error:
            warnings.warn(f"{error}. Every guess will be rejected.", stacklevel=3)
            return np.inf


def site_folds(groups: Any, folds: int, seed: int) -> list[Fold]:
    """Folds that keep each group whole. There are fewer than `folds` if groups are few."""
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


def fit_gate(
    gate: Any,
    features: Floats,
    right: Flags,
    cost: float | None,
    n_jobs: int | None,
    weight: Floats | None = None,
) -> Any:
    """A copy of `gate`, fitted so that each wrong guess weighs as much as `cost` right ones."""
    gate = clone(gate)
    if cost is not None:
        costs = np.where(right, 1.0, cost)
        # Learners read weights as counts of rows, so the total is kept.
        costs /= costs.mean()
        weight = costs if weight is None else weight * costs
    fit_params = {} if weight is None else {"sample_weight": weight}
    if "n_jobs" not in gate.get_params():
        return gate.fit(features, right, **fit_params)
    gate.set_params(n_jobs=n_jobs).fit(features, right, **fit_params)
    # Predict in one thread: several add up the votes in no fixed order, and the last digits vary.
    return gate.set_params(n_jobs=None)


def chance_right(gate: Any, probabilities: Floats) -> Floats:
    # A gate that saw no errors, or nothing else, has only one column.
    chance: Floats = probabilities @ gate.classes_.astype(float)
    return chance


def _in_row_order(parts: list[Floats], folds: list[Fold]) -> Floats:
    """Each fold's results, put back in the order of the rows."""
    order = np.argsort(np.concatenate([test for _, test in folds]))
    gathered: Floats = np.concatenate(parts)[order]
    return gathered
