"""What a recipe must decide so that `fit.fit` can train a model with it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic import JsonValue
from scipy.sparse import csr_array

from sitesieve_model.errors import InputError
from sitesieve_model.folder import ModelManifest
from sitesieve_model.scorer import Indices, Scorer
from sitesieve_train.corpus import Example
from sitesieve_train.estimator import GatedClassifier
from sitesieve_train.features import PageVectorizer
from sitesieve_train.progress import Progress


@dataclass(frozen=True)
class TrainingOptions:
    cost: float | None = None
    target_accuracy: float | None = None
    """With no cost and no target, the recipe sets the gate."""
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
class TrainingPlan:
    """An unfitted classifier and all that it is to be fitted on."""

    classifier: GatedClassifier
    examples: Sequence[Example]
    vectorizer: PageVectorizer
    matrix: csr_array
    """The examples, as the vectorizer gives them."""
    sites: Sequence[int]
    """For each example, a number that it shares with the others of its site."""
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of `GatedClassifier.fit`."""
    gate_context: Indices | None = None
    gate_columns: Indices | None = None
    """Where the gate's features stand in `gate_input`, unless they are its first columns."""
    name_scorer: Scorer | None = None


class Recipe(Protocol):
    @property
    def name(self) -> str:
        """Its row in the table of `sitesieve evaluate`."""

    def plan(
        self, examples: Sequence[Example], options: TrainingOptions, progress: Progress
    ) -> TrainingPlan:
        """Choose the rows, the terms, the SVM and the gate."""

    def calibrate(
        self, plan: TrainingPlan, options: TrainingOptions
    ) -> tuple[ModelManifest, list[str]]:
        """Set the threshold once the classifier is fitted: the manifest, and notes for the user."""

    def is_measured(self, example: Example) -> bool:
        """Whether this example counts in the recipe's figures when it is held out."""


def count_each(names: Iterable[str]) -> dict[str, JsonValue]:
    """How often each name occurs, for a manifest's record of training."""
    return dict(sorted(Counter(names).items()))
