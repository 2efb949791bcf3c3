"""A trained model: the SVM guesses a page's category, and the gate accepts or rejects the guess."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Self

import numpy as np

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.curve import point_for
from sitesieve_model.folder import MANIFEST, ModelError, read_files, unpack
from sitesieve_model.gate import after_vetoes, gate_input
from sitesieve_model.names import name_scores, own_name
from sitesieve_model.notices import AGE_GATE, DOORS, SHORT_PAGE, notice_in, refusal
from sitesieve_model.page import Page
from sitesieve_model.terms import count_terms, readable

__all__ = ["SHIPPED", "Model", "ModelError", "Outcome", "Prediction"]

SHIPPED = Path(__file__).parent / "shipped"
_EVIDENCE = 8
# A page of this many terms is scored, but is not worth a reviewer's time if the gate rejects it.
_FEW_TERMS = 3
# Below this many terms, a shell's title and meta fields do not say what it will draw.
_THIN_PAGE = 16
_NAME_CONFIDENCE = 0.99
_BEYOND_DOUBT = 0.9
_RATED_ADULT = re.compile(r"(?i)\brta-5042-1996-1400-1577-rta\b|\badult\b")
_RATED_MATURE = re.compile(r"(?i)\b(?:mature|restricted)\b")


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
        self.manifest, self.scorer, self.forest, self.names = unpack(files)
        self.categories = self.manifest.categories
        self.restricted = np.array([name in RESTRICTED for name in self.categories])
        # The manifest holds the hashes of all the other files. A field added later changes no id.
        stated = self.manifest.model_dump_json(exclude_unset=True)
        self.id = hashlib.sha256(stated.encode()).hexdigest()[:12]
        self._thresholds: dict[float | None, float] = {None: self.manifest.threshold}

    @classmethod
    def load(cls, folder: Path | str = SHIPPED) -> Self:
        files = read_files(Path(folder))
        try:
            model = cls(files)
            tables = {model.scorer: model.categories, model.names: model.manifest.name_categories}
            for table, columns in tables.items():
                if table and table.weights.shape != (len(table.terms), len(columns)):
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
        headers = headers or {}
        rating = f"{page.rating} {headers.get('rating', '')}"
        if why := refusal(status, headers):
            said, thin = Prediction(Outcome.NO_CONTENT, reason=why), True
        else:
            counts = count_terms(page)
            said = _screened(self._scored(page, counts), page, len(counts), rating)
            thin = len(counts) < _THIN_PAGE
        if said.state is Outcome.LABELLED and said.guess in RESTRICTED:
            return said
        if _RATED_ADULT.search(rating) and "adult" in self.categories:
            return Prediction(Outcome.LABELLED, "adult", 1.0, said.top, (), "it rates itself adult")
        # A name may be a pun or a cause, so it never overrules a page that reads as something else.
        if not thin and said.guess not in (None, *self.manifest.name_categories):
            return said
        named = self._named(host, said)
        return named if thin or said.guess in (None, named.guess) else said

    def _scored(self, page: Page, counts: Mapping[str, float]) -> Prediction:
        """What the SVM and the gate make of a page's terms."""
        rows, values = self.scorer.vector(counts)
        if not len(rows) or len(rows) < self.manifest.least_known * len(counts):
            return Prediction(Outcome.UNCERTAIN, reason="most of the page's words are unknown")
        scores = self.scorer.scores(rows, values)
        best = np.argsort(-scores, kind="stable")[:3].tolist()
        guess = self.categories[best[0]]
        seen = gate_input(scores[None], self.restricted, [(len(rows), len(counts))])
        vote = self.forest.confidence(seen[0])
        confidence = after_vetoes(vote, scores, self.categories, self.manifest.vetoes)
        accepted = self.accepts(guess, confidence)
        return Prediction(
            state=Outcome.LABELLED if accepted else Outcome.UNCERTAIN,
            guess=guess,
            confidence=confidence,
            top=tuple((self.categories[i], round(float(scores[i]), 3)) for i in best),
            evidence=tuple(readable(self.scorer.telling(rows, values, best[0], _EVIDENCE), page)),
            reason=f"the gate {'accepted' if accepted else 'rejected'} the guess",
        )

    def _named(self, host: str, said: Prediction) -> Prediction:
        """The label that a decisive name gives, or else `said`."""
        if not (self.names and host and (name := own_name(host))):
            return said
        scores = name_scores(self.names, name)
        guess = self.manifest.name_categories[scores.argmax()]
        if scores.max() <= 0 or not self.accepts(guess, _NAME_CONFIDENCE):
            return said
        return replace(
            said,
            state=Outcome.LABELLED,
            guess=guess,
            confidence=_NAME_CONFIDENCE,
            evidence=(name,),
            reason=f"the site's name is decisive; {said.reason}",
        )


def _screened(said: Prediction, page: Page, terms: int, rating: str) -> Prediction:
    """Take the guess away where the page is not the site's real content."""
    labelled, restricts = said.state is Outcome.LABELLED, said.guess in RESTRICTED
    notice = notice_in(page)
    # A casino does not get through by calling itself "404", nor a proxy by saying "blocked".
    beyond_doubt = len(page.text) > SHORT_PAGE or said.confidence >= _BEYOND_DOUBT
    if labelled and restricts and (notice is None or notice in DOORS or beyond_doubt):
        return said
    if notice and notice != AGE_GATE:
        return Prediction(Outcome.NO_CONTENT, reason=f"the page is {notice}")
    if notice or _RATED_MATURE.search(rating):
        # What lies behind may be anything, so it is never called harmless.
        reason = f"the page is {notice or 'rated for mature readers'}"
        return said if restricts else Prediction(Outcome.UNCERTAIN, top=said.top, reason=reason)
    if page.shell and terms < _THIN_PAGE:
        return Prediction(Outcome.NO_CONTENT, reason="the page is an empty script shell")
    if terms <= _FEW_TERMS and not labelled:
        return Prediction(Outcome.NO_CONTENT, reason="the page has next to no words")
    return said
