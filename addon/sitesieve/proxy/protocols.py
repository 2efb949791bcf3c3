"""Which protocol a client speaks, by its first bytes in a tunnel."""

import re
from enum import Enum, auto

MAX_OPENING_BYTES = 65_536
"""The most that is read of a CONNECT request, a ClientHello or a request line in a tunnel."""

_TLS_START = b"\x16\x03"
_METHODS = (b"GET ", b"HEAD ", b"POST ", b"PUT ", b"PATCH ", b"DELETE ", b"OPTIONS ", b"CONNECT ")
_REQUEST_LINE = re.compile(rb"(?i)[!-~]++[ \t][^\n]*HTTP/\d")
_UNFINISHED_LINE = re.compile(rb"[A-Z-]{3,20} /[!-~]*+(?: [HTP/]*)?")


class Protocol(Enum):
    TLS = auto()
    HTTP = auto()
    OTHER = auto()


def protocol_of(sent: bytes) -> Protocol | None:
    """None if more must come before one can tell."""
    if sent.startswith(_TLS_START):
        return Protocol.TLS
    line = sent.lstrip(b"\r\n")
    if _REQUEST_LINE.match(line):
        return Protocol.HTTP
    may_be_tls = _TLS_START.startswith(sent)
    may_be_method = any(method.startswith(line[: len(method)]) for method in _METHODS)
    may_be_http = b"\n" not in line and (may_be_method or _UNFINISHED_LINE.fullmatch(line))
    return None if may_be_tls or may_be_http else Protocol.OTHER
