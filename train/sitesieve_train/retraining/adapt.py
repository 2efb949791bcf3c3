"""From a model and reviewed pages to a new model: first the SVM, then the gate."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import JsonValue

from sitesieve_model.folder import pack
from sitesieve_model.gate import Forest, gate_input
from sitesieve_model.model import Model
from sitesieve_model.scorer import Floats, Indices, Scorer
from sitesieve_model.terms import count_terms
from sitesieve_train.corpus import Example
from sitesieve_train.curves import Flags, margin, measure_curve
from sitesieve_train.retraining.scorer import Prior

FOLDS = 4
# The SVM's C: high suits sites unlike the corpus, and low more of the same. A tie takes the first.
C_VALUES = (1.0, 0.15)
# How many reviews a leaf's old vote is worth.
LEAF_PRIOR_WEIGHT = 300


class Adapter:
    def __init__(self, base: Model, reviews: Sequence[Example]) -> None:
        self._base, self._reviews = base, reviews
        self._pages = [count_terms(review.page) for review in reviews]
        self._labels = np.array([base.categories.index(review.category) for review in reviews])
        self._whole = Prior.of(base.scorer)
        self._narrow = self._whole.narrowed(self._pages)

    def files(self, record: Mapping[str, JsonValue]) -> dict[str, bytes]:
        """The model of all the reviews. `record` joins the manifest's account of its training."""
        return self._fit(self._whole, np.arange(len(self._reviews)), record)

    def without(self, sites: Collection[str]) -> Model:
        """The model of the reviews of all other sites. It knows only the reviews' terms."""
        rows = np.flatnonzero([review.site not in sites for review in self._reviews])
        return Model(self._fit(self._narrow, rows, {}))

    def _fit(
        self, prior: Prior, rows: Indices, record: Mapping[str, JsonValue]
    ) -> dict[str, bytes]:
        base, labels = self._base, self._labels[rows]
        tried = {C: self._held_out(rows, C) for C in C_VALUES}
        C = max(tried, key=lambda C: _quality(tried[C][0], labels))
        scores, terms = tried[C]
        guesses = scores.argmax(axis=1)
        right = guesses == labels
        # One restricted category in place of another is a mistake to the default recipe's gate,
        # and none to the shipped one's. Such reviews are left out.
        usable = right | ~(base.restricted[guesses] & base.restricted[labels])
        features = gate_input(scores, base.restricted, terms)
        forest = refit_leaves(base.forest, features[usable], right[usable])
        training = {**base.manifest.training, **record}
        manifest = base.manifest.model_copy(update={"training": training})
        return pack(manifest, self._scorer(prior, rows, C), forest, base.names)

    def _scorer(self, prior: Prior, rows: Indices, C: float) -> Scorer:
        return prior.adapted([self._pages[row] for row in rows], self._labels[rows], C)

    def _held_out(self, rows: Indices, C: float) -> tuple[Floats, Floats]:
        """Each page's scores and numbers of terms, from an SVM that has not seen its site."""
        scores = np.empty((len(rows), len(self._base.categories)), np.float32)
        terms = np.empty((len(rows), 2))
        for held in folds([self._reviews[row] for row in rows]):
            scorer = self._scorer(self._narrow, np.delete(rows, held), C)
            for i in held:
                page = self._pages[rows[i]]
                known, values = scorer.vector(page)
                scores[i] = scorer.scores(known, values)
                terms[i] = (len(known), len(page))
        return scores, terms


def _quality(scores: Floats, labels: Indices) -> float:
    """The accuracy of the widest margins, averaged over every level of coverage."""
    curve = measure_curve(margin(scores), scores.argmax(axis=1) == labels)
    return float(np.mean([point.accuracy for point in curve]))


def folds(reviews: Sequence[Example]) -> list[Indices]:
    """The rows in equal parts, by site, whatever order they came in."""
    sites = sorted({r.site for r in reviews}, key=lambda site: (zlib.crc32(site.encode()), site))
    place = {site: number % FOLDS for number, site in enumerate(sites)}
    fold = np.array([place[review.site] for review in reviews])
    return [np.flatnonzero(fold == number) for number in np.unique(fold)]


def refit_leaves(forest: Forest, features: Floats, right: Flags) -> Forest:
    """Each leaf's vote moves towards how often the reviews that reach it were guessed right.

    A forest grown on a few hundred doubtful sites would know nothing of the rest of the web, so
    the trees keep their shape, and a leaf that no review reaches keeps its vote.
    """
    nodes = np.tile(forest.roots, (len(features), 1))
    for _ in range(forest.depth.item()):
        tested = np.take_along_axis(features, forest.feature[nodes].astype(np.intp), axis=1)
        nodes = forest.children[2 * nodes + (tested > forest.threshold[nodes])]
    size = len(forest.value)
    reached = np.bincount(nodes.ravel(), minlength=size)
    hits = np.bincount(nodes[right].ravel(), minlength=size)
    value = (LEAF_PRIOR_WEIGHT * forest.value + hits) / (LEAF_PRIOR_WEIGHT + reached)
    return replace(forest, value=value.astype(forest.value.dtype))
