"""The files that make up a list: one by itself, or those in a folder or an archive."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from w3lib.encoding import read_bom

from sitesieve_model.errors import InputError

MAX_UNPACKED = 512 * 2**20

_MEMBER = re.compile(r"(domains|urls|usage|expressions)(?:\.txt|\.gz)?", re.IGNORECASE)
_PACKINGS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ\0": lzma}
_ZIP = b"PK\3\4"
_DAMAGE = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    ValueError,  # a zip file with a wrong offset
)


class Unusable(InputError):
    """What is wrong with a list's content. The caller knows what to call the list."""


@dataclass(frozen=True)
class Part:
    """One file. In a squidGuard tree, `folder` names its category and `role` is its own name."""

    data: bytes
    folder: str = ""
    role: str = ""

    def lines(self) -> IO[str]:
        encoding = read_bom(self.data)[0] or "utf-8"
        return io.TextIOWrapper(io.BytesIO(self.data), encoding, errors="replace")


def read(path: Path) -> list[Part]:
    """Every file that matters at `path`, unpacked. Packing is told by content, as URLs hide it."""
    budget = _Budget()
    try:
        if path.is_dir():
            parts = [
                Part(budget.read(file.open("rb")), file.parent.resolve().name, _role(file.name))
                for file in members(path)
            ]
            if not parts:
                raise Unusable('this folder holds no "domains" or "urls" file; name a list in it')
            return parts
        data = budget.read(path.open("rb"))
        if _is_tar(data):
            return _in_archive(_tar_files(data), _Budget())
        if data.startswith(_ZIP):
            return _in_archive(_zip_files(data), _Budget())
        return [Part(data)]
    except RuntimeError:
        raise Unusable("the zip file has a password or an unusual method; unpack it") from None
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # bz2 reports damage as a bare OSError
            raise
        raise Unusable("the archive is damaged or cut short; fetch it again") from None


def is_packed(data: bytes) -> bool:
    """Whether this is a compressed file or an archive, in which `read` would notice a cut."""
    return data.startswith((*_PACKINGS, _ZIP)) or _is_tar(data)


def _is_tar(data: bytes) -> bool:
    return data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:257]


def stamp(path: Path) -> str:
    """A value that changes whenever the list at `path` does."""
    files = members(path) if path.is_dir() else [path]
    stats = ((file, file.stat()) for file in files)
    return repr([(str(file), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats])


def _role(name: str) -> str:
    found = _MEMBER.fullmatch(name)
    return found[1].lower() if found else ""


def members(root: Path) -> list[Path]:
    """A tree's files, each once: UT1 gives some folders a second name through a link."""

    def refuse(error: OSError) -> None:
        raise error

    found: list[Path] = []
    seen: set[Path] = set()
    for name, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(name).resolve()
        folders[:] = [] if folder in seen else [f for f in folders if not f.startswith(".")]
        if folder not in seen:
            seen.add(folder)
            found += (folder / file for file in files if _role(file))
    return sorted(found)


class _Budget:
    """Reads and decompresses files, up to a limit on them all."""

    def __init__(self) -> None:
        self.left = MAX_UNPACKED

    def read(self, file: IO[bytes]) -> bytes:
        data = self._within_limit(file)
        for _ in range(2):  # a server may gzip a file that is compressed already
            for magic, packing in _PACKINGS.items():
                if data.startswith(magic):
                    data = self._within_limit(packing.open(io.BytesIO(data)))
                    break
        self.left -= len(data)
        return data

    def _within_limit(self, file: IO[bytes]) -> bytes:
        with file:
            data = file.read(self.left + 1)
        if len(data) > self.left:
            raise Unusable(f"it is larger than {MAX_UNPACKED >> 20} MB unpacked; split it")
        return data


type _Files = dict[str, Callable[[], IO[bytes] | None]]


def _tar_files(data: bytes) -> _Files:
    archive = tarfile.TarFile(fileobj=io.BytesIO(data))
    files: _Files = {m.name: partial(archive.extractfile, m) for m in archive if m.isfile()}
    # tarfile takes a cut between two members for the end of the archive.
    if data[archive.offset : archive.offset + tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    return files


def _zip_files(data: bytes) -> _Files:
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {m.filename: partial(archive.open, m) for m in archive.infolist() if not m.is_dir()}


def _in_archive(files: _Files, budget: _Budget) -> list[Part]:
    """Members are read into memory, so their names never reach the disk."""
    paths = {name: PurePosixPath(name.replace("\\", "/")) for name in files}
    visible = [name for name, path in paths.items() if not path.name.startswith(".")]
    wanted = [name for name in visible if _role(paths[name].name)]
    if not wanted and len(visible) != 1:
        raise Unusable('the archive holds neither a single list nor a "domains" or "urls" file')
    return [
        Part(budget.read(file), paths[name].parent.name, _role(paths[name].name))
        for name in wanted or visible
        if (file := files[name]())
    ]
