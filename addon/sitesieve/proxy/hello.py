"""The server names in a TLS ClientHello.

mitmproxy's parser costs more than all the rest of a relayed tunnel's set-up, and reports no name
at all where one is oddly formed, which a lenient origin might still honour.
"""

import struct

TLS_HANDSHAKE = 0x16
"""The first byte of a record that holds a handshake message."""

_RECORD = struct.Struct("!BBxH").unpack_from
_EXTENSION = struct.Struct("!HH").unpack_from
_NAME = struct.Struct("!xH").unpack_from
_SERVER_NAME = 0


def client_hello_in(data: bytes) -> bytes | None:
    """The body of the handshake message that `data` starts with, or None until all of it has come.

    It may span several records. Raises ValueError if one is not a handshake record.
    """
    message, at = b"", 0
    while len(data) >= at + 5:
        kind, major_version, length = _RECORD(data, at)
        if kind != TLS_HANDSHAKE or major_version != 3 or not length:
            raise ValueError("not a TLS handshake")
        at += 5 + length
        if len(data) < at:
            break
        message += data[at - length : at]
        end = 4 + int.from_bytes(message[1:4])
        if len(message) >= end:
            return message[4:end]
    return None


def server_names(hello: bytes) -> list[str]:
    """Every name in a ClientHello's body. Raises ValueError if it is malformed."""
    at, size = 34, len(hello)  # past the version and the random
    for width in (1, 2, 1):  # the session id, the cipher suites, the compression methods
        at += width + int.from_bytes(hello[at : at + width])
    if at < size:
        at += 2
    names = []
    try:
        while at < size:
            kind, length = _EXTENSION(hello, at)
            if kind == _SERVER_NAME:
                names += _names(hello[at + 6 : at + 4 + length])
            at += 4 + length
    except struct.error:
        at = -1
    if at != size:
        raise ValueError("malformed ClientHello")
    return names


def _names(entries: bytes) -> list[str]:
    names = []
    while entries:
        end = 3 + _NAME(entries)[0]
        if end > len(entries):
            raise ValueError("malformed server name")
        names.append(entries[3:end].decode("ascii"))
        entries = entries[end:]
    return names
