"""Reading a response whose head libcurl refuses. A page that is lost is a site let through.

Browsers pass over stray lines and bad lengths, and libcurl has no option to. So it makes only the
connection, and the request is sent again as HTTP/1.0, whose answer needs no decoding.
"""

import asyncio
import re
from collections.abc import Sequence

import pycurl
from yarl import URL

from sitesieve.fetch.heads import MAX_HEAD_BYTES
from sitesieve.fetch.response import Head, Receiver
from sitesieve.fetch.transfer import Fault, TransferError

_BLANK_LINE = re.compile(rb"\n\r?\n")
_READ_BYTES = 16 << 10


async def exchange(curl: pycurl.Curl, url: URL, headers: Sequence[str], receiver: Receiver) -> None:
    """GET `url` on the connection that `curl` has made."""
    host = f"Host: {url.host_port_subcomponent}"
    lines = [f"GET {url.raw_path_qs} HTTP/1.0", host, *headers, "", ""]
    try:
        curl.send("\r\n".join(lines).encode())
        head, start = await _read_head(curl)
        if receiver.on_head(head):
            await _read_body(curl, start, head.length, receiver)
    except (pycurl.error, OSError):
        raise TransferError(Fault.CUT_SHORT) from None


async def _read_head(curl: pycurl.Curl) -> tuple[Head, bytes]:
    """The final head, and as much of the body as came with it."""
    received, start = bytearray(), 0
    while len(received) < MAX_HEAD_BYTES and (data := await _receive(curl)):
        searched = max(start, len(received) - 2)
        received += data
        while end := _BLANK_LINE.search(received, searched, MAX_HEAD_BYTES):
            if head := Head.parse(received[start : end.end()]):
                return head, bytes(received[end.end() :])
            searched = start = end.end()
    raise TransferError(Fault.MALFORMED)


async def _read_body(curl: pycurl.Curl, data: bytes, left: int | None, receiver: Receiver) -> None:
    while receiver.on_body(data[:left]):
        if left is not None:
            left -= len(data)
            if left <= 0:
                return
        data = await _receive(curl)
        if not data and left:
            raise TransferError(Fault.CUT_SHORT)
        if not data:
            return


async def _receive(curl: pycurl.Curl) -> bytes:
    await asyncio.sleep(0)  # a fast sender must not keep the loop to itself
    while True:
        try:
            return bytes(curl.recv(_READ_BYTES))
        except BlockingIOError:
            await _until_readable(curl.getinfo(pycurl.ACTIVESOCKET))


async def _until_readable(socket: int) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(socket, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(socket)
