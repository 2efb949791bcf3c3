"""What the SVM and the gate see, through the same code that serves live traffic."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.errors import InputError, did_you_mean
from sitesieve_model.gate import feature_names, gate_input
from sitesieve_model.page import Page
from sitesieve_model.scorer import Floats, Indices, weigh
from sitesieve_model.terms import count_terms
from sitesieve_train.progress import Progress, silent

# Below this many pages, even a term that is seen once is worth keeping.
_SMALL_CORPUS = 2_000


def inverse_frequency(pages_with_term: Any, pages: int) -> Floats:
    return np.asarray(np.log((1 + pages) / (1 + pages_with_term)) + 1, np.float32)


class PageVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns pages, or plain strings, into rows of sublinear TF-IDF values.

    With `binary`, a term is 1 where it occurs, as in the paper. The vocabulary is the `max_terms`
    terms that occur in most pages, and any `extra_terms`.
    """

    def __init__(
        self,
        *,
        binary: bool = False,
        max_terms: int = 300_000,
        extra_terms: Sequence[str] = (),
        progress: Progress = silent,
    ) -> None:
        self.binary = binary
        self.max_terms = max_terms
        self.extra_terms = extra_terms
        self.progress = progress

    def fit(self, pages: Sequence[Page | str], y: Any = None) -> Self:
        pages_with: Counter[str] = Counter()
        for counts in self._counts(pages, "Collecting terms"):
            pages_with.update(counts.keys())
        least = 1 if len(pages) < _SMALL_CORPUS else 2
        common = (term for term, n in pages_with.most_common(self.max_terms) if n >= least)
        self.terms_ = sorted({*common, *self.extra_terms})
        if not self.terms_:
            raise InputError("the corpus has no words to learn from")
        self.index_ = {term: column for column, term in enumerate(self.terms_)}
        frequency = np.array([pages_with[term] for term in self.terms_])
        self.idf_ = inverse_frequency(frequency, len(pages))
        return self

    def transform(self, pages: Sequence[Page | str]) -> csr_array:
        check_is_fitted(self)
        columns, values = [], []
        for counts in self._counts(pages, "Weighing terms"):
            known, n = _look_up(self.index_, counts)
            columns.append(known.astype(np.int32))
            values.append(np.ones_like(n) if self.binary else weigh(n, self.idf_[known]))
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        parts = (np.concatenate(values), np.concatenate(columns), starts)
        matrix = csr_array(parts, shape=(len(pages), len(self.terms_)))
        matrix.sort_indices()
        return matrix

    def _counts(self, pages: Sequence[Page | str], label: str) -> Iterable[dict[str, float]]:
        for page in self.progress(pages, label, len(pages)):
            yield count_terms(Page(text=page) if isinstance(page, str) else page)


class NamedGateFeatures:
    """Some columns of `gate_input`, chosen by name, as the `features` of a `GatedClassifier`."""

    def __init__(self, categories: Sequence[str], names: Iterable[str]) -> None:
        available = feature_names(categories)
        self.names = tuple(names)
        for name in self.names:
            if name not in available:
                hint = did_you_mean(name, available)
                raise ValueError(f'no gate feature is named "{name}"{hint}')
        self.columns: Indices = np.array([available.index(name) for name in self.names])
        self._restricted = np.array([category in RESTRICTED for category in categories])

    def __call__(self, scores: Floats, term_counts: Indices) -> Floats:
        return gate_input(scores, self._restricted, term_counts)[:, self.columns]


def term_counts(pages: Sequence[Page], matrix: csr_array) -> Indices:
    """For each page, the number of distinct terms in its row of `matrix`, and in the page."""
    known = np.diff(matrix.indptr)
    return np.column_stack([known, [len(count_terms(page)) for page in pages]])


def _look_up(index: Mapping[str, int], counts: Mapping[str, float]) -> tuple[Indices, Floats]:
    """The rows of the terms that `index` knows, and those terms' counts."""
    rows = np.fromiter(map(index.get, counts, repeat(-1)), np.intp, len(counts))
    known = rows >= 0
    return rows[known], np.fromiter(counts.values(), np.float32, len(counts))[known]
