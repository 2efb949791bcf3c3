"""The one path from examples to a model's files, whatever the recipe."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from sitesieve_model.errors import InputError
from sitesieve_model.folder import ModelManifest, pack
from sitesieve_model.model import Model
from sitesieve_train import export
from sitesieve_train.corpus import Example
from sitesieve_train.default_recipe import DefaultRecipe
from sitesieve_train.estimator import class_scores
from sitesieve_train.progress import Progress, silent
from sitesieve_train.recipe import Recipe, TrainingOptions, TrainingPlan
from sitesieve_train.svm import hyperplanes

__all__ = ["TrainedModel", "TrainingOptions", "check_trainable", "fit"]

_LEAST_SITES = 4
_CHECKED_PAGES = 200


@dataclass(frozen=True)
class TrainedModel:
    model: Model
    files: dict[str, bytes]
    """What `export.save` writes."""
    notes: tuple[str, ...]
    """What the person who trains should know about the result."""


def fit(
    examples: Sequence[Example],
    options: TrainingOptions,
    progress: Progress = silent,
    recipe: Recipe | None = None,
) -> TrainedModel:
    """Train a model. The same examples, recipe and seed give the same files."""
    recipe = recipe or DefaultRecipe()
    check_trainable(examples)
    with warnings.catch_warnings():
        # A corpus with few examples to a category gets a note of our own.
        warnings.filterwarnings("ignore", "The number of unique classes")
        plan = recipe.plan(examples, options, progress)
        labels = [example.category for example in plan.examples]
        plan.classifier.fit(
            plan.matrix, labels, plan.sites, gate_context=plan.gate_context, **plan.fit_params
        )
    manifest, notes = recipe.calibrate(plan, options)
    files = _export(plan, manifest)
    model = Model(files)
    _check_export(plan, model)
    return TrainedModel(model, files, tuple(notes))


def check_trainable(examples: Sequence[Example]) -> None:
    categories = {example.category for example in examples}
    if len(categories) < 2:
        found = f'only "{categories.pop()}"' if categories else "none"
        raise InputError(f"training needs at least two categories, and the corpus has {found}")
    sites = len({example.site for example in examples})
    if sites < _LEAST_SITES:
        raise InputError(
            f"training needs at least {_LEAST_SITES} different sites, and the corpus has {sites}"
        )


def _export(plan: TrainingPlan, manifest: ModelManifest) -> dict[str, bytes]:
    svm = plan.classifier.estimator_
    # A sharpened SVM scales each term before it scores a page.
    idf = plan.vectorizer.idf_ * getattr(svm, "term_factor_", 1)
    scorer = export.quantise(plan.vectorizer.terms_, idf, *hyperplanes(svm))
    forest = export.flatten(plan.classifier.gate_, plan.gate_columns)
    return pack(manifest, scorer, forest, plan.name_scorer)


def _check_export(plan: TrainingPlan, model: Model) -> None:
    """Raise unless the saved model agrees with the classifier on a sample of the examples."""
    sample = slice(None, None, max(1, len(plan.examples) // _CHECKED_PAGES))
    matrix = plan.matrix[sample]
    context = None if plan.gate_context is None else plan.gate_context[sample]
    export.check(
        model,
        pages=[example.page for example in plan.examples[sample]],
        scores=class_scores(plan.classifier, matrix),
        confidence=plan.classifier.score_samples(matrix, context),
    )
