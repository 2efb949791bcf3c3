"""A ClientHello of a browser's size and shape: 16 extensions and a post-quantum key share."""

import random

_NOISE = random.Random(0).randbytes(1216)
_CIPHERS = "0a0a 1301 1302 1303 c02b c02f c02c c030 cca9 cca8 c013 c014 009c 009d 002f 0035"


def _sized(data: bytes, width: int = 2) -> bytes:
    return len(data).to_bytes(width) + data


def _extension(kind: int, data: bytes = b"") -> bytes:
    return kind.to_bytes(2) + _sized(data)


_BEFORE_NAME = b"".join(
    [
        _extension(0x0A0A),
        _extension(23),
        _extension(0xFF01, b"\0"),
        _extension(10, _sized(bytes.fromhex("11ec 001d 0017 0018"))),
        _extension(11, b"\1\0"),
        _extension(35),
        _extension(16, _sized(b"\x02h2\x08http/1.1")),
        _extension(5, b"\1\0\0\0\0"),
    ]
)
_AFTER_NAME = b"".join(
    [
        _extension(13, _sized(bytes.fromhex("0403 0804 0401 0503 0805 0501 0806 0601"))),
        _extension(18),
        _extension(51, _sized(b"\x11\xec" + _sized(_NOISE) + b"\0\x1d" + _sized(_NOISE[:32]))),
        _extension(45, b"\1\1"),
        _extension(43, b"\4\3\4\3\3"),
        _extension(27, b"\2\0\2"),
        _extension(0xFE0D, b"\0\0\1\0\1\7" + _sized(_NOISE[:32]) + _sized(_NOISE[:208])),
    ]
)
_START = (
    b"\3\3" + _NOISE[:32] + _sized(_NOISE[32:64], 1) + _sized(bytes.fromhex(_CIPHERS)) + b"\1\0"
)


def client_hello(host: str) -> bytes:
    name = _extension(0, _sized(b"\0" + _sized(host.encode())))
    body = _START + _sized(_BEFORE_NAME + name + _AFTER_NAME)
    return b"\x16\3\1" + _sized(b"\1" + _sized(body, 3))
