"""The time by which old records are deleted, which a wrong system clock cannot move.

The trusted time advances while a proxy runs. A system clock that is ahead of it may be wrong, or
the machine may have been off. It is believed once it has kept that lead for long enough.
"""

import time
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from sitesieve.files.atomic import write_whole
from sitesieve.logs.accesslog import day_at
from sitesieve.verdict import DAY, HOUR, MINUTE

TOLERANCE = 10 * MINUTE
# A difference is believed after a tenth of its size in running time, within these bounds.
_SHORTEST_WAIT, _LONGEST_WAIT = HOUR, 3 * DAY
# A weekend without power is no cause for a warning.
_USUAL_DIFFERENCE = 4 * DAY


@dataclass
class TrustedClock:
    time: float
    monotonic: float = 0
    """The system's running time at the last `advance`, by whichever process."""
    difference: float = 0
    """By how much the system clock is ahead, or if negative behind."""
    waited: float = 0
    """The running time for which it has differed so."""
    behind: tuple[float, float] | None = None
    """The first and last times that a slow clock showed, until the store's rows are mended."""
    true_days: dict[str, str] = field(default_factory=dict)
    """When log files were written, by the date that a wrong clock gave them."""

    @property
    def is_behind(self) -> bool:
        return self.difference < 0

    def advance(self, system_time: float, ran_for: float) -> None:
        self.time += ran_for
        difference = system_time - self.time
        if abs(difference) <= TOLERANCE:
            self.time, self.difference, self.waited = system_time, 0, 0
        elif self._still_differs_by(difference):
            self.waited += ran_for
        else:
            self.difference, self.waited = difference, 0
        if self.difference and self.waited >= self.wait():
            self.time += self.difference
            self.advance(system_time, 0)
        if self.is_behind:
            first, last = self.behind or (system_time, system_time)
            self.behind = min(first, system_time), max(last, system_time)
            self.true_days[day_at(system_time)] = day_at(self.time)

    def wait(self) -> float:
        return min(max(abs(self.difference) / 10, _SHORTEST_WAIT), _LONGEST_WAIT)

    def note_log_days(self, days: set[str], system_time: float) -> None:
        """`days` are the dates of the log's files. One in the future counts as written today."""
        today = day_at(system_time)
        self.true_days = {day: true for day, true in self.true_days.items() if day in days}
        if self.is_behind:
            return
        for day in days:
            if day > today:
                self.true_days.setdefault(day, today)
            elif self.true_days.get(day, day) < day:  # its date has come, so it has new lines
                del self.true_days[day]

    def _still_differs_by(self, difference: float) -> bool:
        """A machine that is off each night gets further ahead, and must not start waiting anew."""
        if self.difference > 0:
            return difference > self.difference - TOLERANCE
        return self.is_behind and abs(difference - self.difference) <= TOLERANCE


def warning(clock: TrustedClock) -> str | None:
    if abs(clock.difference) < _USUAL_DIFFERENCE:
        return None
    days = f"{abs(clock.difference) / DAY:,.0f} days {'behind' if clock.is_behind else 'ahead of'}"
    hours = (clock.wait() - clock.waited) / HOUR
    return (
        f"the clock is {days} the time at which sitesieve last ran; set it right if it is wrong. "
        f"Old records are deleted by it only after {hours:.0f} more hours of running"
    )


def load(file: Path) -> TrustedClock | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=TrustedClock)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def save(file: Path, clock: TrustedClock) -> None:
    write_whole(file, msgspec.json.encode(clock).decode())


class ClockJumps:
    """Notices that the system clock was set, or that the machine slept."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def jumped(self) -> bool:
        """Whether it did since the last call."""
        before, self._offset = self._offset, time.time() - time.monotonic()
        return abs(self._offset - before) > MINUTE
