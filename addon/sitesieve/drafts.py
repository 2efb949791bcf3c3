"""Replacing a file so that a reader, a crash or a full disk never meets half of it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sitesieve_model.errors import InputError


@contextmanager
def replacing(file: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """What is written takes the file's place once it is all on disk, or not at all."""
    file = file.resolve()
    if not file.parent.is_dir():
        raise InputError(f"{file.parent}: no such folder")
    if file.exists() and not file.is_file():
        raise InputError(f"{file} is not a plain file; name one")
    draft = file.with_name(f".{file.name}.{secrets.token_hex(4)}")
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as out:
            yield out
            out.flush()
            os.fsync(out.fileno())
        if file.exists():
            hand_over(draft, like=file)
        draft.replace(file)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(file)
        raise
    finally:
        draft.unlink(missing_ok=True)


def hand_over(path: Path, like: Path) -> None:
    """What root makes in the service's folder must be the service's, or it could not open it."""
    if os.geteuid() == 0:
        owner = like.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
