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

# A read that fills a buffer of this size marks a tunnel as bulk, which is then spliced.
_COPY_BYTES = 65_536
_SPLICE_BYTES = 1 << 20
_MAX_PIPES = 32


class BufferPool:
    """The buffer and the pipes that a worker's tunnels borrow. An idle tunnel holds neither."""

    def __init__(self) -> None:
        self.buffer = memoryview(bytearray(_COPY_BYTES))
        self._spare: list[Pipe] = []
        self._unmade = _MAX_PIPES if hasattr(os, "splice") else 0

    def borrow(self) -> Pipe | None:
        if not self._spare and self._unmade:
            with contextlib.suppress(OSError):  # a small pipe works too, and so does none
                self._spare.append(pipe := os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC))
                self._unmade -= 1
                fcntl.fcntl(pipe[1], fcntl.F_SETPIPE_SZ, _SPLICE_BYTES)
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
        buffers: BufferPool,
        source: Socket,
        sink: Socket,
        on_end: Callable[[Socket | None], None],
    ) -> None:
        """`on_end` is given the sink when the source has ended, or None if either is broken."""
        self.moved = True
        self.has_read = False
        self._poller, self._buffers, self._on_end = poller, buffers, on_end
        self._source, self._sink = source, sink
        self._bulk = False
        # The bytes that are read but not sent are in the pipe, or else at the end of the backlog.
        self._unsent = 0
        self._pipe: Pipe | None = None
        self._backlog: bytes | memoryview = b""

    def start(self, backlog: bytes = b"") -> None:
        self._backlog, self._unsent = backlog, len(backlog)
        if backlog:
            self._poller.watch(self._sink.fileno(), EVENT_WRITE, self._writable)
        else:
            self._poller.watch(self._source.fileno(), EVENT_READ, self._readable)

    def _readable(self) -> None:
        try:
            if count := self._read():
                self.has_read = True
                self._send()
        except BlockingIOError:
            count = -1
        except OSError:
            self._on_end(None)
            return
        if self._unsent:
            self._backlog = bytes(self._backlog)  # out of the shared buffer
            self._poller.unwatch(self._source.fileno(), EVENT_READ)
            self._poller.watch(self._sink.fileno(), EVENT_WRITE, self._writable)
            return
        self.release()
        if not count:
            self._poller.unwatch(self._source.fileno(), EVENT_READ)
            self._on_end(self._sink)

    def _writable(self) -> None:
        try:
            self._send()
        except BlockingIOError:
            return
        except OSError:
            self._on_end(None)
            return
        if not self._unsent:
            self.release()
            self._poller.unwatch(self._sink.fileno(), EVENT_WRITE)
            self.start()

    def _read(self) -> int:
        """Splicing keeps bulk in the kernel, but costs more than copying for a few bytes."""
        self._pipe = self._buffers.borrow() if self._bulk else None
        if self._pipe:
            self._unsent = os.splice(self._source.fileno(), self._pipe[1], _SPLICE_BYTES)
        else:
            self._unsent = self._source.recv_into(self._buffers.buffer)
            self._backlog = self._buffers.buffer[: self._unsent]
            self._bulk = self._unsent == _COPY_BYTES
        return self._unsent

    def _send(self) -> None:
        self.moved = True
        if self._pipe:
            self._unsent -= os.splice(self._pipe[0], self._sink.fileno(), self._unsent)
        else:
            self._unsent -= self._sink.send(self._backlog[-self._unsent :])

    def release(self) -> None:
        if self._pipe:
            self._buffers.give_back(self._pipe, empty=not self._unsent)
        self._pipe, self._backlog = None, b""
