"""From a model and reviewed pages to a new model: first the SVM, then the gate."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import JsonValue

from sitesieve_model.folder import pack
from sitesieve_model.gate import Forest, gate_input
from sitesieve_model.model import Model
from sitesieve_model.scorer import Floats, Indices
from sitesieve_model.terms import count_terms
from sitesieve_train.corpus import Example
from sitesieve_train.curves import Flags
from sitesieve_train.retraining.scorer import adapt_scorer

FOLDS = 4
# How many reviews a leaf's old vote is worth.
LEAF_MEMORY = 50


def adapt(
    base: Model, reviews: Sequence[Example], record: Mapping[str, JsonValue] | None = None
) -> dict[str, bytes]:
    """The new model's files. `record` is added to the manifest's account of its training."""
    pages = [count_terms(review.page) for review in reviews]
    labels = np.array([base.categories.index(review.category) for review in reviews])
    # The gate must learn from scores like those of a new site: from an SVM that has not seen it.
    scores = np.empty((len(reviews), len(base.categories)), np.float32)
    terms = np.empty((len(reviews), 2))
    for held in folds(reviews):
        rest = np.setdiff1d(np.arange(len(reviews)), held)
        scorer = adapt_scorer(base.scorer, [pages[i] for i in rest], labels[rest])
        for i in held:
            rows, values = scorer.vector(pages[i])
            scores[i], terms[i] = scorer.scores(rows, values), (len(rows), len(pages[i]))
    seen = gate_input(scores, base.restricted, terms)
    forest = refit_leaves(base.forest, seen, scores.argmax(axis=1) == labels)
    training = {**base.manifest.training, **(record or {})}
    manifest = base.manifest.model_copy(update={"training": training})
    return pack(manifest, adapt_scorer(base.scorer, pages, labels), forest, base.names)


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
        seen = np.take_along_axis(features, forest.feature[nodes].astype(np.intp), axis=1)
        nodes = forest.children[2 * nodes + (seen > forest.threshold[nodes])]
    size = len(forest.value)
    reached, hits = (np.bincount(rows.ravel(), minlength=size) for rows in (nodes, nodes[right]))
    value = (LEAF_MEMORY * forest.value + hits) / (LEAF_MEMORY + reached)
    return replace(forest, value=value.astype(forest.value.dtype))
