"""Letting one process at a time do something."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sitesieve.files.ownership import copy_owner


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock a folder, or a file that is made if need be. Even kill -9 frees the lock."""
    if not path.exists():
        _make(path)
    handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def _make(file: Path) -> None:
    if not (folder := file.parent).exists():
        folder.mkdir(parents=True, exist_ok=True)
        copy_owner(folder, like=folder.parent)
    file.touch()
    copy_owner(file, like=folder)
