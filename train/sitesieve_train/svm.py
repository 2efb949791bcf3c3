"""The linear SVM, plain or sharpened, and the choice between the two for a corpus."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from sitesieve_model.scorer import Floats
from sitesieve_train.curves import margin
from sitesieve_train.estimator import class_scores, default_svm, fold_scores, site_folds
from sitesieve_train.features import inverse_frequency
from sitesieve_train.progress import Progress, silent

# Enough rows to tell the two apart, and few enough to cost little on a large corpus.
_TRIAL_ROWS = 16_000
_LEAST_TRIAL_ROWS = 500


class SharpenedSVM(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A one-versus-the-rest SVM on TF-IDF rows, for short texts with noisy labels.

    Each term is weighed by how much it tells of the category, in place of its idf. A share of
    naive Bayes is added to the hyperplanes. The result is one weight for each term and category.
    """

    def __init__(self, C: float = 0.25, bayes: float = 0.04, random_state: Any = None) -> None:
        self.C = C
        self.bayes = bayes
        self.random_state = random_state

    def fit(self, X: csr_array, y: Any) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        members = csr_array((np.ones(len(y), np.float32), (y, np.arange(len(y)))))
        counts = (members @ X.sign()).toarray().T
        prior = np.bincount(y) / len(y)
        pages = counts.sum(axis=1)

        def lift(smoothing: float) -> Any:
            """How many times likelier each term makes each category."""
            return (counts / prior + smoothing) / (pages[:, None] + smoothing)

        divergence = np.maximum(0, (lift(2) * np.log(lift(2))) @ prior)
        self.term_factor_ = (divergence / inverse_frequency(pages, len(y))).astype(np.float32)
        svm = default_svm().set_params(C=self.C, random_state=self.random_state)
        weights, self.intercept_ = hyperplanes(svm.fit(self._reweigh(X), y))
        bayes = np.log(lift(0.5))
        self.coef_ = (weights + self.bayes * (bayes - bayes.mean(axis=1, keepdims=True))).T
        return self

    def decision_function(self, X: csr_array) -> Any:
        return self._reweigh(X) @ self.coef_.T + self.intercept_

    def predict(self, X: csr_array) -> Any:
        return self.classes_[class_scores(self, X).argmax(axis=1)]

    def _reweigh(self, X: csr_array) -> Any:
        values = X.data * self.term_factor_[X.indices]
        return normalize(csr_array((values, X.indices, X.indptr), shape=X.shape), copy=False)


def hyperplanes(svm: Any) -> tuple[Floats, Floats]:
    """A fitted SVM's weights as terms by categories, and its biases."""
    weights, bias = svm.coef_.T, svm.intercept_
    if len(bias) == 1:  # two categories share one hyperplane
        return np.hstack([-weights, weights]), np.hstack([-bias, bias])
    return weights, bias


def choose_svm(
    X: csr_array, y: Any, sites: Any, seed: int, progress: Progress = silent
) -> LinearSVC | SharpenedSVM:
    """The SVM that is more accurate on held-out sites, averaged over every level of coverage.

    Sharpening helps a corpus of one kind, and harms one whose sources differ in style.
    """
    plain = default_svm().set_params(random_state=seed)
    if len(y) < _LEAST_TRIAL_ROWS:
        return plain
    rows = np.random.default_rng(seed).permutation(len(y))[:_TRIAL_ROWS]
    X, y = X[rows], np.asarray(y)[rows]
    classes = np.unique(y)
    folds = site_folds(np.asarray(sites)[rows], 3, seed)
    truth = np.concatenate([y[test] for _, test in folds])

    def mean_accuracy(svm: Any) -> float:
        scores = np.vstack([fold_scores(svm, X, y, classes, *fold) for fold in folds])
        right = classes[scores.argmax(axis=1)] == truth
        surest_first = right[np.argsort(-margin(scores))]
        accuracy_by_coverage = np.cumsum(surest_first) / np.arange(1, len(right) + 1)
        return float(np.mean(accuracy_by_coverage))

    candidates = [plain, SharpenedSVM(random_state=seed)]
    return max(progress(candidates, "Choosing the SVM", len(candidates)), key=mean_accuracy)
