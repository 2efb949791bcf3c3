"""The linear SVM, as a table: for each term, its idf and its weight in each category."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Indices = NDArray[np.intp]


def look_up(index: Mapping[str, int], counts: Mapping[str, float]) -> tuple[Indices, Floats]:
    """The rows of the terms that `index` knows, and those terms' counts."""
    rows = np.fromiter(map(index.get, counts, repeat(-1)), np.intp, len(counts))
    known = rows >= 0
    return rows[known], np.fromiter(counts.values(), np.float32, len(counts))[known]


def weigh(counts: Floats, idf: Floats) -> Floats:
    """One page's sublinear TF-IDF values, at unit length."""
    values = (1 + np.log(counts)) * idf
    unit: Floats = values / (np.sqrt(values @ values) or 1)
    return unit


@dataclass(frozen=True, eq=False)
class Scorer:
    terms: Sequence[str]
    idf: Floats
    weights: NDArray[np.int8]
    """Terms by categories, in units of the term's `scale`: a quarter of the size of floats."""
    scale: Floats
    bias: Floats
    index: Mapping[str, int] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        index = dict(zip(self.terms, range(len(self.idf)), strict=True))
        object.__setattr__(self, "index", index)

    def vector(self, counts: Mapping[str, float]) -> tuple[Indices, Floats]:
        """A page as the rows of its known terms and their values."""
        rows, known = look_up(self.index, counts)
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
