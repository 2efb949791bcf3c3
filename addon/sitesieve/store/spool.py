"""Counts that the store could not take. They wait in one file, for any process to add later."""

from collections import Counter
from pathlib import Path

import msgspec

from sitesieve.files.atomic import write_whole
from sitesieve.files.locks import locked
from sitesieve.store.demand import DemandCounts

_MAX_SITES = 100_000


class _Saved(msgspec.Struct):
    requests: list[tuple[str, int]]
    visitors: list[tuple[str, str]]
    traffic: list[tuple[tuple[int, str, str, str], int]]


def add(file: Path, counts: DemandCounts) -> None:
    """Raises OSError."""
    if not (counts.requests or counts.traffic):
        return
    with locked(file.with_suffix(".lock")):
        total = _read(file)
        total.update(counts)
        saved = _Saved(
            requests=total.requests.most_common(_MAX_SITES),
            visitors=list(total.visitors)[:_MAX_SITES],
            traffic=list(total.traffic.items()),
        )
        write_whole(file, msgspec.json.encode(saved).decode())


def take(file: Path) -> DemandCounts:
    """Remove what is waiting, and return it."""
    with locked(file.with_suffix(".lock")):
        counts = _read(file)
        file.unlink(missing_ok=True)
    return counts


def _read(file: Path) -> DemandCounts:
    try:
        saved = msgspec.json.decode(file.read_bytes(), type=_Saved)
    except (FileNotFoundError, msgspec.DecodeError):
        return DemandCounts()
    return DemandCounts(
        Counter(dict(saved.requests)), set(saved.visitors), Counter(dict(saved.traffic))
    )
