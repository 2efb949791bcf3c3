"""The backup file: a zip archive.

manifest.json    store.db       the store as a SQLite file, whichever database it came from
policy.toml      beside/...     the files that the policy names in its own folder
                 state/...      the CA, the console's password, review.jsonl, downloaded lists,
                                and the last good policy with copies of its files
"""

import datetime
import hashlib
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel

from sitesieve.files.atomic import replacing
from sitesieve.files.ownership import private
from sitesieve.home import Home
from sitesieve.store import transfer
from sitesieve.store.database import Db, Store
from sitesieve_model.errors import InputError

STORE, POLICY = "store.db", "policy.toml"
LAST_GOOD = "state/policy.last-good"
SCRATCH = ".backup-"
_MANIFEST = "manifest.json"
_FORMAT = 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class BackupManifest(BaseModel):
    product: Literal["sitesieve"]
    format: int
    made: datetime.datetime
    rows: dict[str, int] | None
    """None where there is no store in it."""
    store_sha256: str | None
    files: list[str]
    old_policy: bool = True
    """Whether the policy has the meaning of release 0.1.0, whose backups lack this key."""


def place(home: Home, member: str) -> Path:
    """Where a member belongs on this machine. Raises ValueError for any other name."""
    if member == POLICY:
        return home.policy
    folder, *parts = PurePosixPath(member).parts
    if folder not in ("state", "beside") or not parts or ".." in parts:
        raise ValueError(member)
    return (home.state if folder == "state" else home.policy.parent).joinpath(*parts)


def write(file: Path, home: Home, db: Db | None, files: Mapping[str, Path]) -> BackupManifest:
    with (
        replacing(file) as out,
        zipfile.ZipFile(
            out, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
        scratch(home) as folder,
    ):
        rows = digest = None
        if db:
            with closing(staged_store(Path(folder))) as copy, copy.write() as target:
                transfer.copy(db, target)
                rows = transfer.counts(target)
            archive.write(Path(folder, STORE), STORE)
            digest = _digest(Path(folder, STORE))
        for member, source in files.items():
            archive.write(source, member)
        now = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
        manifest = BackupManifest(
            product="sitesieve",
            format=_FORMAT,
            made=now,
            rows=rows,
            store_sha256=digest,
            files=list(files),
            old_policy=home.has_old_policy,
        )
        archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def unpack(file: Path, home: Home, folder: Path) -> BackupManifest:
    """Take every member out into `folder`, which checks its CRC, or refuse the whole archive."""
    refusal = InputError(f"{file} is damaged, or is not a sitesieve backup; nothing was changed")
    with file.open("rb") as source:
        try:
            archive = zipfile.ZipFile(source)
            manifest = BackupManifest.model_validate_json(archive.read(_MANIFEST))
            if manifest.format > _FORMAT:
                raise InputError(f"{file} is from a newer sitesieve; upgrade")
            names = manifest.files + ([] if manifest.rows is None else [STORE])
            size = sum(archive.getinfo(member).file_size for member in names)
            if size > shutil.disk_usage(folder).free:
                raise InputError(f"{home.state} needs {size / 1e6:,.0f} MB free to unpack {file}")
            for member in names:
                if member != STORE:
                    place(home, member)
                (folder / member).parent.mkdir(parents=True, exist_ok=True)
                with (
                    archive.open(member) as data,
                    open(folder / member, "xb", opener=private) as to,
                ):
                    shutil.copyfileobj(data, to)
            # An empty file is a sound database, and would replace the store with nothing.
            if STORE in names and _digest(folder / STORE) != manifest.store_sha256:
                raise refusal
        except _DAMAGE:
            raise refusal from None
    return manifest


def _digest(file: Path) -> str:
    with file.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest()


def staged_store(folder: Path) -> Store:
    """Opening a store of an earlier release brings it up to date."""
    return Store(f"sqlite:///{folder / STORE}", sync_to_disk=False)


def scratch(home: Home) -> tempfile.TemporaryDirectory[str]:
    """In the state folder, which is private and on a disk with room for a store."""
    return tempfile.TemporaryDirectory(prefix=SCRATCH, dir=home.state)
