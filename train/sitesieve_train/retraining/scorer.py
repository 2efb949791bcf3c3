"""Moving a linear SVM towards new labels, and as little as possible otherwise.

The change to the weights minimises the SVM's own loss on the new pages, plus an estimate of how
far it would move the scores of the pages that the model was trained on. Those pages are gone, but
the table remembers them in outline: an idf says how common a term was, and a weight says where.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from sitesieve_model.scorer import Floats, Indices, Scorer
from sitesieve_train.export import tabulate

type Terms = Mapping[str, int]

C = 0.7
# A term's freedom to change is its idf to this power: common terms carry style, not topic.
RARITY = 3
# How far the score of a category's typical page may move, beside that of a reviewed page.
_SLACK = 0.02
_LEAST_PAGES = 2
_STEPS = 40


def adapt_scorer(base: Scorer, pages: Sequence[Terms], labels: Indices) -> Scorer:
    """`labels` are columns of the weights. Terms that are new to the model are added to it."""
    usual_idf = float(np.median(base.idf))
    unknown = Counter(term for page in pages for term in page if term not in base.index)
    new = sorted(term for term, count in unknown.items() if count >= _LEAST_PAGES)
    idf = np.pad(base.idf.astype(np.float32), (0, len(new)), constant_values=usual_idf)
    weights = np.pad(base.weights * base.scale[:, None].astype(np.float32), ((0, len(new)), (0, 0)))
    start = tabulate([*base.terms, *new], idf, weights, base.bias)

    matrix = _matrix(start, pages)
    freedom = np.minimum(1, idf / usual_idf) ** RARITY
    signs = np.where(labels[:, None] == np.arange(len(base.bias)), 1, -1).astype(np.float32)
    shortfall = 1 - signs * (matrix @ weights + base.bias)
    change = _change(matrix, freedom, _typical_pages(idf, weights), signs, shortfall)
    return tabulate(start.terms, idf, weights + change, base.bias)


def _matrix(scorer: Scorer, pages: Sequence[Terms]) -> csr_array:
    columns, values = zip(*map(scorer.vector, pages), strict=True)
    parts = (np.concatenate(values), np.concatenate(columns), np.cumsum([0, *map(len, columns)]))
    return csr_array(parts, shape=(len(pages), len(scorer.terms)), dtype=np.float32)


def _typical_pages(idf: Floats, weights: Floats) -> Floats:
    """A row for the corpus's mean page, and one for each category's."""
    mean = np.exp(-idf) * idf * weights.any(axis=1)
    rows: Floats = normalize(np.vstack([mean, np.maximum(weights.T, 0) * mean]))
    return rows


def _change(
    matrix: csr_array, freedom: Floats, typical: Floats, signs: Floats, shortfall: Floats
) -> Floats:
    """Solves the dual of the squared hinge loss: one unknown for each page and category."""
    used = np.unique(matrix.indices)
    pages = matrix[:, used]
    # Scaled so that C means the same for any model, and for pages of any length.
    freedom = freedom / max(1e-9, float(np.mean(pages.power(2) @ freedom[used])))
    free_typical = typical * freedom
    overlap = pages @ free_typical[:, used].T
    among = free_typical @ typical.T
    among += np.eye(len(among)) * (_SLACK * among.diagonal().mean() + 1e-12)
    # How much of each typical page to take away from a page, so that typical scores stay put.
    offset = np.linalg.solve(among, overlap.T)

    def on_terms(pull: Floats) -> Floats:
        moved: Floats = freedom[used, None] * (pages.T @ pull)
        return moved

    def objective(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        alpha = flat.reshape(signs.shape)
        pull = (alpha * signs).astype(np.float32)
        gain = signs * (pages @ on_terms(pull) - overlap @ (offset @ pull)) + alpha / (2 * C)
        return float(np.sum(alpha * (gain / 2 - shortfall))), (gain - shortfall).ravel()

    solved = minimize(
        objective,
        np.zeros(signs.size),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0),
        options={"maxiter": _STEPS, "ftol": 1e-4},
    )
    pull = (solved.x.reshape(signs.shape) * signs).astype(np.float32)
    change: Floats = -free_typical.T @ (offset @ pull)
    change[used] += on_terms(pull)
    return change
