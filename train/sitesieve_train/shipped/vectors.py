"""Word vectors: one for each term, and the well-learnt terms that each other term is similar to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from scipy.sparse import csr_array

from sitesieve_model.errors import InputError
from sitesieve_model.scorer import Floats, Indices
from sitesieve_model.terms import split_terms

# The length of a term's vector as the SVM sees it, against 1 for the term itself.
_VECTOR_LENGTH = 0.1
_NEIGHBOURS = 3
# A neighbour's weight rises from 0 at this cosine to `_MOST_SIMILARITY` at a cosine of 1.
_UNRELATED_COSINE = 0.4
_MOST_SIMILARITY = 0.5
_BATCH = 2_000


@dataclass(frozen=True, eq=False)
class TermEmbedding:
    vectors: Floats
    """A row for each term. It is zero for a term with no vector."""
    similarity: csr_array
    """Terms by terms: how much a row's term also counts as a column's.

    Through it, "Gewehr" takes on what was learnt of "rifle".
    """

    @classmethod
    def of(cls, terms: Sequence[str], known: Mapping[str, Floats], anchors: Indices) -> Self:
        """`anchors` are the positions in `terms` of those that the corpus teaches well."""
        zero = np.zeros_like(next(iter(known.values())))
        vectors = np.array([known.get(term, zero) for term in terms])
        return cls(vectors * np.float32(_VECTOR_LENGTH), _similarity(vectors, anchors))

    def __sklearn_clone__(self) -> Self:
        # It never changes, and a copy for each fold would take hundreds of megabytes.
        return self


def read_term_vectors(file: Path) -> dict[str, Floats]:
    """The vectors that embed.py wrote for words, as vectors for our terms.

    Where a script has no spaces, a word is several n-grams. They share its vector, and an n-gram
    of many words takes their mean, in which common words count for more.
    """
    try:
        with np.load(file) as saved:
            words = saved["words"].tolist()
            frequency, vectors = saved["frequency"], saved["vectors"]
    except (OSError, EOFError, ValueError, TypeError, KeyError, BadZipFile):
        raise InputError(
            f"{file}: not a file of word vectors; make one with train/embed.py"
        ) from None
    term_rows: dict[str, int] = {}
    cells = []
    for word_column, word in enumerate(words):
        terms = split_terms(word)
        for term in terms:
            term_row = term_rows.setdefault(term, len(term_rows))
            cells.append((term_row, word_column, len(terms)))
    rows, columns, terms_in_word = np.array(cells).T
    weights = np.sqrt(frequency[columns]) / terms_in_word
    term_totals = np.bincount(rows, weights)
    shares = weights / term_totals[rows] / np.sqrt(terms_in_word)
    terms_by_words = csr_array((shares.astype(np.float32), (rows, columns)))
    return dict(zip(term_rows, terms_by_words @ vectors.astype(np.float32), strict=True))


def _similarity(vectors: Floats, anchors: Indices) -> csr_array:
    """Link each term that is no anchor to its nearest anchors."""
    lengths = np.linalg.norm(vectors, axis=1)
    anchors = anchors[lengths[anchors] > 0]
    shape = (len(vectors), len(vectors))
    if not len(anchors):
        return csr_array(shape, dtype=np.float32)
    others = np.setdiff1d(np.flatnonzero(lengths), anchors)
    anchor_directions = (vectors[anchors] / lengths[anchors, None]).T
    cells = []
    for rows in np.array_split(others, 1 + len(others) // _BATCH):
        cosines = vectors[rows] / lengths[rows, None] @ anchor_directions
        for _ in range(_NEIGHBOURS):
            nearest = cosines.argmax(axis=1)
            at_nearest = (np.arange(len(rows)), nearest)
            excess = np.maximum(0, cosines[at_nearest] - _UNRELATED_COSINE)
            closeness = excess / (1 - _UNRELATED_COSINE)
            cells.append((_MOST_SIMILARITY * closeness * lengths[rows], rows, anchors[nearest]))
            cosines[at_nearest] = -1  # so that the next round finds the next nearest
    values, rows, columns = map(np.concatenate, zip(*cells, strict=True))
    return csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape)
