"""An SVM that sees a page's terms and the sum of their vectors, folded into one linear table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from sitesieve_model.scorer import Floats, Indices
from sitesieve_model.terms import count_terms, split_terms
from sitesieve_train.corpus import Example
from sitesieve_train.estimator import default_svm
from sitesieve_train.features import PageVectorizer
from sitesieve_train.shipped.sources import SEED, costs

# The length of a term's vector, against 1 for the term itself.
_VECTOR_LENGTH = 0.14


def term_vectors(file: Path) -> dict[str, Floats]:
    """The vectors that embed.py wrote for words, as vectors for our terms.

    Where a script has no spaces, a word is several n-grams. They share its vector, and an n-gram
    of many words takes their mean, in which common words count for more.
    """
    with np.load(file) as saved:
        words, frequency, vectors = saved["words"].tolist(), saved["frequency"], saved["vectors"]
    index: dict[str, int] = {}
    cells = [
        (index.setdefault(term, len(index)), column, len(terms))
        for column, terms in enumerate(map(split_terms, words))
        for term in terms
    ]
    rows, columns, pieces = np.array(cells).T
    say = np.sqrt(frequency[columns]) / pieces
    shares = say / np.bincount(rows, say)[rows] / np.sqrt(pieces)
    mixed = csr_array((shares.astype(np.float32), (rows, columns))) @ vectors.astype(np.float32)
    return dict(zip(index, mixed, strict=True))


@dataclass(frozen=True)
class Design:
    """Examples as the SVM sees them."""

    vectorizer: PageVectorizer
    vectors: Floats
    """A row for each of the vectorizer's terms. It is zero for a term with no vector."""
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
        seeded = Counter(t for e in examples if e.source == SEED for t in count_terms(e.page))
        vectorizer = PageVectorizer(extra_terms=[*known, *seeded]).fit(pages)
        nothing = np.zeros_like(next(iter(known.values())))
        vectors = np.array([known.get(term, nothing) for term in vectorizer.terms_])
        categories = np.unique([example.category for example in examples])
        return cls(
            vectorizer,
            vectors * np.float32(_VECTOR_LENGTH),
            vectorizer.transform(pages),
            tuple(categories.tolist()),
            np.array([example.category for example in examples])[:, None] == categories,
            np.array([example.also for example in examples])[:, None] == categories,
            costs(examples),
        )

    def fit(self, rows: Indices) -> tuple[Floats, Floats]:
        """Weights as terms by categories, and biases, learnt from `rows`."""
        used = np.unique(self.matrix[rows].indices)
        terms = self.matrix[rows][:, used]
        both = hstack([terms, csr_array(terms @ self.vectors[used])], "csr", np.float64)
        planes, bias = [], []
        for truth, also in zip(self.truth[rows].T, self.also[rows].T, strict=True):
            # A page is no example against its second category.
            svm = default_svm().set_params(C=1, intercept_scaling=0.3, random_state=0)
            svm.fit(both, truth, sample_weight=self.costs[rows] * ~also)
            planes.append(svm.coef_[0])
            bias.append(svm.intercept_[0])
        own, shared = np.split(np.array(planes, np.float32).T, [len(used)])
        # The sum of vectors is linear in the terms, so each term takes its part of that score.
        weights = self.vectors @ shared
        weights[used] += own
        return weights, np.array(bias)

    def scores(self, train: Indices, test: Indices) -> Floats:
        weights, bias = self.fit(train)
        return np.asarray(self.matrix[test] @ weights + bias)
