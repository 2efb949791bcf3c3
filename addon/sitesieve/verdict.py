"""What is known of a site from its front page, and for how long that holds."""

from dataclasses import dataclass, replace
from enum import StrEnum

from sitesieve_model.page import Page

MINUTE, HOUR, DAY = 60, 3600, 86400


class State(StrEnum):
    LABELLED = "labelled"
    UNCERTAIN = "uncertain"
    NO_CONTENT = "no_content"
    UNREACHABLE = "unreachable"
    INTERNAL = "internal"
    PENDING = "pending"


_LIFETIME = {State.LABELLED: 30 * DAY, State.UNCERTAIN: 7 * DAY, State.NO_CONTENT: DAY}


@dataclass(frozen=True, slots=True)
class Evidence:
    """Why a verdict is what it is. It stays in the store: deciding does not need it."""

    reason: str = ""
    title: str = ""
    description: str = ""
    terms: tuple[str, ...] = ()
    top: tuple[tuple[str, float], ...] = ()
    page: Page | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    name: str
    """A site, or one of its hosts that has a front page of its own."""
    state: State
    guess: str | None
    confidence: float
    model_id: str
    judged_at: float
    expires_at: float
    failures: int = 0
    """Fetches in a row that brought no page worth keeping."""
    seen: str | None = None
    """The category of a user's view of this page. It can restrict, but it is not a label."""

    @property
    def category(self) -> str | None:
        return self.guess if self.state is State.LABELLED else None

    @property
    def has_page(self) -> bool:
        return self.state in (State.LABELLED, State.UNCERTAIN)

    def due(self, now: float, model_id: str) -> bool:
        """Whether to fetch again. The verdict still serves until that succeeds."""
        return now >= self.expires_at or (model_id != self.model_id and not self.failures)


def expiry(state: State, failures: int, now: float) -> float:
    if failures:
        return now + min(MINUTE << min(failures, 10), 6 * HOUR)
    return now + _LIFETIME[state]


def succeed(old: Verdict | None, new: Verdict) -> tuple[Verdict, bool]:
    """The verdict to keep after a fetch, and whether it is the new one.

    An outage or a bot wall does not wash a site's label away.
    """
    if old is None or (new.has_page and not new.failures):
        return new, True
    failures = old.failures + 1
    retry = expiry(new.state, failures, new.judged_at)
    if old.has_page and not (new.category and not old.category):
        return replace(old, failures=failures, expires_at=retry), False
    if new.failures:
        new = replace(new, failures=failures, expires_at=retry)
    return replace(new, seen=old.seen), True
