"""Putting a backup in place. What it replaces is first saved as a backup of its own."""

import filecmp
import shutil
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from sitesieve.admin.backup import archive, contents
from sitesieve.files.atomic import replacing
from sitesieve.files.ownership import copy_owner
from sitesieve.home import Home
from sitesieve.policy.presets import preset
from sitesieve.settings import last_good
from sitesieve.store import health, transfer
from sitesieve.store.database import NewerStore, Store, StoreError, sqlite_file
from sitesieve_model.errors import InputError

KEPT = "before-restore-"


@dataclass(frozen=True)
class Restored:
    manifest: archive.BackupManifest
    store: bool
    files: list[str]
    kept: list[Path]
    """Where the state that was replaced is now."""


def restore(file: Path, home: Home, *, replace: bool, only: str | None = None) -> Restored:
    """`only` is "store" or "files". Without `replace`, nothing of value is overwritten."""
    with archive.scratch(home) as scratch, ExitStack() as stack:
        folder, kept = Path(scratch), []
        manifest = archive.unpack(file, home, folder)
        members = [] if only == "store" else manifest.files
        files = {member: archive.place(home, member) for member in members}
        overwritten = {m: path for m, path in files.items() if _would_be_lost(path, folder / m)}
        losses = [str(path) for path in overwritten.values()]
        present, database = None, sqlite_file(home.database)
        with_store = only != "files" and manifest.rows is not None
        if with_store:
            staged = stack.enter_context(closing(archive.staged_store(folder)))
            if (fault := _unusable(home)) and database:
                _require_replace([f"the {fault} {database}", *losses], replace)
                kept.append(_set_aside(database, home))
            store = stack.enter_context(closing(Store(home.database)))
            # One transaction, so that no review falls between what is saved and what is replaced.
            db = stack.enter_context(transfer.exclusive(store))
            if not transfer.is_unused(db):
                present, losses = db, [f"the store {store.name}", *losses]
        if losses:
            _require_replace(losses, replace)
            saved = _unused_name(home, ".zip")
            kept.append(saved)
            archive.write(saved, home, present, contents.as_found(home).files | overwritten)
            copy_owner(saved, like=home.state)
        if with_store:
            with staged.read() as source:
                transfer.replace(source, db)
        stack.close()
        if with_store and database:
            copy_owner(database, like=home.state)
        home.remember_store()
        if with_store:
            home.store_snapshot.unlink(missing_ok=True)
        if archive.POLICY in files:
            home.mark_policy(old=manifest.old_policy)
        if archive.LAST_GOOD in files:
            shutil.rmtree(home.last_good_files, ignore_errors=True)
            last_good.record_source(home)
        for member, path in files.items():
            _put(folder / member, path, home)
    return Restored(manifest, with_store, members, kept)


def _would_be_lost(present: Path, coming: Path) -> bool:
    if not present.exists() or filecmp.cmp(present, coming, shallow=False):
        return False
    # Any command writes the starter policy into a new state folder.
    return present.suffix != ".toml" or present.read_bytes() != preset("starter").encode()


def _require_replace(losses: list[str], replace: bool) -> None:
    if not replace:
        more = f" and {len(losses) - 3} more" if len(losses) > 3 else ""
        raise InputError(
            f"this would replace {', '.join(losses[:3])}{more}; nothing was changed.\n"
            "With --replace it goes ahead, and first saves them in the state folder."
        )


def _unusable(home: Home) -> str | None:
    """Why the store is a SQLite file to set aside, as opposed to one locked or out of reach."""
    try:
        with closing(Store(home.database)) as store:
            return health.damage(store) and "damaged"
    except NewerStore as error:
        if sqlite_file(home.database):
            return "newer release's"
        raise InputError(f"{error}, or restore into a new, empty database") from None
    except StoreError as error:
        if not health.means_damage(error):
            raise
        return "damaged"


def _set_aside(file: Path, home: Home) -> Path:
    aside = _unused_name(home, ".db")
    for suffix in ("-wal", "-shm", ""):
        if (part := Path(f"{file}{suffix}")).exists():
            shutil.move(part, f"{aside}{suffix}")
    return aside


def _unused_name(home: Home, suffix: str) -> Path:
    while (name := home.state / f"{KEPT}{time.strftime('%Y%m%d-%H%M%S')}{suffix}").exists():
        time.sleep(0.2)
    return name


def _put(source: Path, path: Path, home: Home) -> None:
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir(mode=0o700)
            copy_owner(folder, like=home.state)
    new = not path.exists()
    with replacing(path) as out, source.open("rb") as data:
        shutil.copyfileobj(data, out)
    if new:
        copy_owner(path, like=home.state)
