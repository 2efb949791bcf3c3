"""Reading a faulty response head as Chromium does, for the fetcher and for the proxy."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

type Field = tuple[bytes, bytes]

MAX_HEAD_BYTES = 256 << 10
"""With any interim responses and trailers."""

# After more than these, the word HTTP with no status code is just text.
_MAX_STRAY_BYTES = 4
_STATUS_LINE = re.compile(rb"(?i)HTTP(?:/(\S*+))?(?!\S)[ \t]*+(\d{3})?[ \t]*+([^\r\n\0]*)")
_AT_LEAST_1_1 = re.compile(rb"1\.[1-9]|[2-9]\.\d")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_NAME = re.compile(rb"[\w!#$%&'*+.^`|~-]+")
_CONTROL = re.compile(rb"[\0-\x08\n-\x1f\x7f]")
_LENGTH = re.compile(rb"\d{1,18}")
_CHUNKED = (b"Transfer-Encoding", b"chunked")
_SOUND_FIELDS = rb"(?:\r\n(?!(?i:content-length|transfer-encoding):)[\w-]++: [ -~]*+)*+"
_SOUND_FRAMING = rb"\r\n(?i:content-length: (?:0|[1-9]\d{0,11})|transfer-encoding: chunked)"
_SOUND_HEAD = re.compile(
    rb"HTTP/1\.1 (?!204|304)[2-5]\d\d [ -~]*+%b(?:%b%b)?"
    % (_SOUND_FIELDS, _SOUND_FRAMING, _SOUND_FIELDS)
)


@dataclass(slots=True)
class MendedHead:
    version: bytes
    status: int
    reason: bytes
    fields: list[Field]

    def lines(self) -> list[bytes]:
        status_line = b"HTTP/%s %03d %s" % (self.version, self.status, self.reason)
        return [status_line, *(b"%s: %s" % field for field in self.fields)]


def is_plainly_sound(raw: bytes) -> bool:
    """A quick test that nearly every head passes. One that does needs no mending."""
    return _SOUND_HEAD.fullmatch(raw) is not None


def read_head(raw: bytes) -> MendedHead | None:
    """An HTTP/1 head, mended. None if it has no status line."""
    line = _STATUS_LINE.search(raw)
    if not line or (not line[2] and line.start() > _MAX_STRAY_BYTES):
        return None
    version = b"1.1" if _AT_LEAST_1_1.match(line[1] or b"") else b"1.0"
    status = int(line[2] or 200)
    split = (text.partition(b":") for text in _FOLD.sub(b" ", raw[line.end() :]).splitlines())
    fields = [(name, value) for name, colon, value in split if colon]
    has_body = status >= 200 and status not in (204, 304)
    mended = mend_fields(fields, may_be_chunked=version == b"1.1" and has_body)
    return MendedHead(version, status, line[3], mended)


def mend_fields(fields: Iterable[Field], *, may_be_chunked: bool) -> list[Field]:
    """Only the well-formed fields, and only one way to tell where the body ends.

    Lengths that differ all stay, since a browser refuses such an answer.
    """
    mended: list[Field] = []
    lengths: set[int] = set()
    chunked = False
    for sent_name, sent_value in fields:
        name, value = sent_name.rstrip(b" \t"), _CONTROL.sub(b" ", sent_value).strip()
        match name.lower():
            case b"transfer-encoding":
                chunked |= may_be_chunked and b"chunked" in _items(value.lower())
            case b"content-length":
                stated = {int(item) for item in _items(value) if _LENGTH.fullmatch(item)}
                mended += [(name, b"%d" % length) for length in stated - lengths]
                lengths |= stated
            case _ if _NAME.fullmatch(name):
                mended.append((name, value))
    if chunked:
        return [*(field for field in mended if field[0].lower() != b"content-length"), _CHUNKED]
    return mended


def _items(value: bytes) -> list[bytes]:
    return [item.strip() for item in value.split(b",")]
