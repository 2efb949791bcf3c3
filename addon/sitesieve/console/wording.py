"""Numbers, times and names as the pages show them."""

import time
from collections.abc import Callable

from sitesieve.logs.accesslog import timestamp
from sitesieve.review import trail
from sitesieve.verdict import DAY, HOUR, MINUTE

STATES = {
    "labelled": "Labelled",
    "uncertain": "Uncertain",
    "no_content": "No content",
    "unreachable": "Unreachable",
    "internal": "Internal",
    "pending": "Not classified yet",
    "": "Settled by a rule",
}


def number(value: float) -> str:
    return f"{value:,.0f}"


def brief(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:g}"


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def percent(share: float | None, places: int = 0) -> str:
    return "–" if share is None else f"{share:.{places}%}"


def ago(then: float) -> str:
    seconds = time.time() - then
    if seconds >= DAY:
        return f"{counted(int(seconds // DAY), 'day')} ago"
    if seconds >= HOUR:
        return f"{seconds // HOUR:.0f} h ago"
    return f"{seconds // MINUTE:.0f} min ago" if seconds >= MINUTE else "just now"


FILTERS: dict[str, Callable[..., str]] = {
    "number": number,
    "brief": brief,
    "counted": counted,
    "percent": percent,
    "ago": ago,
    "timestamp": timestamp,
    "state": lambda state: STATES[state or ""],
    "described": trail.describe,
    "summary": trail.summary,
}
