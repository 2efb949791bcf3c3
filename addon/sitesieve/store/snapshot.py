"""This machine's copy of the labels, grants and model in use, to start from if the store is down.

The file's first line is the revision, so that a writer need not read the rest.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sitesieve.files.atomic import write_whole
from sitesieve.files.locks import locked
from sitesieve.store import changes
from sitesieve.store.database import Db
from sitesieve.store.updates import StoreChanges, read_all


@dataclass(frozen=True)
class Snapshot:
    store_name: str
    secret: bytes
    known: StoreChanges


def read(db: Db, store_name: str) -> Snapshot:
    return Snapshot(store_name, changes.secret(db), read_all(db, time.time()))


def save(file: Path, snapshot: Snapshot, *, replace_later: bool = False) -> bool:
    """False if it could not be written.

    Every process saves what it has read. Only one that has just read the whole store may
    `replace_later` revisions, which are left when the store is exchanged for an older one.
    """
    revision = snapshot.known.revision
    try:
        with locked(file.with_suffix(".lock")):
            if replace_later or _saved_revision(file) <= revision:
                write_whole(file, f"{revision}\n{msgspec.json.encode(snapshot).decode()}")
    except OSError:
        return False
    return True


def load(file: Path, store_name: str) -> Snapshot | None:
    """None if there is none of this store that this release can read."""
    try:
        saved = msgspec.json.decode(file.read_bytes().partition(b"\n")[2], type=Snapshot)
    except (OSError, msgspec.DecodeError):
        return None
    return saved if saved.store_name == store_name else None


def _saved_revision(file: Path) -> int:
    with suppress(FileNotFoundError, ValueError), file.open("rb") as lines:
        return int(lines.readline())
    return -1
