"""Valid HTTP/1 on which mitmproxy would hang or fail, and a bound on what it buffers."""

import re

from h11._receivebuffer import ReceiveBuffer
from mitmproxy.proxy.layers.http._http1 import Http1Connection

# A head with no end, or requests sent far ahead of their answers.
MAX_UNREAD_BYTES = 512 << 10

_INTERIM = re.compile(rb"HTTP/1\.. +1(?!01)\d\d\b")
_BODILESS = re.compile(rb"HTTP/1\.. +[23]04\b")


class HeaderBuffer(ReceiveBuffer):
    """Stands in for a connection's buffer, from which mitmproxy takes each block of headers."""

    def __init__(self, connection: Http1Connection) -> None:
        super().__init__()
        self._connection = connection

    def maybe_extract_lines(self) -> list[bytearray] | None:
        lines = super().maybe_extract_lines()
        if not lines:
            return lines
        if self._connection.state == self._connection.read_body:
            return []  # mitmproxy raises on trailers, and a proxy may drop them
        while lines and _INTERIM.match(lines[0]):  # it would take 103 Early Hints for the answer
            lines = super().maybe_extract_lines()
        if lines and _BODILESS.match(lines[0]):  # it would refuse a 204, and give a 304 a chunk
            return [line for line in lines if not line.lower().startswith(b"transfer-encoding:")]
        return lines
