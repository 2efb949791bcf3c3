"""The child process that downloads and compiles one source.

Compiling millions of names takes a gigabyte and holds the GIL. Done here, the proxy keeps
answering and the memory goes back to the system.
"""

import asyncio
import json
import pickle
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from subprocess import PIPE, Popen, TimeoutExpired
from threading import Event
from typing import TYPE_CHECKING

from sitesieve.files.locks import locked
from sitesieve.lists.cache import Slot, Status, origin_of_download
from sitesieve.lists.files import Unusable, is_packed
from sitesieve.lists.table import Table
from sitesieve_model.errors import InputError

if TYPE_CHECKING:
    from sitesieve.policy.schema import Network

MAX_SECONDS = 1800
# A list of at least this many entries does not lose half of them overnight unless it is damaged.
SHRINK_FLOOR = 100


class Outcome(StrEnum):
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    FAILED = "failed"


@dataclass(frozen=True, repr=False)  # `upstream` may hold a password
class Fetch:
    only_due: bool
    force: bool
    upstream: str | None
    network: "Network"


def run(slot: Slot, fetch: Fetch | None = None, stop: Event | None = None) -> Outcome:
    """Bring a slot up to date in a child process; only `fetch` lets it use the network.

    Raises InputError with the cause alone, for the caller to name the source.
    """
    deadline = time.monotonic() + MAX_SECONDS
    with Popen(
        [sys.executable, "-P", "-m", __name__], stdin=PIPE, stdout=PIPE, stderr=PIPE
    ) as child:
        try:
            # Not on the command line, which any user can read, nor through `communicate`, which
            # forgets what it has not sent by its first timeout.
            assert child.stdin
            pickle.dump((slot, fetch), child.stdin)
            while True:
                with suppress(TimeoutExpired):
                    output, _ = child.communicate(timeout=0.2)
                    break
                if stop and stop.is_set():
                    raise InputError("the update was interrupted")
                if time.monotonic() > deadline:
                    raise InputError(f"it was not ready after {MAX_SECONDS // 60} minutes")
        finally:
            child.kill()
    if child.returncode:
        raise InputError(f"compiling it ended with status {child.returncode}; is memory short?")
    answer = json.loads(output)
    if "error" in answer:
        raise InputError(answer["error"])
    return Outcome(answer["outcome"])


def work(slot: Slot, fetch: Fetch | None) -> Outcome:
    """The child's side of `run`."""
    # Whoever waited here finds the work done, and does not repeat it.
    with locked(slot.file("lock")):
        if fetch is None or not slot.remote:
            return _compile(slot)
        if fetch.only_due and not slot.due():
            return Outcome.UNCHANGED
        status = replace(slot.status(), tried_at=time.time())
        try:
            outcome, etag = _refresh(slot, fetch, status)
        except (InputError, OSError) as error:
            slot.save_status(replace(status, error=describe(error)))
            raise
        slot.save_status(Status(status.tried_at, time.time(), etag=etag))
        return outcome


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)


def _compile(slot: Slot) -> Outcome:
    from sitesieve.lists.build import build

    if slot.fresh_table():
        return Outcome.UNCHANGED
    origin = slot.origin()  # before reading: a list that changes meanwhile is compiled again
    try:
        compiled = build(slot.content, slot.category, origin)
        if compiled.summary.skipped and not compiled.summary.entries:
            first = compiled.summary.skipped[0]
            raise Unusable(f"no line of it can be used; {first.samples[0]} is {first.reason}")
        if slot.content.is_file() and not slot.content.stat().st_size and _last_count(slot):
            raise Unusable("it is empty, as after a failed save; to clear it, leave a # comment")
    except Unusable as error:
        if not slot.remote:
            slot.save_status(Status(time.time(), error=str(error), refused=origin))
        raise
    slot.save("index", compiled.data)
    return Outcome.UPDATED


def _refresh(slot: Slot, fetch: Fetch, status: Status) -> tuple[Outcome, str | None]:
    from sitesieve.lists.build import build
    from sitesieve.lists.download import download

    current = slot.fresh_table() if slot.content.exists() else None
    etag = status.etag if current and not fetch.force else None
    got = asyncio.run(download(slot.source, etag, fetch.upstream, fetch.network))
    if got is None:
        return Outcome.UNCHANGED, etag
    if current and got.data == slot.content.read_bytes():
        return Outcome.UNCHANGED, got.etag
    # Saved now, so that a child killed for its memory is not started again every minute.
    slot.save_status(replace(status, error="the last download has not finished compiling"))
    draft = slot.draft("download", got.data)
    try:
        compiled = build(draft, slot.category, origin_of_download(draft))
        if not compiled.summary.entries:
            raise Unusable("the server sent nothing that can be used as a list")
        if not fetch.force:
            # Packed files check themselves. Text cut in mid-line can turn bet.com.au into bet.com.
            if not (got.framed or is_packed(got.data) or got.data.endswith((b"\n", b"\r"))):
                raise _doubt("it ends in mid-line and the server gave no length")
            if (count := compiled.summary.entries) * 2 < (last := _last_count(slot)):
                raise _doubt(f"it has {count:,} entries where it had {last:,}")
        index = slot.draft("index", compiled.data)
        draft.replace(slot.content)
        index.replace(slot.file("index"))
    finally:
        draft.unlink(missing_ok=True)
    return Outcome.UPDATED, got.etag


def _last_count(slot: Slot) -> int:
    """Entries in the last good copy, or 0 if too few for their loss to be a sign of damage."""
    last = Table.open(slot.file("index"))
    return last.summary.entries if last and last.summary.entries >= SHRINK_FLOOR else 0


def _doubt(sign: str) -> Unusable:
    return Unusable(f"{sign}, so it may be cut short; `sitesieve lists update --force` accepts it")


def main() -> None:
    slot, fetch = pickle.load(sys.stdin.buffer)
    try:
        answer = {"outcome": str(work(slot, fetch))}
    except (InputError, OSError) as error:
        answer = {"error": describe(error)}
    except Exception as error:  # its message could quote the URL
        place = traceback.extract_tb(error.__traceback__)[-1]
        answer = {"error": f"{type(error).__name__} at {place.filename}:{place.lineno}"}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
