"""From fitted estimators to a model's files, checked against the estimators."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sitesieve_model.errors import InputError
from sitesieve_model.folder import MANIFEST
from sitesieve_model.gate import Forest, gate_input
from sitesieve_model.model import Model
from sitesieve_model.page import Page
from sitesieve_model.scorer import Floats, Indices, Scorer
from sitesieve_model.terms import count_terms
from sitesieve_model.vocabulary import Vocabulary

# Rounding the weights to eight bits moves a score by a few thousandths.
_SCORE_TOLERANCE = 0.05


def quantise(terms: Iterable[str], idf: Floats, weights: Floats, bias: Floats) -> Scorer:
    """The scorer for a matrix of weights with a row for each term."""
    scale = np.maximum(np.abs(weights).max(axis=1) / 127, 1e-12).astype(np.float32)
    rounded = np.ascontiguousarray(np.rint(weights / scale[:, None]), np.int8)
    vocabulary = Vocabulary.of(terms)
    return Scorer(vocabulary, idf.astype(np.float32), rounded, scale, bias.astype(np.float32))


def flatten(forest: Any, columns: Indices | None = None) -> Forest:
    """A fitted forest as flat arrays.

    `columns` says where each of its features stands in `gate_input`. By default they come first.
    """
    trees = [tree.tree_ for tree in forest.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    children = np.column_stack([joined("children_left"), joined("children_right")])
    # Number the nodes across all trees, and make each leaf its own child.
    itself = np.arange(len(children))[:, None]
    children = np.where(children < 0, itself, children + np.repeat(roots, sizes)[:, None])
    # Features are 32-bit, so a threshold that is rounded down splits them just as before.
    exact = joined("threshold")
    near = exact.astype(np.float32)
    feature = np.maximum(joined("feature"), 0)  # scikit-learn marks a leaf with a negative one
    if columns is not None:
        feature = columns[feature]
    return Forest(
        roots=roots.astype(np.int32),
        feature=feature.astype(np.int32),
        threshold=np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near),
        children=children.ravel().astype(np.int32),
        value=(joined("value")[:, 0] @ forest.classes_.astype(float)).astype(np.float32),
        depth=np.array(max(tree.max_depth for tree in trees), np.int32),
    )


def check(model: Model, pages: Sequence[Page], scores: Floats, confidence: Floats) -> None:
    """Raise unless the saved model gives `pages` the SVM's `scores` and the gate's `confidence`."""
    served_scores, term_counts = [], []
    for page in pages:
        counts = count_terms(page)
        rows, values = model.scorer.vector(counts)
        served_scores.append(model.scorer.scores(rows, values))
        term_counts.append((len(rows), len(counts)))
    np.testing.assert_allclose(served_scores, scores, atol=_SCORE_TOLERANCE, err_msg="exported SVM")
    features = gate_input(scores, model.restricted, term_counts)
    served_confidence = [model.forest.confidence(row) for row in features]
    np.testing.assert_allclose(served_confidence, confidence, atol=1e-6, err_msg="exported forest")


def check_destination(folder: Path) -> None:
    """Refuse a place where saving a model would destroy something else."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file, and a model is a folder; name another")
    if folder.is_dir() and any(folder.iterdir()) and not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: this folder holds other files; name a new or empty one")


def save(files: Mapping[str, bytes], folder: Path) -> None:
    """Write a model. One that is there already is untouched until all of the new one is on disk."""
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".new-", dir=folder))
    try:
        for name, data in files.items():
            (staging / name).write_bytes(data)
        for name in files:
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging)
