"""The written rules that may overrule the SVM and the gate: notices, ratings and site names.

Each rule takes a prediction and returns it or another. `Model.judge` applies them in this order.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.notices import AGE_GATE, ENTRY_SCREENS, SHORT_PAGE, notice_in
from sitesieve_model.page import Page
from sitesieve_model.prediction import Prediction, PredictionState

# A page of this many terms is scored, but is not worth a reviewer's time if the gate rejects it.
_FEW_TERMS = 3
# A page with fewer terms says too little to outweigh its site's name, or to describe a script.
_THIN_PAGE = 16
# A restricted label with this confidence stands even if the page reads as a notice.
_HIGH_CONFIDENCE = 0.9
_RATED_ADULT = re.compile(r"(?i)\brta-5042-1996-1400-1577-rta\b|\badult\b")
_RATED_MATURE = re.compile(r"(?i)\b(?:mature|restricted)\b")


def apply_notices(prediction: Prediction, page: Page, term_count: int, rating: str) -> Prediction:
    """Withdraw the guess if the page is not the site's real content."""
    notice = notice_in(page)
    if prediction.has_restricted_label and _outweighs_notice(prediction, page, notice):
        return prediction
    if notice and notice != AGE_GATE:
        return _no_content(f"the page is {notice}")
    if notice == AGE_GATE:
        return _never_ordinary(prediction, f"the page is {AGE_GATE}")
    if _RATED_MATURE.search(rating):
        return _never_ordinary(prediction, "the page is rated for mature readers")
    if page.shell and term_count < _THIN_PAGE:
        return _no_content("the page is an empty script shell")
    if term_count <= _FEW_TERMS and prediction.state is not PredictionState.LABELLED:
        return _no_content("the page has next to no words")
    return prediction


def apply_rating(prediction: Prediction, rating: str, categories: Collection[str]) -> Prediction:
    """Label a page that rates itself adult, unless it has a restricted label already."""
    if not _RATED_ADULT.search(rating) or "adult" not in categories:
        return prediction
    if prediction.has_restricted_label:
        # At the gate's own confidence, a stricter `accuracy` would let the page through.
        return replace(prediction, confidence=1.0)
    return Prediction(
        state=PredictionState.LABELLED,
        guess="adult",
        confidence=1.0,
        top=prediction.top,
        reason="it rates itself adult",
    )


def categories_open_to_name(
    prediction: Prediction, term_count: int, name_categories: Collection[str]
) -> Collection[str]:
    """Those of `name_categories` that the site's name is allowed to give this page.

    A name may be a pun or a cause, so it never overrules a page that reads as something else.
    """
    if prediction.guess is None or (
        term_count < _THIN_PAGE and not prediction.has_restricted_label
    ):
        return name_categories
    return (prediction.guess,) if prediction.guess in name_categories else ()


def apply_name(prediction: Prediction, by_name: Prediction, allowed: Collection[str]) -> Prediction:
    """Take the label that the site's name gives, if it is one of those `allowed`."""
    if by_name.guess not in allowed:
        return prediction
    if prediction.has_restricted_label:  # the same label, which now holds at a stricter `accuracy`
        return replace(prediction, confidence=max(prediction.confidence, by_name.confidence))
    return replace(by_name, top=prediction.top, reason=f"{by_name.reason}; {prediction.reason}")


def _outweighs_notice(prediction: Prediction, page: Page, notice: str | None) -> bool:
    """A casino must not get through by calling itself "404", nor a proxy by saying "blocked"."""
    if notice is None or notice in ENTRY_SCREENS:
        return True
    return len(page.text) > SHORT_PAGE or prediction.confidence >= _HIGH_CONFIDENCE


def _never_ordinary(prediction: Prediction, reason: str) -> Prediction:
    """Keep only a restricted guess: anything may lie behind an age check."""
    if prediction.guess in RESTRICTED:
        return prediction
    return Prediction(PredictionState.UNCERTAIN, top=prediction.top, reason=reason)


def _no_content(reason: str) -> Prediction:
    return Prediction(PredictionState.NO_CONTENT, reason=reason)
