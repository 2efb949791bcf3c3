"""The default recipe: from examples to a model's files."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sitesieve_model.curve import Unreachable, point_for
from sitesieve_model.errors import InputError
from sitesieve_model.folder import Manifest, pack
from sitesieve_model.model import Model
from sitesieve_train import export
from sitesieve_train.corpus import Example
from sitesieve_train.curves import measure_point
from sitesieve_train.estimator import GatedClassifier, class_scores
from sitesieve_train.features import PageVectorizer
from sitesieve_train.progress import Progress, silent
from sitesieve_train.svm import choose_svm, hyperplanes

DEFAULT_ACCURACY = 0.9
_LEAST_SITES = 4
_CHECKED_PAGES = 200


@dataclass(frozen=True)
class Settings:
    cost: float | None = None
    target_accuracy: float | None = None
    """With no cost and no target, the gate aims for `DEFAULT_ACCURACY` if the data allows."""
    seed: int = 0
    jobs: int = -1

    def __post_init__(self) -> None:
        if self.cost is not None and self.target_accuracy is not None:
            raise InputError("--cost and --target-accuracy each set the gate: give only one")
        if self.cost is not None and not 0 < self.cost <= 1000:
            raise InputError(f"--cost is a number above 0 and up to 1000, not {self.cost:g}")
        if self.target_accuracy is not None and not 0 < self.target_accuracy < 1:
            raise InputError(
                f"--target-accuracy is a fraction between 0 and 1, such as 0.95, "
                f"not {self.target_accuracy:g}"
            )


@dataclass(frozen=True)
class Trained:
    model: Model
    files: dict[str, bytes]
    """What `export.save` writes."""
    notes: tuple[str, ...]
    """What the person who trains should know about the result."""


def fit(examples: Sequence[Example], settings: Settings, progress: Progress = silent) -> Trained:
    """Train a model. The same examples and seed give the same files."""
    check_trainable(examples)
    pages = [example.page for example in examples]
    vectorizer = PageVectorizer(progress=progress)
    matrix = vectorizer.fit_transform(pages)
    labels, sites = [example.category for example in examples], site_numbers(examples)
    gated = GatedClassifier(
        cost=settings.cost, n_jobs=settings.jobs, random_state=settings.seed, progress=progress
    )
    with warnings.catch_warnings():
        # A corpus with few examples to a category gets a note of our own.
        warnings.filterwarnings("ignore", "The number of unique classes")
        svm = choose_svm(matrix, labels, sites, settings.seed, progress)
        gated.set_params(estimator=svm).fit(matrix, labels, sites)

    threshold, notes = _operating_point(gated, settings)
    coverage, accuracy = measure_point(gated.confidence_ >= threshold, gated.right_)
    manifest = Manifest(
        categories=tuple(gated.classes_.tolist()),
        threshold=threshold,
        coverage=coverage,
        accuracy=accuracy,
        curve=gated.curve_,
        training={
            "seed": settings.seed,
            "cost": settings.cost,
            "target_accuracy": settings.target_accuracy,
            "svm": type(svm).__name__,
            "svm_accuracy": float(gated.right_.mean()),
            "examples": dict(sorted(Counter(example.category for example in examples).items())),
        },
    )
    idf = vectorizer.idf_ * getattr(gated.estimator_, "term_factor_", 1)
    scorer = export.tabulate(vectorizer.terms_, idf, *hyperplanes(gated.estimator_))
    files = pack(manifest, scorer, export.flatten(gated.gate_))
    model = Model(files)
    sample = slice(None, None, max(1, len(pages) // _CHECKED_PAGES))
    export.check(model, pages[sample], class_scores(gated.estimator_, matrix[sample]), gated.gate_)
    return Trained(model, files, tuple(notes))


def site_numbers(examples: Sequence[Example]) -> list[int]:
    """For each example, a number that it shares with the others of its site."""
    numbers: dict[str, int] = {}
    return [numbers.setdefault(example.site, len(numbers)) for example in examples]


def check_trainable(examples: Sequence[Example]) -> None:
    categories = {example.category for example in examples}
    if len(categories) < 2:
        found = f'only "{categories.pop()}"' if categories else "none"
        raise InputError(f"training needs at least two categories, and the corpus has {found}")
    if (sites := len({example.site for example in examples})) < _LEAST_SITES:
        raise InputError(
            f"training needs at least {_LEAST_SITES} different sites, and the corpus has {sites}"
        )


def _operating_point(gated: GatedClassifier, settings: Settings) -> tuple[float, list[str]]:
    notes = []
    if np.all(gated.right_):
        notes.append(
            "the SVM made no errors on held-out sites, so the gate had none to learn from and "
            "accepts every guess; add sites that are harder to tell apart"
        )
    if settings.cost is not None:
        return gated.threshold_, notes
    try:
        return point_for(
            gated.curve_, settings.target_accuracy or DEFAULT_ACCURACY
        ).threshold, notes
    except Unreachable:
        if settings.target_accuracy is not None:
            raise
    notes.append(
        f"the data cannot assure the usual accuracy of {DEFAULT_ACCURACY:.0%}, so the gate accepts "
        "any guess that is more likely right than wrong; add sites, or set --target-accuracy"
    )
    return gated.threshold_, notes
