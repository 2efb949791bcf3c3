"""Who owns the files that we make, and who may read them."""

import os
from pathlib import Path


def private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def copy_owner(path: Path, like: Path) -> None:
    """When root makes a file in the service's folder, the service must still be able to open it."""
    if os.geteuid() == 0:
        owner = like.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
