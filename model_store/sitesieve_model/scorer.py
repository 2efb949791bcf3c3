"""The linear SVM, as a table: for each term, its idf and its weight in each category."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sitesieve_model.vocabulary import UNKNOWN, Vocabulary

type Floats = NDArray[np.floating]
type Indices = NDArray[np.intp]


def weigh(counts: Floats, idf: Floats) -> Floats:
    """One page's sublinear TF-IDF values, at unit length."""
    values = (1 + np.log(counts)) * idf
    unit: Floats = values / (np.sqrt(values @ values) or 1)
    return unit


@dataclass(frozen=True, eq=False)
class Scorer:
    terms: Vocabulary
    idf: Floats
    weights: NDArray[np.int8]
    """Terms by categories, in units of the term's `scale`: a quarter of the size of floats."""
    scale: Floats
    bias: Floats

    def look_up(self, counts: Mapping[str, float]) -> tuple[Indices, Floats]:
        """The rows of the terms that are known, and those terms' counts."""
        rows = self.terms.rows(counts)
        known = rows != UNKNOWN
        return rows[known], np.fromiter(counts.values(), np.float32, len(counts))[known]

    def vector(self, counts: Mapping[str, float]) -> tuple[Indices, Floats]:
        """A page as the rows of its known terms and their values."""
        rows, known = self.look_up(counts)
        return rows, weigh(known, self.idf[rows])

    def scores(self, rows: Indices, values: Floats) -> Floats:
        """The SVM's score for each category."""
        weights = self.weights.take(rows, axis=0).astype(np.float32)
        scores: Floats = (values * self.scale[rows]) @ weights + self.bias
        return scores

    def top_terms(self, rows: Indices, values: Floats, category: int, most: int) -> list[str]:
        """The terms that add most to one category's score, best first."""
        shares = values * self.scale[rows] * self.weights[rows, category]
        best = np.argsort(-shares)[:most]
        return [self.terms[row] for row in rows[best[shares[best] > 0]].tolist()]
