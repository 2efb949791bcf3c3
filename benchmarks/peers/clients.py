"""Single operations through a proxy. Each checks its answer, so that a fast failure cannot win."""

import re
import socket
from collections.abc import Iterator
from itertools import cycle

from benchmarks.peers.far_end import HANDSHAKE_BYTES
from benchmarks.peers.hello import client_hello
from benchmarks.peers.programs import LOOPBACK, Failure
from benchmarks.peers.scheduler import Steps

_AGENT = "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0\r\n"
_HEADERS = f"{_AGENT}Accept: */*\r\nAccept-Language: en\r\nProxy-Connection: keep-alive\r\n\r\n"
_LENGTH = re.compile(rb"(?i)\ncontent-length: *(\d+)")
_CLOSES = re.compile(rb"(?i)connection: *close")
_UNREAD = bytearray(1 << 22)


class Refused(Failure):
    """The proxy answered in the origin's place."""


class Busy(Failure):
    """The proxy had no time for the request."""


def _dial(port: int, source: str | None = None) -> socket.socket:
    sock = socket.socket()
    if source:
        sock.setsockopt(socket.IPPROTO_IP, socket.IP_BIND_ADDRESS_NO_PORT, 1)
        sock.bind((source, 0))
    sock.connect((LOOPBACK, port))
    return sock


def _head(sock: socket.socket) -> Steps[tuple[bytes, int]]:
    """An answer's head, and how many bytes came after it."""
    data = b""
    while (end := data.find(b"\r\n\r\n")) < 0:
        yield sock
        if not (more := sock.recv(4096)):
            raise Failure(f"the proxy closed the connection after {data[:200]!r}")
        data += more
    if data[9:12] in (b"302", b"403"):
        raise Refused(f"refused: {data[:200]!r}")
    if data[9:12] == b"429":
        raise Busy(f"busy: {data[:200]!r}")
    if data[9:12] != b"200":
        raise Failure(f"a wrong answer: {data[:600]!r}")
    return data[:end], len(data) - end - 4


def _count(sock: socket.socket, got: int, size: int) -> Steps[None]:
    while got < size:
        yield sock
        # MSG_TRUNC counts the bytes without copying them.
        if not (more := sock.recv_into(_UNREAD, 0, socket.MSG_TRUNC)):
            break
        got += more
    if got != size:
        raise Failure(f"{got:,} bytes came in place of {size:,}")


def tunnel(
    proxy: int,
    host: str,
    port: int,
    size: int = HANDSHAKE_BYTES,
    keep: list[socket.socket] | None = None,
    source: str | None = None,
) -> Steps[None]:
    """Connect, CONNECT, send a ClientHello and read `size` bytes. Then close, or `keep` it."""
    sock = _dial(proxy, source)
    try:
        target = f"{host}:{port}"
        sock.sendall(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{_AGENT}\r\n".encode())
        _, got = yield from _head(sock)
        sock.sendall(client_hello(host))
        yield from _count(sock, got, size)
        if keep is not None:
            keep.append(socket.socket(fileno=sock.detach()))
    finally:
        sock.close()


class Browser:
    """Plain requests on kept-alive connections, each of which stays with one site."""

    def __init__(self, proxy: int, hosts: list[str], port: int) -> None:
        self._proxy = proxy
        self._sites: Iterator[str] = cycle(f"{host}:{port}" for host in hosts)
        self._idle: list[tuple[socket.socket, str]] = []

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        while self._idle:
            self._idle.pop()[0].close()

    def get(self, file: str, size: int) -> Steps[None]:
        sock, site = self._idle.pop() if self._idle else (_dial(self._proxy), next(self._sites))
        try:
            sock.sendall(
                f"GET http://{site}/{file} HTTP/1.1\r\nHost: {site}\r\n{_HEADERS}".encode()
            )
            head, got = yield from _head(sock)
            # e2guardian's block page has status 200.
            if b"nginx" not in head:
                raise Refused(f"not the origin's answer to /{file}: {head[:200]!r}")
            if not (length := _LENGTH.search(head)) or int(length[1]) != size:
                raise Failure(f"/{file} has {size:,} bytes, but the answer says: {head!r}")
            yield from _count(sock, got, size)
            if not _CLOSES.search(head):
                self._idle.append((socket.socket(fileno=sock.detach()), site))
        finally:
            sock.close()
