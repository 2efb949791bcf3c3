"""The recipe of `sitesieve train`, which assumes nothing about the corpus."""

from collections.abc import Sequence

import numpy as np

from sitesieve_model.curve import Unreachable, point_for
from sitesieve_model.folder import ModelManifest
from sitesieve_train.corpus import Example
from sitesieve_train.curves import measure_point
from sitesieve_train.estimator import GatedClassifier
from sitesieve_train.features import PageVectorizer
from sitesieve_train.progress import Progress
from sitesieve_train.recipe import TrainingOptions, TrainingPlan, count_each
from sitesieve_train.split import site_numbers
from sitesieve_train.svm import choose_svm

# With no cost and no target, the gate aims for this accuracy if the data allows.
DEFAULT_ACCURACY = 0.9

_NO_ERRORS = (
    "the SVM made no errors on held-out sites, so the gate had none to learn from and "
    "accepts every guess; add sites that are harder to tell apart"
)
_OUT_OF_REACH = (
    f"the data cannot assure the usual accuracy of {DEFAULT_ACCURACY:.0%}, so the gate accepts "
    "any guess that is more likely right than wrong; add sites, or set --target-accuracy"
)


class DefaultRecipe:
    name = "default recipe"

    def plan(
        self, examples: Sequence[Example], options: TrainingOptions, progress: Progress
    ) -> TrainingPlan:
        vectorizer = PageVectorizer(progress=progress)
        matrix = vectorizer.fit_transform([example.page for example in examples])
        labels = [example.category for example in examples]
        sites = site_numbers(examples)
        classifier = GatedClassifier(
            choose_svm(matrix, labels, sites, options.seed, progress),
            cost=options.cost,
            n_jobs=options.jobs,
            random_state=options.seed,
            progress=progress,
        )
        return TrainingPlan(classifier, examples, vectorizer, matrix, sites)

    def calibrate(
        self, plan: TrainingPlan, options: TrainingOptions
    ) -> tuple[ModelManifest, list[str]]:
        gated = plan.classifier
        notes = [_NO_ERRORS] if np.all(gated.right_) else []
        threshold = gated.threshold_
        if options.target_accuracy is not None:
            threshold = point_for(gated.curve_, options.target_accuracy).threshold
        elif options.cost is None:
            try:
                threshold = point_for(gated.curve_, DEFAULT_ACCURACY).threshold
            except Unreachable:
                notes.append(_OUT_OF_REACH)
        coverage, accuracy = measure_point(gated.confidence_ >= threshold, gated.right_)
        manifest = ModelManifest(
            categories=tuple(gated.classes_.tolist()),
            threshold=threshold,
            coverage=coverage,
            accuracy=accuracy,
            curve=gated.curve_,
            training={
                "seed": options.seed,
                "cost": options.cost,
                "target_accuracy": options.target_accuracy,
                "svm": type(gated.estimator_).__name__,
                "svm_accuracy": float(gated.right_.mean()),
                "examples": count_each(example.category for example in plan.examples),
            },
        )
        return manifest, notes

    def is_measured(self, example: Example) -> bool:
        return True
