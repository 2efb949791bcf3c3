"""A trained model: the SVM guesses a page's category, and the gate accepts or rejects the guess."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

import numpy as np

from sitesieve_model.curve import point_for
from sitesieve_model.folder import MANIFEST, ModelError, read_files, unpack
from sitesieve_model.gate import gate_features
from sitesieve_model.page import Page
from sitesieve_model.terms import count_terms, readable

__all__ = ["SHIPPED", "Model", "ModelError", "Outcome", "Prediction"]

SHIPPED = Path(__file__).parent / "shipped"
_EVIDENCE = 8


class Outcome(StrEnum):
    LABELLED = "labelled"
    UNCERTAIN = "uncertain"
    NO_CONTENT = "no_content"


@dataclass(frozen=True, slots=True)
class Prediction:
    state: Outcome
    """Labelled exactly when there is a guess and the model accepts it at this confidence."""
    guess: str | None = None
    confidence: float = 0.0
    top: tuple[tuple[str, float], ...] = ()
    """The best three categories, with their SVM scores."""
    evidence: tuple[str, ...] = ()
    reason: str = ""


class Model:
    """Threads may share a model."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.manifest, self.scorer, self.forest = unpack(files)
        self.categories = self.manifest.categories
        # The manifest holds the hashes of all the other files.
        self.id = hashlib.sha256(self.manifest.model_dump_json().encode()).hexdigest()[:12]
        self._thresholds: dict[float | None, float] = {None: self.manifest.threshold}

    @classmethod
    def load(cls, folder: Path | str = SHIPPED) -> Self:
        files = read_files(Path(folder))
        try:
            model = cls(files)
            if model.scorer.weights.shape != (len(model.scorer.terms), len(model.categories)):
                raise ValueError("its categories or terms do not match the weights")
        except ValueError as error:
            raise ModelError(f"{Path(folder, MANIFEST)}: {error}; train it again") from None
        return model

    def accepts(self, guess: str, confidence: float, accuracy: float | None = None) -> bool:
        """Whether the gate passes a guess: at its own setting, or the one that gives `accuracy`."""
        if accuracy is not None and accuracy not in self._thresholds:
            self._thresholds[accuracy] = point_for(self.manifest.curve, accuracy).threshold
        return confidence >= self._thresholds[accuracy]

    def judge(
        self,
        page: Page,
        host: str = "",
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> Prediction:
        """The verdict on a front page. The names of `headers` are in lower case."""
        if not 200 <= status < 300:
            return Prediction(Outcome.NO_CONTENT, reason=f"the page has status {status}")
        if not (counts := count_terms(page)):
            return Prediction(Outcome.NO_CONTENT, reason="the page has no words")
        rows, values = self.scorer.vector(counts)
        if not len(rows):
            return Prediction(Outcome.UNCERTAIN, reason="the model knows none of the page's words")
        scores = self.scorer.scores(rows, values)
        best = np.argsort(-scores, kind="stable")[:3].tolist()
        guess = self.categories[best[0]]
        confidence = self.forest.confidence(gate_features(scores[None])[0])
        accepted = self.accepts(guess, confidence)
        return Prediction(
            state=Outcome.LABELLED if accepted else Outcome.UNCERTAIN,
            guess=guess,
            confidence=confidence,
            top=tuple((self.categories[i], round(float(scores[i]), 3)) for i in best),
            evidence=tuple(readable(self.scorer.telling(rows, values, best[0], _EVIDENCE), page)),
            reason=f"the gate {'accepted' if accepted else 'rejected'} the guess",
        )
