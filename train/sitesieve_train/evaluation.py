"""What a method made of some labelled sites, and the figures that follow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sitesieve_model.curve import Point
from sitesieve_model.model import Model, Prediction
from sitesieve_model.scorer import Floats
from sitesieve_train.corpus import Example
from sitesieve_train.curves import Flags, measure_curve, measure_point
from sitesieve_train.progress import Progress, silent


@dataclass(frozen=True)
class Answers:
    """One method's answers, an entry for each test example."""

    truth: NDArray[np.str_]
    guess: NDArray[np.str_]
    """Empty where the method had no guess."""
    right: Flags
    confidence: Floats
    accepted: Flags

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        guesses: Sequence[str],
        confidence: Floats,
        accepted: Flags,
    ) -> Self:
        pairs = zip(examples, guesses, strict=True)
        right = [example.is_right(guess) for example, guess in pairs]
        truth = np.array([example.category for example in examples])
        return cls(truth, np.array(guesses), np.array(right), confidence, accepted)

    @classmethod
    def pooled(cls, runs: Sequence[Self]) -> Self:
        columns = ([getattr(run, field.name) for run in runs] for field in fields(cls))
        return cls(*map(np.concatenate, columns))

    def curve(self) -> tuple[Point, ...]:
        return measure_curve(self.confidence, self.right, points=len(self.right))

    def best_coverage(self, accuracy: float) -> float:
        """The most coverage that any threshold gives at `accuracy`, chosen with hindsight."""
        return max((p.coverage for p in self.curve() if p.accuracy >= accuracy), default=0.0)

    def confusions(self) -> Counter[tuple[str, str]]:
        """Counts by true category and label. The label is empty where none was given."""
        labels = np.where(self.accepted, self.guess, "")
        return Counter(zip(self.truth.tolist(), labels.tolist(), strict=True))


@dataclass(frozen=True)
class MethodFigures:
    method: str
    coverage: float
    accuracy: float | None
    best_coverage: float


@dataclass(frozen=True)
class CategoryFigures:
    category: str
    sites: int
    labelled: int
    precision: float | None
    """Of the sites labelled with this category, the share that were right."""
    recall: float | None
    """Of this category's sites, the share labelled rightly. A rejection is a miss."""


def by_method(method: str, runs: Sequence[Answers], accuracy: float) -> MethodFigures:
    """The means over `runs`."""
    points = [measure_point(run.accepted, run.right) for run in runs]
    return MethodFigures(
        method,
        coverage=float(np.mean([coverage for coverage, _ in points])),
        accuracy=_mean(np.array([share for _, share in points if share is not None])),
        best_coverage=float(np.mean([run.best_coverage(accuracy) for run in runs])),
    )


def by_category(answers: Answers) -> list[CategoryFigures]:
    found = []
    for category in sorted({*answers.truth.tolist(), *answers.guess[answers.accepted].tolist()}):
        given = answers.right[answers.accepted & (answers.guess == category)]
        own = (answers.right & answers.accepted)[answers.truth == category]
        found.append(CategoryFigures(category, len(own), len(given), _mean(given), _mean(own)))
    return found


def judge_all(
    model: Model,
    examples: Sequence[Example],
    accuracy: float | None = None,
    progress: Progress = silent,
) -> tuple[Answers, Answers]:
    """A model's answers as the filter gives them, and a control that has no gate.

    The control accepts as many guesses as the gate does: those with the widest SVM margin.
    """
    guesses, confidences, accepted, margins = [], [], [], []
    for example in progress(examples, "Judging", len(examples)):
        prediction = model.judge(example.page, example.host)
        guess = prediction.guess or ""
        guesses.append(guess)
        confidences.append(prediction.confidence)
        accepted.append(bool(guess) and model.accepts(guess, prediction.confidence, accuracy))
        margins.append(_margin(prediction))
    gated = Answers.of(examples, guesses, np.array(confidences), np.array(accepted))

    widest_first = np.argsort(-np.array(margins), kind="stable")
    by_margin = np.zeros(len(examples), bool)
    by_margin[widest_first[: sum(accepted)]] = True
    return gated, replace(gated, confidence=np.array(margins), accepted=by_margin)


def _margin(prediction: Prediction) -> float:
    """By how much the best score leads the next. A page that was not scored ranks last."""
    if len(prediction.top) < 2:
        return -1.0
    (_, best), (_, second), *_ = prediction.top
    return best - second


def _mean(values: Flags | Floats) -> float | None:
    return float(values.mean()) if len(values) else None
