"""The paper's Table 2, with our recipe and two controls, on one split of a corpus."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from sitesieve_model.errors import InputError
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
from sitesieve_train.evaluation import Answers, judge_all
from sitesieve_train.features import PageVectorizer
from sitesieve_train.fit import Settings, check_trainable, fit, site_numbers
from sitesieve_train.part import PartClassifier
from sitesieve_train.progress import Progress, silent
from sitesieve_train.split import split

RECIPE = "default recipe"
MARGIN = "control: margin threshold"
IN_SAMPLE = "control: in-sample gate"
# The paper does not give its cost. This one takes its forest past 90% accuracy on zh33.
PAPER_COST = 6.0
_LEAST_SITES = 10


def compare(
    examples: Sequence[Example],
    settings: Settings,
    cost: float | None = PAPER_COST,
    progress: Progress = silent,
) -> tuple[dict[str, Answers], tuple[str, ...]]:
    """Each method's answers on the sites held out by `settings.seed`, and the recipe's notes.

    `cost` is that of the paper's two methods with a cost matrix. None leaves out all of its own.
    """
    check_trainable(examples)
    if (sites := len({example.site for example in examples})) < _LEAST_SITES:
        raise InputError(
            f"a 90/10 split needs at least {_LEAST_SITES} different sites, "
            f"and the corpus has {sites}"
        )
    train, test = split(examples, settings.seed)
    trained = fit(train, settings, progress)
    recipe, margin = judge_all(trained.model, test, progress=progress)
    paper = {} if cost is None else _paper_methods(train, test, settings, cost, progress)
    return paper | {MARGIN: margin, RECIPE: recipe}, trained.notes


def paper_svm(
    train: Sequence[Example], test: Sequence[Example], settings: Settings, progress: Progress
) -> tuple[GatedClassifier, Floats, Floats]:
    """The SVM and forest on binary terms, with the SVM's scores for `train` and for `test`."""
    vectorizer = PageVectorizer(binary=True, progress=progress)
    matrix = vectorizer.fit_transform([example.page for example in train])
    # Binary rows are not of unit length, and an SVM that ignored this would be a straw man.
    svm = default_svm().set_params(C=len(train) / matrix.nnz)
    gated = GatedClassifier(
        svm, features=None, n_jobs=settings.jobs, random_state=settings.seed, progress=progress
    ).fit(matrix, [example.category for example in train], site_numbers(train))
    unseen = vectorizer.transform([example.page for example in test])
    return gated, class_scores(gated, matrix), class_scores(gated, unseen)


def _paper_methods(
    train: Sequence[Example],
    test: Sequence[Example],
    settings: Settings,
    cost: float,
    progress: Progress,
) -> dict[str, Answers]:
    """Binary terms, and gates that see only the raw scores of one and the same SVM."""
    gated, own_scores, scores = paper_svm(train, test, settings, progress)
    guesses = gated.classes_[scores.argmax(axis=1)].tolist()
    own_guesses = gated.classes_[own_scores.argmax(axis=1)]
    in_sample = own_scores, own_guesses == [example.category for example in train]
    held_out = gated.scores_, gated.right_
    forest = clone(gated.gate_).set_params(oob_score=False)
    gates = {
        "SVM + RF + cost": (forest, held_out, cost),
        "SVM + PART": (PartClassifier(), held_out, None),
        "SVM + PART + cost": (PartClassifier(), held_out, cost),
        IN_SAMPLE: (forest, in_sample, cost),
    }
    confidences: dict[str, Floats] = {
        "SVM": np.ones(len(test)),
        "SVM + RF": chance_right(gated.gate_, gated.gate_.predict_proba(scores)),
    }
    for name in progress(gates, "Fitting other gates", len(gates)):
        gate, (seen, right), price = gates[name]
        gate = fit_gate(gate, seen, right, price, settings.jobs)
        confidences[name] = chance_right(gate, gate.predict_proba(scores))
    return {name: Answers.of(test, guesses, c, c >= EVEN_ODDS) for name, c in confidences.items()}
