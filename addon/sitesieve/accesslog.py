"""The access log: JSON Lines, one file a day, shared by all workers."""

import fcntl
import json
import time
from collections.abc import Iterable, Mapping
from ipaddress import ip_network
from pathlib import Path

from sitesieve.home import private


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def anonymous(client: str) -> str:
    """The client's network in place of its address."""
    return str(ip_network((client, 48 if ":" in client else 24), strict=False).network_address)


def files(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob("access-*.jsonl"))


def file_for(folder: Path, seconds: float) -> Path:
    return folder / f"access-{timestamp(seconds)[:10]}.jsonl"


def append(file: Path, records: Iterable[Mapping[str, object]]) -> None:
    """Add whole lines or none: a full disk leaves no half line to spoil the next."""
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with open(file, "ab", buffering=0, opener=private) as out:
        fcntl.flock(out, fcntl.LOCK_EX)
        end = out.seek(0, 2)
        if out.write(data) < len(data):
            out.truncate(end)
            raise OSError(f"{file}: no space left")


def expire(folder: Path, keep_days: int, now: float) -> None:
    oldest = file_for(folder, now - keep_days * 86400)
    for file in files(folder):
        if file < oldest:
            file.unlink(missing_ok=True)
