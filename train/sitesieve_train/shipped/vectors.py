"""What the encoder knows of terms: a vector for each, and the familiar terms that it is like."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from sitesieve_model.scorer import Floats, Indices
from sitesieve_model.terms import split_terms

_NEIGHBOURS = 3
# A neighbour counts for nothing at this cosine, and for `_MOST_LENT` at 1.
_UNRELATED = 0.4
_MOST_LENT = 0.5
_BATCH = 2_000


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


def likeness(vectors: Floats, familiar: Indices) -> csr_array:
    """Terms by terms: how much of each `familiar` term another term stands for.

    This is a dictionary of sorts. Through it, "Gewehr" takes on what was learnt of "rifle".
    """
    lengths = np.linalg.norm(vectors, axis=1)
    familiar = familiar[lengths[familiar] > 0]
    others = np.setdiff1d(np.flatnonzero(lengths), familiar)
    targets = (vectors[familiar] / lengths[familiar, None]).T
    cells = []
    for rows in np.array_split(others, 1 + len(others) // _BATCH):
        cosines = vectors[rows] / lengths[rows, None] @ targets
        for _ in range(_NEIGHBOURS):
            nearest = np.arange(len(rows)), cosines.argmax(axis=1)
            closeness = np.maximum(0, cosines[nearest] - _UNRELATED) / (1 - _UNRELATED)
            cells.append((_MOST_LENT * closeness * lengths[rows], rows, familiar[nearest[1]]))
            cosines[nearest] = -1
    shares, rows, columns = map(np.concatenate, zip(*cells, strict=True))
    return csr_array(
        (shares, (rows.astype(np.int32), columns.astype(np.int32))), (len(vectors),) * 2
    )
