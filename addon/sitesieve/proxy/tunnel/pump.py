"""Moving a tunnel's bytes between two sockets, with back-pressure and half-close."""

import contextlib
import fcntl
import os
import socket
from collections.abc import Callable
from selectors import EVENT_READ, EVENT_WRITE

from sitesieve.proxy.tunnel.poller import Poller

type Socket = socket.SocketType
type Pipe = tuple[int, int]

# One read. A read that fills it shows that a tunnel is bulk.
_COPY = 65_536
_SPLICE = 1 << 20
_MOST_PIPES = 32


class Scratch:
    """The buffer and the pipes that a worker's tunnels borrow. An idle tunnel holds neither."""

    def __init__(self) -> None:
        self.buffer = memoryview(bytearray(_COPY))
        self._spare: list[Pipe] = []
        self._unmade = _MOST_PIPES if hasattr(os, "splice") else 0

    def borrow(self) -> Pipe | None:
        if not self._spare and self._unmade:
            with contextlib.suppress(OSError):  # a small pipe works too, and so does none
                self._spare.append(pipe := os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC))
                self._unmade -= 1
                fcntl.fcntl(pipe[1], fcntl.F_SETPIPE_SZ, _SPLICE)
        return self._spare.pop() if self._spare else None

    def give_back(self, pipe: Pipe, *, empty: bool) -> None:
        if empty:
            self._spare.append(pipe)
        else:  # what is in it must reach no other tunnel
            for end in pipe:
                os.close(end)
            self._unmade += 1


class Pump:
    """One direction of a tunnel. It reads only while the other end keeps up."""

    def __init__(
        self,
        poller: Poller,
        scratch: Scratch,
        source: Socket,
        sink: Socket,
        end: Callable[[Socket | None], None],
    ) -> None:
        """`end` gets the sink when the source has no more to say, or None if either is broken."""
        self.moved = True
        self._poller, self._scratch, self._end = poller, scratch, end
        self._source, self._sink = source, sink
        self._bulk = False
        # The bytes that are read but not sent are in the pipe, or else at the end of the backlog.
        self._left = 0
        self._pipe: Pipe | None = None
        self._backlog: bytes | memoryview = b""

    def start(self, backlog: bytes = b"") -> None:
        self._backlog, self._left = backlog, len(backlog)
        if backlog:
            self._poller.watch(self._sink.fileno(), EVENT_WRITE, self._writable)
        else:
            self._poller.watch(self._source.fileno(), EVENT_READ, self._readable)

    def _readable(self) -> None:
        try:
            if count := self._read():
                self._send()
        except BlockingIOError:
            count = -1
        except OSError:
            self._end(None)
            return
        if self._left:
            self._backlog = bytes(self._backlog)  # out of the shared buffer
            self._poller.unwatch(self._source.fileno(), EVENT_READ)
            self._poller.watch(self._sink.fileno(), EVENT_WRITE, self._writable)
            return
        self.release()
        if not count:
            self._poller.unwatch(self._source.fileno(), EVENT_READ)
            self._end(self._sink)

    def _writable(self) -> None:
        try:
            self._send()
        except BlockingIOError:
            return
        except OSError:
            self._end(None)
            return
        if not self._left:
            self.release()
            self._poller.unwatch(self._sink.fileno(), EVENT_WRITE)
            self.start()

    def _read(self) -> int:
        """Splicing keeps bulk in the kernel, but costs more than copying for a few bytes."""
        self._pipe = self._scratch.borrow() if self._bulk else None
        if self._pipe:
            self._left = os.splice(self._source.fileno(), self._pipe[1], _SPLICE)
        else:
            self._left = self._source.recv_into(self._scratch.buffer)
            self._backlog = self._scratch.buffer[: self._left]
            self._bulk = self._left == _COPY
        return self._left

    def _send(self) -> None:
        self.moved = True
        if self._pipe:
            self._left -= os.splice(self._pipe[0], self._sink.fileno(), self._left)
        else:
            self._left -= self._sink.send(self._backlog[-self._left :])

    def release(self) -> None:
        if self._pipe:
            self._scratch.give_back(self._pipe, empty=not self._left)
        self._pipe, self._backlog = None, b""
