"""The origin of tunnels. It reads a ClientHello and answers with bytes, at no cost in ciphers.

One port answers with as much as a server's handshake, and waits for the client to close. The
second sends a download. The third keeps nginx waiting, for the sites that are slow.
"""

import os
import re
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from benchmarks.peers.programs import LOOPBACK
from benchmarks.peers.scheduler import Scheduler, Steps

HANDSHAKE_BYTES = 4096
DOWNLOAD_BYTES = 200_000_000
_BLOCK = 1_000_000


def _accept(
    scheduler: Scheduler, port: int, answer: Callable[[socket.socket], Steps[None]]
) -> Steps[None]:
    with socket.create_server((LOOPBACK, port), backlog=4096) as listener:
        while True:
            yield listener
            scheduler.advance(answer(listener.accept()[0]))


def _answer(sock: socket.socket, kind: Literal["handshake", "download"]) -> Steps[None]:
    with sock, suppress(ConnectionError):
        hello = b""
        while len(hello) < 5 + int.from_bytes(hello[3:5]):
            yield sock
            if not (more := sock.recv(4096)):
                return
            hello += more
        if kind == "download":
            threading.Thread(target=_download, args=[sock.dup()]).start()
            return
        sock.sendall(bytes(HANDSHAKE_BYTES))
        yield sock


def _delay(sock: socket.socket) -> Steps[None]:
    with sock, suppress(ConnectionError):
        yield sock
        if asked := re.search(rb"/wait(\d+)(\w+)", sock.recv(8192)):
            yield time.perf_counter() + int(asked[1]) / 1000
            sock.sendall(b"HTTP/1.0 200 OK\r\nX-Accel-Redirect: /%s.html\r\n\r\n" % asked[2])


def _download(sock: socket.socket) -> None:
    with sock, suppress(ConnectionError), os.fdopen(os.memfd_create("block"), "w+b") as block:
        block.write(os.urandom(_BLOCK))
        for _ in range(DOWNLOAD_BYTES // _BLOCK):
            block.seek(0)
            sock.sendfile(block)


if __name__ == "__main__":
    handshakes, downloads, delays = map(int, sys.argv[1:])
    loop = Scheduler(patience=None)
    answers = {
        delays: _delay,
        downloads: partial(_answer, kind="download"),
        handshakes: partial(_answer, kind="handshake"),
    }
    loop.run([_accept(loop, port, answer) for port, answer in answers.items()])
