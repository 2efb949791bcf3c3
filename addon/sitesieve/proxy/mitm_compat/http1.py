"""HTTP/1 that browsers read, and on which mitmproxy would hang or fail.

These classes stand in for a connection's buffer, from which mitmproxy takes each head and chunk.
"""

from h11._receivebuffer import ReceiveBuffer
from mitmproxy.proxy.layers.http._http1 import Http1Connection

from sitesieve.fetch.heads import is_plainly_sound, read_head

# A head with no end, or requests sent far ahead of their answers.
MAX_UNREAD_BYTES = 512 << 10

# Chromium looks for "HTTP" within so many bytes. Without it, all that comes is the body.
_START_BYTES = 8
_NO_HEAD = b"HTTP/1.0 200 OK"


class MessageBuffer(ReceiveBuffer):
    """As strict as mitmproxy's own, which is how requests are read."""

    def __init__(self, connection: Http1Connection) -> None:
        super().__init__()
        self._connection = connection

    def has_partial_head(self) -> bool:
        return bool(self) and self._connection.state == self._connection.read_headers

    def maybe_extract_lines(self) -> list[bytearray] | None:
        if self._connection.state == self._connection.read_body:
            # mitmproxy raises on trailers, and a proxy may drop them.
            return None if super().maybe_extract_lines() is None else []
        return self._extract_head()

    def _extract_head(self) -> list[bytearray] | None:
        self._skip_blank_lines()
        return super().maybe_extract_lines()

    def _skip_blank_lines(self) -> None:
        """After a blank line, mitmproxy would not look at the head until more bytes came."""
        if self._data.startswith((b"\r", b"\n")):
            self._extract(len(self._data) - len(self._data.lstrip(b"\r\n")))


class ResponseBuffer(MessageBuffer):
    """Gives mitmproxy a mended head, and so the client gets only a clean one."""

    _is_first_head = True

    def maybe_extract_next_line(self) -> bytearray | None:
        """A chunk's size. mitmproxy refuses one that ends in a bare line feed."""
        if (end := self._data.find(b"\n")) < 0:
            return None
        size = self._extract(end + 1).partition(b";")[0]
        return size.strip() + b"\r\n"

    def maybe_extract_at_most(self, count: int) -> bytearray | None:
        """A part of the body. mitmproxy refuses a bare line feed after a chunk, too."""
        expected = getattr(self._connection.body_reader, "_bytes_to_discard", None)
        if expected == b"\r\n" and self._data.startswith(b"\n"):
            self._extract(1)
            return bytearray(expected)
        return super().maybe_extract_at_most(count)

    def _extract_head(self) -> list[bytearray] | None:
        while True:
            self._skip_blank_lines()
            start = self._data[:_START_BYTES]
            if len(start) == _START_BYTES and b"HTTP" not in start.upper():
                return [bytearray(_NO_HEAD) if self._may_have_no_head() else start]
            if not (lines := super()._extract_head()):
                return None
            self._is_first_head = False
            raw = b"\r\n".join(lines)
            if is_plainly_sound(raw):
                return lines
            if not (head := read_head(raw)):
                return lines  # for mitmproxy to refuse
            # mitmproxy would take an interim reply, such as 103 Early Hints, for the answer.
            if head.status // 100 != 1 or head.status == 101:
                return [bytearray(line) for line in head.lines()]

    def _may_have_no_head(self) -> bool:
        """On another port it could be any service's greeting. Internet radio says "ICY"."""
        request = self._connection.request
        is_web = request is not None and request.port in (80, 443)
        return self._is_first_head and (is_web or self._data.startswith(b"ICY"))
