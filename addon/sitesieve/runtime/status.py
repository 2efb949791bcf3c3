"""Shared memory in which each worker posts how it is doing. A full disk does not silence it."""

import json
import mmap
import zlib
from dataclasses import asdict, dataclass

_SLOT = 16_384
_FAULT_LENGTH = 300


@dataclass(frozen=True)
class Status:
    time: float
    model_id: str
    requests: dict[str, int]
    """By action, since the worker started."""
    fetches: dict[str, int]
    """By the state that they gave, since the worker started."""
    fetching: int
    connections: int
    faults: dict[str, str]
    """What is wrong now, by part: settings, store or log. Filtering goes on despite each."""


class Board:
    """Make it before forking."""

    def __init__(self, workers: int) -> None:
        self._slots = [mmap.mmap(-1, _SLOT) for _ in range(workers)]
        self._last: list[Status | None] = [None] * workers

    def post(self, worker: int, status: Status) -> None:
        faults = {part: text[:_FAULT_LENGTH] for part, text in status.faults.items()}
        # zlib's checksum lets a reader tell that it met half a write, with no lock to be left held.
        data = zlib.compress(json.dumps(asdict(status) | {"faults": faults}).encode(), 0)
        self._slots[worker][: len(data)] = data

    def read(self) -> list[Status | None]:
        """Each worker's latest status; None for one that has posted none."""
        for worker, slot in enumerate(self._slots):
            try:
                self._last[worker] = Status(**json.loads(zlib.decompress(slot[:])))
            except zlib.error:
                continue
        return list(self._last)
