"""What a model says of a page."""

from dataclasses import dataclass
from enum import StrEnum

from sitesieve_model.categories import RESTRICTED


class PredictionState(StrEnum):
    LABELLED = "labelled"
    UNCERTAIN = "uncertain"
    NO_CONTENT = "no_content"


@dataclass(frozen=True, slots=True)
class Prediction:
    state: PredictionState
    """Labelled exactly when there is a guess and the model accepts it at this confidence."""
    guess: str | None = None
    confidence: float = 0.0
    top: tuple[tuple[str, float], ...] = ()
    """The best three categories, with their SVM scores."""
    evidence: tuple[str, ...] = ()
    reason: str = ""

    @property
    def has_restricted_label(self) -> bool:
        return self.state is PredictionState.LABELLED and self.guess in RESTRICTED
