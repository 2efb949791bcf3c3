"""The head of a response, and what receives a response as it arrives."""

import re
from dataclasses import dataclass
from typing import Protocol, Self

MAX_HEAD_BYTES = 256 << 10
"""With any interim responses and trailers."""

_STATUS = re.compile(r"(?ai)HTTP/[\d.]{1,3} +(\d{3})")
_FOLD = re.compile(r"\n[ \t]")
_FIELD = re.compile(r"(?am)^([\w!#$%&'*+.^`|~-]++)[ \t]*+:([^\n\0]*)")
_LENGTH = re.compile(r"(?a)\d{1,18}(?=\s*(?:,|$))")
_MEDIA_TYPE = re.compile(r"(?ai)(?!unknown/|application/unknown)[\w.+-]+/")


@dataclass(frozen=True, slots=True)
class Head:
    status: int
    headers: dict[str, str]
    """By lower-case name. Malformed fields are left out."""

    @classmethod
    def parse(cls, lines: bytes | bytearray) -> Self | None:
        """None for an interim response, or for lines that hold no status."""
        text = lines.decode(errors="surrogateescape").replace("\r", "")
        status = _STATUS.search(text)
        if not status or status[1].startswith("1"):
            return None
        fields = _FIELD.findall(_FOLD.sub(" ", text[status.end() :]))
        headers = {name.lower(): value.strip(" \t") for name, value in fields}
        if not _MEDIA_TYPE.match(headers.get("content-type", "")):
            headers.pop("content-type", None)
        return cls(int(status[1]), headers)

    @property
    def length(self) -> int | None:
        digits = _LENGTH.match(self.headers.get("content-length", ""))
        return int(digits[0]) if digits and "transfer-encoding" not in self.headers else None

    @property
    def framed(self) -> bool:
        """Whether it says where the body ends, so that a cut can be told from the end."""
        return self.length is not None or "transfer-encoding" in self.headers


class Receiver(Protocol):
    """A method that returns False ends the transfer at once, without an error."""

    def on_connect(self) -> None: ...

    def on_head(self, head: Head) -> bool: ...

    def on_body(self, data: bytes) -> bool: ...
