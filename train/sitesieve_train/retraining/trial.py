"""Whether a model adapted to the reviews should replace the one in use."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.model import Model, PredictionState
from sitesieve_train.corpus import Example, read_corpus
from sitesieve_train.evaluation import judge_all
from sitesieve_train.progress import Progress, silent
from sitesieve_train.retraining.adapt import Adapter, folds

REGRESSION_SET = Path(__file__).with_name("regression.jsonl")
LEAST_SITES = 40
# What a mistake costs, where a right label earns 1. The shipped gate accepts a guess at odds of
# about two to one.
WRONG_COSTS = 2
FALSE_BLOCK_COSTS = 10
# Any change to a model takes a few pages that were at the threshold across it.
REGRESSION_SLACK = 0.04
# A point lost on the regression set must be offset by this many on the reviews, where gains
# come more easily.
SLACK_COSTS = 2
# True labels of doubtful sites are mostly among the model's best three guesses. Labels given in
# bulk, without a look, seldom are.
LEAST_EXPECTED = 0.2
LEAST_ALIKE = 20


@dataclass(frozen=True)
class LabelCounts:
    pages: int
    right: int
    wrong: int
    false_blocks: int
    """The wrong labels that put an ordinary page in a restricted category."""
    caught: int
    """The restricted pages that got a restricted label."""

    @classmethod
    def of(cls, examples: Sequence[Example], labels: Sequence[str]) -> Self:
        given = [(e.category, label) for e, label in zip(examples, labels, strict=True) if label]
        wrong = [(truth, label) for truth, label in given if truth != label]
        blocks = sum(label in RESTRICTED and truth not in RESTRICTED for truth, label in wrong)
        caught = sum(label in RESTRICTED and truth in RESTRICTED for truth, label in given)
        return cls(len(examples), len(given) - len(wrong), len(wrong), blocks, caught)

    @property
    def coverage(self) -> float:
        return (self.right + self.wrong) / self.pages

    @property
    def accuracy(self) -> float | None:
        return self.right / (self.right + self.wrong) if self.coverage else None

    @property
    def merit(self) -> int:
        others = self.wrong - self.false_blocks
        return self.right - WRONG_COSTS * others - FALSE_BLOCK_COSTS * self.false_blocks


@dataclass(frozen=True)
class ModelComparison:
    on: str
    against: str
    """A model's id."""
    old: LabelCounts
    new: LabelCounts
    objection: str | None


@dataclass(frozen=True)
class Trial:
    model: Model
    files: dict[str, bytes]
    checks: list[ModelComparison]

    @property
    def passed(self) -> bool:
        return not any(check.objection for check in self.checks)


def why_unusable(base: Model, review: Example) -> str | None:
    """Why a review cannot teach this model."""
    if review.category not in base.categories:
        return f"as the model lacks the category {review.category}"
    if base.judge(review.page).state is PredictionState.NO_CONTENT:
        return "as no front page was read"
    return None


def enough_reviews(fresh: Sequence[Example]) -> bool:
    return len({review.site for review in fresh}) >= LEAST_SITES


def try_out(
    base: Model,
    current: Model,
    learnt: Sequence[Example],
    fresh: Sequence[Example],
    *,
    accuracy: float | None = None,
    record: Mapping[str, JsonValue] | None = None,
    progress: Progress = silent,
) -> Trial:
    """Adapt `base` to all the reviews, and compare the result with `current`.

    `current` was fitted on `learnt`, so only the `fresh` reviews can tell the two apart. Each of
    those is judged by a model that was adapted in the same way, without its site.
    """
    adapter = Adapter(base, [*learnt, *fresh])
    held_out: list[Example] = []
    labels: list[str] = []
    parts = [[fresh[row] for row in rows] for rows in folds(fresh)]
    for part in progress(parts, "Testing on reviews", len(parts)):
        held_out += part
        labels += _labels(adapter.without({review.site for review in part}), part, accuracy)
    old = LabelCounts.of(held_out, _labels(current, held_out, accuracy))
    new = LabelCounts.of(held_out, labels)
    objection = _unlikely(current, fresh) or _on_reviews(old, new)
    checks = [ModelComparison("reviews", current.id, old, new, objection)]
    earned = max(0, new.merit - old.merit) / SLACK_COSTS

    for _ in progress(range(1), "Adapting", 1):
        files = adapter.files(record or {})
    model = Model(files)
    pages = [e for e in read_corpus([REGRESSION_SET]) if e.category in base.categories]
    if pages:
        new = LabelCounts.of(pages, _labels(model, pages, accuracy))
        # Against the base too, or small losses could add up over many retrainings.
        for rival in {current.id: current, base.id: base}.values():
            old = LabelCounts.of(pages, _labels(rival, pages, accuracy))
            # What the model in use has lost against the base was paid for by earlier reviews.
            allowance = earned if rival.id == current.id else math.inf
            objection = _regression(old, new, allowance)
            checks.append(ModelComparison("regression", rival.id, old, new, objection))
    return Trial(model, files, checks)


def _unlikely(model: Model, reviews: Sequence[Example]) -> str | None:
    """Object to labels that the model finds unlikely: holding out misses a shared mistake."""
    expected: dict[str, list[bool]] = defaultdict(list)
    for review in reviews:
        if top := dict(model.judge(review.page).top):
            expected[review.category].append(review.category in top)
    for category, found in sorted(expected.items()):
        if len(found) >= LEAST_ALIKE and sum(found) < LEAST_EXPECTED * len(found):
            return (
                f"{found.count(False)} of {len(found)} sites labelled {category} do not read as "
                f"{category} (see `sitesieve review list --reviewed`)"
            )
    return None


def _on_reviews(old: LabelCounts, new: LabelCounts) -> str | None:
    if new.merit <= old.merit:
        return "it does no better on held-out reviews"
    # Labels given at random teach a model only to reject guesses, and that too raises its merit.
    if new.right <= new.wrong:
        return "it disagrees with most of the held-out reviews that it labels"
    return None


def _regression(old: LabelCounts, new: LabelCounts, earned: float) -> str | None:
    if new.false_blocks > old.false_blocks:
        return "it would block more ordinary pages of the regression set"
    if new.caught < old.caught:
        return "it would let through more restricted pages of the regression set"
    if old.merit - new.merit > min(REGRESSION_SLACK * old.pages, earned):
        return "it does worse on the regression set"
    return None


def _labels(model: Model, examples: Sequence[Example], accuracy: float | None) -> list[str]:
    """Empty where the model gives none."""
    answers = judge_all(model, examples, accuracy)[0]
    return [str(g) if ok else "" for g, ok in zip(answers.guess, answers.accepted, strict=True)]
