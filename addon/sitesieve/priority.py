"""Letting traffic go ahead of classifying, for as long as the machine has time for both.

Linux wakes a worker at once on a core that runs only a process of its idle class. Under any other
class the worker may wait out a time slice, however high the other's nice value. But the idle class
gets next to nothing of a full machine, and a late verdict lets a request through unjudged. So the
classifiers are in it only while a core has time to spare.
"""

import os
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

_SPARE_CORES = 0.25


def can_give_way() -> bool:
    """Any process may enter the idle class, but leaving it takes the right to raise a priority."""
    if sys.platform != "linux" or os.sched_getscheduler(0) != os.SCHED_OTHER:
        return False
    try:
        _idle_seconds()
        os.nice(-1)
    except OSError:
        return False
    os.nice(1)
    return True


class GiveWay:
    def __init__(self) -> None:
        self._at, self._idle = time.monotonic(), _idle_seconds()
        self._yielding: Collection[int] = ()

    def steer(self, pids: Collection[int]) -> None:
        """Set the class of these processes by how idle the machine was since the last call."""
        now, idle = time.monotonic(), _idle_seconds()
        spare = idle - self._idle > _SPARE_CORES * (now - self._at)
        self._at, self._idle = now, idle
        # Raising is done every time: a thread that started meanwhile took its maker's class.
        if not spare or pids != self._yielding:
            policy = os.SCHED_IDLE if spare else os.SCHED_OTHER
            for thread in _threads(pids):
                with suppress(OSError):
                    os.sched_setscheduler(thread, policy, os.sched_param(0))
        self._yielding = pids if spare else ()


def _idle_seconds() -> float:
    """Summed over the cores that we may use. Time spent waiting for a disk is idle too."""
    ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    rows = (line.split(maxsplit=6) for line in Path("/proc/stat").read_text().splitlines())
    ticks = sum(int(row[4]) + int(row[5]) for row in rows if row[0] in ours)
    return ticks / os.sysconf("SC_CLK_TCK")


def _threads(pids: Collection[int]) -> Iterator[int]:
    """Those of the processes and of their descendants, such as one that compiles a list."""
    for pid in pids:
        with suppress(OSError):  # it has just ended
            for task in Path(f"/proc/{pid}/task").iterdir():
                yield int(task.name)
                with suppress(OSError):
                    yield from _threads(list(map(int, (task / "children").read_text().split())))
