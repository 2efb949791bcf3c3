"""An SVM that sees a page's terms, their likes and their vectors, folded into one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from sitesieve_model.scorer import Floats, Indices
from sitesieve_model.terms import count_terms
from sitesieve_train.corpus import Example
from sitesieve_train.estimator import default_svm
from sitesieve_train.features import PageVectorizer
from sitesieve_train.shipped.sources import REAL_PAGES, SEED, costs
from sitesieve_train.shipped.vectors import likeness

# The length of a term's vector, against 1 for the term itself.
_VECTOR_LENGTH = 0.1
# A term is familiar if it is in this many real pages or rows of English seed text.
_FAMILIAR = 3


@dataclass(frozen=True)
class Design:
    """Examples as the SVM sees them."""

    vectorizer: PageVectorizer
    vectors: Floats
    """A row for each of the vectorizer's terms. It is zero for a term with no vector."""
    likeness: csr_array
    matrix: csr_array
    """Examples by terms."""
    categories: tuple[str, ...]
    truth: NDArray[np.bool_]
    also: NDArray[np.bool_]
    """With `truth`, examples by categories."""
    costs: Floats

    @classmethod
    def of(cls, examples: Sequence[Example], known: dict[str, Floats]) -> Self:
        pages = [example.page for example in examples]
        # Seed text is there for its words, so those count even if they occur once.
        seeded = [term for e in examples if e.source == SEED for term in count_terms(e.page)]
        vectorizer = PageVectorizer(extra_terms=[*known, *seeded]).fit(pages)
        nothing = np.zeros_like(next(iter(known.values())))
        vectors = np.array([known.get(term, nothing) for term in vectorizer.terms_])
        matrix = vectorizer.transform(pages)
        english = [
            e.source in REAL_PAGES or (e.source == SEED and e.words.isascii()) for e in examples
        ]
        frequency = np.bincount(matrix[np.flatnonzero(english)].indices, minlength=len(vectors))
        familiar = (frequency >= _FAMILIAR) & [term.isascii() for term in vectorizer.terms_]
        categories = np.unique([example.category for example in examples])
        return cls(
            vectorizer,
            vectors * np.float32(_VECTOR_LENGTH),
            likeness(vectors, np.flatnonzero(familiar)),
            matrix,
            tuple(categories.tolist()),
            np.array([example.category for example in examples])[:, None] == categories,
            np.array([example.also for example in examples])[:, None] == categories,
            costs(examples),
        )

    def fit(self, rows: Indices) -> tuple[Floats, Floats]:
        """Weights as terms by categories, and biases, learnt from `rows`."""
        pages = self.matrix[rows]
        terms = pages + pages @ self.likeness
        used = np.unique(terms.indices)
        both = hstack([terms[:, used], csr_array(pages @ self.vectors)], "csr", np.float64)
        planes, bias = [], []
        for truth, also in zip(self.truth[rows].T, self.also[rows].T, strict=True):
            # A page is no example against its second category.
            svm = default_svm().set_params(C=1, intercept_scaling=0.3, random_state=0)
            svm.fit(both, truth, sample_weight=self.costs[rows] * ~also)
            planes.append(svm.coef_[0])
            bias.append(svm.intercept_[0])
        own = np.zeros((len(self.vectors), len(planes)), np.float32)
        own[used], shared = np.split(np.array(planes, np.float32).T, [len(used)])
        # All that the SVM saw is linear in the terms, so each term takes its part of the score.
        return own + self.likeness @ own + self.vectors @ shared, np.array(bias)

    def only(self, rows: Indices) -> Self:
        by_example = ("matrix", "truth", "also", "costs")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_example})

    def scores(self, train: Indices, test: Indices) -> Floats:
        weights, bias = self.fit(train)
        return np.asarray(self.matrix[test] @ weights + bias)
