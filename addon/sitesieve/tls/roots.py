"""How origins' certificates are checked, and against which roots."""

import hashlib
import os
import ssl
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Self

import certifi

from sitesieve.files.atomic import write_whole
from sitesieve_model.errors import InputError


@dataclass(frozen=True)
class Roots:
    """Mozilla's roots and the administrator's own, for libcurl."""

    own_pem: bytes = b""

    @classmethod
    def load(cls, ca_file: Path | None) -> Self:
        if not ca_file:
            return cls()
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(ca_file)
        except ssl.SSLError:
            message = f"network.ca_file: {ca_file} holds no certificate in PEM form"
            raise InputError(message) from None
        return cls(ca_file.read_bytes())

    def file(self) -> str:
        """The path of one PEM file with them all. libcurl caches roots only from a single file."""
        if not self.own_pem:
            return certifi.where()
        descriptor = _anonymous_bundle(self.own_pem)
        os.lseek(descriptor, 0, os.SEEK_SET)  # outside Linux, opening /dev/fd shares the offset
        return f"/dev/fd/{descriptor}"


def bundle_file(ca_file: Path, folder: Path) -> Path:
    """Mozilla's roots and those of `ca_file`, in one PEM file in `folder`.

    It is named for its content, since mitmproxy caches roots by the name of their file.
    """
    pem = _with_mozillas(ca_file.read_bytes())
    file = folder / f"origin-roots-{hashlib.sha256(pem).hexdigest()[:12]}.pem"
    if not file.exists():
        write_whole(file, pem.decode(errors="replace"))
    return file


@cache
def _anonymous_bundle(own_pem: bytes) -> int:
    """It is never closed: libcurl knows roots by their path, which must not come to mean others."""
    with _anonymous_file() as file:
        file.write(_with_mozillas(own_pem))
        return os.dup(file.fileno())


def _anonymous_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):  # which works on a full disk
        return os.fdopen(os.memfd_create("roots"), "wb")
    return tempfile.TemporaryFile()


def _with_mozillas(own_pem: bytes) -> bytes:
    return Path(certifi.where()).read_bytes() + b"\n" + own_pem
