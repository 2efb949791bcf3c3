"""The shipped model's SVM, which learns from word vectors and is served as a table of terms."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.base import BaseEstimator, ClassifierMixin

from sitesieve_model.categories import RESTRICTED
from sitesieve_train.estimator import class_scores, default_svm
from sitesieve_train.shipped.vectors import TermEmbedding

# A restricted category's score s becomes 2s + 0.65: higher if s is above -0.65, and lower if not.
_RESTRICTED_SCALE = 2
_RESTRICTED_SHIFT = 0.65


class EmbeddingSVM(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A one-versus-the-rest SVM on a page's terms, the terms similar to them, and their vectors.

    All three are linear in the page's terms, so the result is still one weight for each term and
    category, and serving needs no vectors.

    With `favour_restricted`, a restricted category wins when its score is high and loses when all
    scores are low. A wine shop is a shop too, and shopping has far more examples. But a page that
    resembles nothing should not get a restricted category just because few words speak against it.
    """

    def __init__(self, embedding: TermEmbedding, *, favour_restricted: bool = True) -> None:
        self.embedding = embedding
        self.favour_restricted = favour_restricted

    def fit(self, X: csr_array, y: Any, sample_weight: Any, also: Any) -> Self:
        """`also` is each row's second category, or an empty string."""
        y, also = np.asarray(y), np.asarray(also)
        self.classes_ = np.unique(y)
        vectors, similarity = self.embedding.vectors, self.embedding.similarity
        with_similar = X + X @ similarity
        used_terms = np.unique(with_similar.indices)
        features = hstack([with_similar[:, used_terms], csr_array(X @ vectors)], "csr", np.float64)

        coefficients, intercepts = [], []
        for category in self.classes_:
            svm = default_svm().set_params(C=1, intercept_scaling=0.3, random_state=0)
            # A page is no example against its second category.
            svm.fit(features, y == category, sample_weight=sample_weight * (also != category))
            coefficients.append(svm.coef_[0])
            intercepts.append(svm.intercept_[0])

        by_feature = np.array(coefficients, np.float32).T
        term_weights = np.zeros((len(vectors), len(self.classes_)), np.float32)
        term_weights[used_terms] = by_feature[: len(used_terms)]
        vector_weights = by_feature[len(used_terms) :]
        weights = term_weights + similarity @ term_weights + vectors @ vector_weights
        bias = np.array(intercepts)
        if self.favour_restricted:
            restricted = np.isin(self.classes_, list(RESTRICTED))
            weights = weights * np.where(restricted, _RESTRICTED_SCALE, 1)
            bias = np.where(restricted, _RESTRICTED_SCALE * bias + _RESTRICTED_SHIFT, bias)
        self.coef_, self.intercept_ = weights.T, bias
        return self

    def decision_function(self, X: csr_array) -> Any:
        return X @ self.coef_.T + self.intercept_

    def predict(self, X: csr_array) -> Any:
        return self.classes_[class_scores(self, X).argmax(axis=1)]
