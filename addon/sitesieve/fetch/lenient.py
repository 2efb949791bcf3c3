"""Faulty HTTP that browsers show and aiohttp refuses. A page that is lost is a site let through."""

import re
import zlib
from typing import Any

from aiohttp import ClientError, ClientPayloadError
from aiohttp.client_proto import ResponseHandler

from sitesieve_model.page import MAX_BYTES

MAX_HEAD_BYTES = 256 << 10

_BLANK_LINE = re.compile(rb"\n\r?\n")
_STATUS = re.compile(rb"(?i)HTTP/([\d.]{1,3}) +(\d{3})")
_FOLD = re.compile(rb"\r?\n[ \t]")
_FIELD = re.compile(rb"(?m)^([\w!#$%&'*+.^`|~-]++)[ \t]*+:[ \t]*+([^\r\n\0]*)")
_LENGTH = re.compile(rb"\d{1,18}(?=\s*(?:,|$))")
_MEDIA_TYPE = re.compile(rb"(?i)(?!unknown/|application/unknown)[\w.+-]+/")


class LenientHandler(ResponseHandler):
    """One connection. Each head is mended, and reaches aiohttp's parser apart from its body.

    The parser would otherwise drop a whole answer over a stray byte that came with it.
    """

    _unread: bytearray | None = None
    """All that has come since the request, until the end of its answer's head."""
    _start = 0
    """Where that head starts: after any interim replies and stray lines."""

    def set_response_params(self, **params: Any) -> None:
        """aiohttp calls this before each request."""
        super().set_response_params(**params)
        self._unread, self._start = bytearray(), 0

    def data_received(self, data: bytes) -> None:
        if (unread := self._unread) is None:
            return super().data_received(data)
        searched = max(self._start, len(unread) - 2)
        unread += data
        while end := _BLANK_LINE.search(unread, searched, MAX_HEAD_BYTES):
            head = bytes(unread[self._start : end.end()])
            searched = self._start = end.end()
            if (status := _STATUS.search(head)) and not status[2].startswith(b"1"):
                self._unread = None
                super().data_received(_mended(status, head[status.end() :]))
                return super().data_received(bytes(unread[self._start :]))
        if len(unread) > MAX_HEAD_BYTES:
            self.set_exception(ClientError("the head has no end"))
            if self.transport:
                self.transport.abort()
        return None

    def connection_lost(self, exc: BaseException | None) -> None:
        body = self._payload
        super().connection_lost(exc)
        if body and not body.is_eof():  # after a bad chunk, aiohttp leaves its reader waiting
            body.set_exception(ClientPayloadError())


def _mended(status: re.Match[bytes], rest: bytes) -> bytes:
    """A head with only well-formed fields, and at most one that says where the body ends."""
    lines = [b"HTTP/1.%d %s -" % (status[1] == b"1.1", status[2])]
    chunked, length = b"", b""
    for name, value in _FIELD.findall(_FOLD.sub(b" ", rest)):
        match name.lower():
            case b"transfer-encoding":
                if b"chunked" in value.lower():
                    chunked = b"Transfer-Encoding: chunked"
            case b"content-length":
                if digits := _LENGTH.match(value):
                    length = b"Content-Length: " + digits[0]
            case b"content-encoding" if b"gzip" in value.lower():
                pass  # left to `gunzipped`
            case b"content-type" if not _MEDIA_TYPE.match(value):
                pass
            case _:
                lines.append(name + b": " + value)
    return b"\r\n".join(filter(None, [*lines, chunked or length])) + b"\r\n\r\n"


def gunzipped(body: bytes) -> bytes:
    """At most MAX_BYTES. The stream may be cut, packed twice, or followed by anything."""
    for _ in range(2):
        if body.startswith(b"\x1f\x8b"):
            # Browsers ignore the checksum, and so does zlib if it starts after the usual header.
            start, bits = (10, -zlib.MAX_WBITS) if body[3:4] == b"\0" else (0, zlib.MAX_WBITS | 16)
            try:
                body = zlib.decompressobj(bits).decompress(body[start:], MAX_BYTES)
            except zlib.error:
                return b""
    return body
