"""The methods of the paper's Table 2, for comparison only: no model is ever saved from them."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from sitesieve_model.scorer import Floats
from sitesieve_train.corpus import Example
from sitesieve_train.estimator import (
    EVEN_ODDS,
    GatedClassifier,
    chance_right,
    class_scores,
    default_svm,
    fit_gate,
)
from sitesieve_train.evaluation import Answers
from sitesieve_train.features import PageVectorizer
from sitesieve_train.part import PartClassifier
from sitesieve_train.progress import Progress
from sitesieve_train.recipe import TrainingOptions
from sitesieve_train.split import site_numbers

# The paper does not give its cost. This one takes its forest past 90% accuracy on zh33.
PAPER_COST = 6.0


def paper_svm(
    train: Sequence[Example], test: Sequence[Example], options: TrainingOptions, progress: Progress
) -> tuple[GatedClassifier, Floats, Floats]:
    """The SVM and forest on binary terms, with the SVM's scores for `train` and for `test`."""
    vectorizer = PageVectorizer(binary=True, progress=progress)
    matrix = vectorizer.fit_transform([example.page for example in train])
    # Binary rows are not of unit length. C is scaled to suit them, so that the comparison is fair.
    svm = default_svm().set_params(C=len(train) / matrix.nnz)
    gated = GatedClassifier(
        svm, features=None, n_jobs=options.jobs, random_state=options.seed, progress=progress
    )
    gated.fit(matrix, [example.category for example in train], site_numbers(train))
    test_matrix = vectorizer.transform([example.page for example in test])
    return gated, class_scores(gated, matrix), class_scores(gated, test_matrix)


def paper_methods(
    train: Sequence[Example],
    test: Sequence[Example],
    options: TrainingOptions,
    cost: float,
    progress: Progress,
) -> dict[str, Answers]:
    """Each method's answers on `test`. All share one SVM, and their gates see its raw scores."""
    gated, train_scores, test_scores = paper_svm(train, test, options, progress)
    train_guesses = gated.classes_[train_scores.argmax(axis=1)]
    # What a gate learns from: the SVM's scores, and whether its guess was right.
    in_sample = train_scores, train_guesses == [example.category for example in train]
    out_of_fold = gated.scores_, gated.right_
    forest = clone(gated.gate_).set_params(oob_score=False)
    gates = {
        "SVM + RF + cost": (forest, out_of_fold, cost),
        "SVM + PART": (PartClassifier(), out_of_fold, None),
        "SVM + PART + cost": (PartClassifier(), out_of_fold, cost),
        "control: in-sample gate": (forest, in_sample, cost),
    }
    confidences: dict[str, Floats] = {
        "SVM": np.ones(len(test)),
        "SVM + RF": chance_right(gated.gate_, gated.gate_.predict_proba(test_scores)),
    }
    for name in progress(gates, "Fitting other gates", len(gates)):
        gate, (scores, right), gate_cost = gates[name]
        gate = fit_gate(gate, scores, right, gate_cost, options.jobs)
        confidences[name] = chance_right(gate, gate.predict_proba(test_scores))
    guesses = gated.classes_[test_scores.argmax(axis=1)].tolist()
    return {
        name: Answers.of(test, guesses, confidence, confidence >= EVEN_ODDS)
        for name, confidence in confidences.items()
    }
