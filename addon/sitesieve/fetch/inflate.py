"""Decompressing a body, within the limit on a page and as tolerantly as browsers do."""

import zlib
from contextlib import suppress

import brotli

from sitesieve_model.page import MAX_BYTES

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_HEADER_BYTES = 10


def inflated(body: bytes, content_encoding: str = "") -> bytes:
    """At most MAX_BYTES. The stream may be cut short, and gzip may be undeclared or doubled."""
    match content_encoding.lower():
        case "br":
            body = _from_brotli(body)
        case "deflate":
            body = _from_deflate(body)
    for _ in range(2):
        if body.startswith(_GZIP_MAGIC):
            body = _from_gzip(body)
    return body


def _from_gzip(body: bytes) -> bytes:
    # Browsers ignore the checksum, and so does zlib if it starts after the usual header.
    has_usual_header = body[3:4] == b"\0"
    try:
        if has_usual_header:
            return _from_zlib(body[_GZIP_HEADER_BYTES:], -zlib.MAX_WBITS)
        return _from_zlib(body, zlib.MAX_WBITS | 16)
    except zlib.error:
        return b""


def _from_deflate(body: bytes) -> bytes:
    """Servers send it both with zlib's header and without."""
    for window_bits in (zlib.MAX_WBITS, -zlib.MAX_WBITS):
        with suppress(zlib.error):
            return _from_zlib(body, window_bits)
    return b""


def _from_zlib(body: bytes, window_bits: int) -> bytes:
    return zlib.decompressobj(window_bits).decompress(body, MAX_BYTES)


def _from_brotli(body: bytes) -> bytes:
    try:
        page: bytes = brotli.Decompressor().process(body, output_buffer_limit=MAX_BYTES)
    except brotli.error:
        return b""
    return page[:MAX_BYTES]  # it stops at the end of a block of output, which may be past the limit
