"""The head of a response, and what receives a response as it arrives."""

import re
from dataclasses import dataclass
from typing import Protocol, Self

from sitesieve.fetch.heads import read_head

_MEDIA_TYPE = re.compile(r"(?ai)(?!unknown/|application/unknown)[\w.+-]+/")


@dataclass(frozen=True, slots=True)
class Head:
    status: int
    headers: dict[str, str]
    """By lower-case name. Malformed fields are left out."""

    @classmethod
    def parse(cls, lines: bytes | bytearray) -> Self | None:
        """None for an interim response, or for lines that hold no status."""
        mended = read_head(bytes(lines))
        if not mended or mended.status < 200:
            return None
        headers = {
            name.decode().lower(): value.decode(errors="surrogateescape")
            for name, value in mended.fields
        }
        if not _MEDIA_TYPE.match(headers.get("content-type", "")):
            headers.pop("content-type", None)
        return cls(mended.status, headers)

    @property
    def length(self) -> int | None:
        stated = self.headers.get("content-length")
        return int(stated) if stated else None

    @property
    def framed(self) -> bool:
        """Whether it says where the body ends, so that a cut can be told from the end."""
        return self.length is not None or "transfer-encoding" in self.headers


class Receiver(Protocol):
    """A method that returns False ends the transfer at once, without an error."""

    def on_connect(self) -> None: ...

    def on_head(self, head: Head) -> bool: ...

    def on_body(self, data: bytes) -> bool: ...
