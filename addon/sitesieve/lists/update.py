"""Refreshing lists, and reporting on them."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from sitesieve.lists import worker
from sitesieve.lists.cache import Slot
from sitesieve.lists.index import load, slots_of
from sitesieve.lists.table import Summary, Table
from sitesieve.lists.worker import Fetch, Outcome
from sitesieve.policy.schema import ListSource, Network
from sitesieve_model.errors import InputError

KEEP_UNUSED_DAYS = 30

# The administrator's own lists may share the folder, and must never match this.
_OURS = re.compile(r"([0-9a-f]{24})\.(?:new-)?(?:index|download|status)")


@dataclass(frozen=True)
class Report:
    source: str  # safe to log
    outcome: Outcome
    error: str | None
    summary: Summary | None  # of the copy now in use, which after a failure is the last good one
    as_of: float | None  # when that copy was downloaded, confirmed or, if local, compiled

    @property
    def failed(self) -> bool:
        return self.outcome is Outcome.FAILED

    def __str__(self) -> str:
        """One line, for a log or a terminal."""
        if self.summary is None:
            return f"{self.source}: {self.error or 'not downloaded yet'}"
        entries = f"{self.summary.entries:,} {'entry' if self.summary.entries == 1 else 'entries'}"
        if self.failed:
            return f"{self.source}: {self.error}; keeping the last good copy ({entries})"
        skipped = sum(omission.count for omission in self.summary.skipped)
        return f"{self.source}: {self.outcome}, {entries}, {skipped:,} skipped"


def due(sources: Sequence[ListSource], folder: Path) -> bool:
    """Whether `update(only_due=True)` has anything to download."""
    return any(slot.due() for slot in slots_of(sources, folder))


def update(
    sources: Sequence[ListSource],
    folder: Path,
    *,
    only_due: bool,
    upstream: str | None,
    network: Network,
    force: bool = False,
    stop: Event | None = None,
) -> list[Report]:
    """Download and compile each source, or only the URLs that are due. Blocks.

    A failure is reported, not raised, and leaves the last good copy in use. `force` accepts a
    download that only looks cut short. Setting `stop` makes this return at once, for a shutdown.
    """
    fetch = Fetch(only_due, force, upstream, network)
    slots = slots_of(sources, folder)
    reports = []
    for slot in slots:
        if (only_due and not slot.due()) or (stop and stop.is_set()):
            continue
        try:
            reports.append(_report(slot, worker.run(slot, fetch, stop), None))
        except (InputError, OSError) as error:
            reports.append(_report(slot, Outcome.FAILED, worker.describe(error)))
    _forget_unused(slots, folder)
    return reports


def survey(sources: Sequence[ListSource], folder: Path) -> list[Report]:
    """Each source as it stands, with a URL's last failure. Compiles, but does not download."""
    reports = []
    for slot in slots_of(sources, folder):
        error = slot.status().error if slot.remote else None
        try:
            load(slot)
        except InputError as refusal:
            error = str(refusal).removeprefix(f"{slot.label}: ")
        reports.append(_report(slot, Outcome.FAILED if error else Outcome.UNCHANGED, error))
    return reports


def _report(slot: Slot, outcome: Outcome, error: str | None) -> Report:
    table = None
    with suppress(OSError):
        table = Table.open(slot.file("index"))
    if table is None:
        return Report(slot.label, outcome, error, None, None)
    as_of = slot.status().good_at or table.summary.compiled_at
    return Report(slot.label, outcome, error, table.summary, as_of)


def _forget_unused(slots: Sequence[Slot], folder: Path) -> None:
    """Old files only: a draft policy may share the folder with the one in force."""
    used = {slot.key for slot in slots}
    with suppress(OSError):
        ours = [(found[1], f) for f in folder.iterdir() if (found := _OURS.fullmatch(f.name))]
        oldest = time.time() - KEEP_UNUSED_DAYS * 86400
        used |= {key for key, file in ours if file.stat().st_mtime > oldest}
        for key, file in ours:
            if key not in used:
                file.unlink()
