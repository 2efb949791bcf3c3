"""A last good copy of each file that the policy names, for when the file is missing or spoilt."""

import hashlib
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sitesieve.home import Home
from sitesieve.lists import files as list_files
from sitesieve.settings.named_files import NamedFile

_STAMP = ".stamp"


def path_of(home: Home, named: NamedFile) -> Path:
    """Where the copy is, if there is one."""
    folder = hashlib.sha256(named.written.encode()).hexdigest()[:16]
    name = Path(named.written).name.lstrip(".") or "list"
    return home.last_good_files / folder / name


def layout(source: Path, copy: Path) -> dict[Path, Path]:
    """Each file of a copy, and the file that it is made from."""
    if not source.is_dir():
        return {copy: source}
    members = list_files.members(source)
    # A folder's name is its category, and two folders in one tree may share a name.
    folders = dict.fromkeys(member.parent for member in members)
    places = {folder: copy / f"{n:04}" / folder.name for n, folder in enumerate(folders)}
    return {places[member.parent] / member.name: member for member in members}


def refresh(home: Home, named: NamedFile) -> None:
    """Copy the file if it has changed and is sound. The caller holds the lock. Raises OSError."""
    source, copy = named.path(home), path_of(home, named)
    stamp = list_files.stamp(source)
    with suppress(FileNotFoundError):
        if (copy.parent / _STAMP).read_text("utf-8") == stamp:
            return
    if not named.loads(home):
        return
    staged = copy.parent.with_suffix(".new")
    try:
        shutil.rmtree(staged, ignore_errors=True)
        for target, member in layout(source, staged / copy.name).items():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(member, target)
        (staged / _STAMP).write_text(stamp, "utf-8")
        if list_files.stamp(source) == stamp:  # or it was saved again after the check
            shutil.rmtree(copy.parent, ignore_errors=True)
            staged.rename(copy.parent)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def keep_only(home: Home, wanted: Collection[NamedFile]) -> None:
    folders = {path_of(home, named).parent for named in wanted}
    for folder in set(home.last_good_files.glob("*")) - folders:
        shutil.rmtree(folder, ignore_errors=True)


def substitutes(home: Home, wanted: Collection[NamedFile]) -> dict[str, Path]:
    """The copy of each file that does not load, by its path as the policy spells it."""
    copied = [named for named in wanted if path_of(home, named).exists()]
    return {named.written: path_of(home, named) for named in copied if not named.loads(home)}
