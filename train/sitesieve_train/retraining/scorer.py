"""Moving a linear SVM towards new labels, and as little as possible otherwise.

The change to the weights minimises the SVM's own loss on the new pages, plus an estimate of how
far it would move the scores of the pages that the model was trained on. Those pages are gone, so
they are estimated from the scorer: an idf says how common a term was, and a weight says where.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from sitesieve_model.scorer import Floats, Indices, Scorer
from sitesieve_model.vocabulary import UNKNOWN, Vocabulary
from sitesieve_train.export import quantise

type Terms = Mapping[str, float]

# A term's freedom to change is its idf to this power: common terms carry style, not topic.
RARITY = 2
# How far the score of a category's typical page may move, beside that of a reviewed page.
_SLACK = 0.02
_LEAST_PAGES = 2
_STEPS = 40


@dataclass(frozen=True, eq=False)
class Prior:
    """A scorer, and an estimate of the corpus that it was trained on."""

    scorer: Scorer
    usual_idf: float
    typical: Floats
    """Terms by pages: the corpus's mean page, and each category's."""
    gram: Floats
    """How far a step along one typical page moves the score of another."""

    @classmethod
    def of(cls, scorer: Scorer) -> Self:
        idf = scorer.idf.astype(np.float32)
        usual = float(np.median(scorer.idf))
        mean = (np.exp(-idf) * idf)[:, None]
        by_category = np.maximum(_weights(scorer), 0) * mean
        typical = normalize(np.hstack([mean, by_category]), axis=0)
        gram = typical.T @ (typical * _freedom(idf, usual))
        return cls(scorer, usual, typical, gram)

    def narrowed(self, pages: Iterable[Terms]) -> Self:
        """A much smaller table, which learns from these pages and scores them as the whole does."""
        old = self.scorer
        found = old.terms.rows({term for page in pages for term in page})
        rows = sorted({0, *found.tolist()} - {UNKNOWN})
        terms = Vocabulary.of(old.terms[row] for row in rows)
        scorer = Scorer(terms, old.idf[rows], old.weights[rows], old.scale[rows], old.bias)
        return replace(self, scorer=scorer, typical=self.typical[rows])

    def adapted(self, pages: Sequence[Terms], labels: Indices, C: float) -> Scorer:
        """`labels` are columns of the weights. Terms that are new to the model are added to it."""
        base = self.scorer
        page_counts = Counter(term for page in pages for term in page)
        common = sorted(term for term, count in page_counts.items() if count >= _LEAST_PAGES)
        new = list(compress(common, base.terms.rows(common) == UNKNOWN))
        idf = np.pad(base.idf.astype(np.float32), (0, len(new)), constant_values=self.usual_idf)
        new_rows = ((0, len(new)), (0, 0))
        weights = np.pad(_weights(base), new_rows)
        typical = np.pad(self.typical, new_rows)
        start = quantise([*base.terms, *new], idf, weights, base.bias)
        matrix = _matrix(start, pages)
        freedom = _freedom(idf, self.usual_idf)

        gram = self.gram + np.eye(len(self.gram)) * _SLACK * self.gram.diagonal().mean()
        overlap = matrix @ (freedom * typical)
        # How much of each typical page to take from a page, so that typical scores stay put.
        offset = np.linalg.solve(gram, overlap.T).astype(np.float32)
        signs = np.where(labels[:, None] == np.arange(len(base.bias)), 1, -1).astype(np.float32)
        shortfall = 1 - signs * (matrix @ weights + base.bias)
        scaled = matrix.multiply(np.sqrt(freedom.T)).tocsr()
        dual = _solve(scaled, overlap, offset, signs, shortfall, C)
        weights += freedom * (matrix.T @ dual - typical @ (offset @ dual))
        return quantise(start.terms, idf, weights, base.bias)


def _weights(scorer: Scorer) -> Floats:
    return scorer.weights * scorer.scale[:, None].astype(np.float32)


def _freedom(idf: Floats, usual: float) -> Floats:
    column: Floats = np.minimum(1, idf[:, None] / usual) ** RARITY
    return column


def _matrix(scorer: Scorer, pages: Sequence[Terms]) -> csr_array:
    columns, values = zip(*map(scorer.vector, pages), strict=True)
    parts = (np.concatenate(values), np.concatenate(columns), np.cumsum([0, *map(len, columns)]))
    return csr_array(parts, shape=(len(pages), len(scorer.terms)), dtype=np.float32)


def _solve(
    pages: csr_array, overlap: Floats, offset: Floats, signs: Floats, shortfall: Floats, C: float
) -> Floats:
    """The dual coefficients of the squared hinge loss, as pages by categories."""
    pages = pages[:, np.unique(pages.indices)]
    # So that C means the same for any model, and for pages of any length.
    size = float(pages.data @ pages.data) / len(signs) or 1.0

    def objective(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        alpha = flat.reshape(signs.shape)
        dual = (alpha * signs / size).astype(np.float32)
        gain = signs * (pages @ (pages.T @ dual) - overlap @ (offset @ dual)) + alpha / (2 * C)
        return float(np.sum(alpha * (gain / 2 - shortfall))), (gain - shortfall).ravel()

    options = {"maxiter": _STEPS, "ftol": 1e-4}
    start = np.zeros(signs.size)
    solved = minimize(objective, start, jac=True, bounds=Bounds(0), options=options)
    dual: Floats = (solved.x.reshape(signs.shape) * signs / size).astype(np.float32)
    return dual
