"""Stored front pages: those that reviewers labelled, and how a new model sees the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

from sitesieve.store import reviews, verdicts
from sitesieve.store.database import Store
from sitesieve.store.reviews import Review
from sitesieve_model.model import Model
from sitesieve_model.page import Page

# They bound the time and the memory of a retraining.
MAX_REVIEWS = 5_000
MAX_COMPARED = 20_000


@dataclass(frozen=True)
class LabelChange:
    site: str
    before: str | None
    """None where the model gives no label."""
    after: str | None
    requests: int


def reviewed(store: Store) -> tuple[list[tuple[Review, Page]], int]:
    """The latest labels, each with its page, which may be empty; and the number of older ones."""
    with store.read() as db:
        found = reviews.with_labels(db)
    latest = sorted(found, key=lambda review: review.at)[-MAX_REVIEWS:]
    pages = _pages(store, [review.name for review in latest])
    return list(zip(latest, pages, strict=True)), len(found) - len(latest)


def busiest(store: Store) -> list[tuple[str, int]]:
    """The names and requests of the sites whose label is the model's to give, by demand."""
    with store.read() as db:
        return verdicts.busiest_unreviewed(db, MAX_COMPARED)


def changes(
    store: Store, sites: Iterable[tuple[str, int]], old: Model, new: Model, accuracy: float | None
) -> Iterator[LabelChange]:
    """The sites whose stored page the two models label differently."""
    for some in batched(sites, 200):
        for (name, requests), page in zip(some, _pages(store, [n for n, _ in some]), strict=True):
            before, after = (_label(model, page, name, accuracy) for model in (old, new))
            if before != after:
                yield LabelChange(name, before, after, requests)


def _label(model: Model, page: Page, name: str, accuracy: float | None) -> str | None:
    said = model.judge(page, name)
    if said.guess and model.accepts(said.guess, said.confidence, accuracy):
        return said.guess
    return None


def _pages(store: Store, names: Sequence[str]) -> Iterator[Page]:
    for some in batched(names, 200):
        with store.read() as db:
            found = verdicts.pages(db, some)
        yield from (found.get(name, Page()) for name in some)
