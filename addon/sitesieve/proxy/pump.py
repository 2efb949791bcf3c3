"""Moving a tunnel's bytes between two sockets, with back-pressure and half-close."""

import asyncio
import contextlib
import fcntl
import os
import socket
from collections.abc import Callable

type Socket = socket.SocketType

# One read. A read that fills it shows that a tunnel is bulk.
_COPY = 65_536
_SPLICE = 1 << 19


class Scratch:
    """The buffer and the pipe that all of a worker's tunnels pass through, one at a time.

    An idle tunnel therefore holds neither memory nor a pipe.
    """

    def __init__(self) -> None:
        self.buffer = memoryview(bytearray(_COPY))
        self.pipe: tuple[int, int] | None = None
        if hasattr(os, "splice"):
            self.pipe = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            with contextlib.suppress(OSError):  # a small pipe works too
                fcntl.fcntl(self.pipe[1], fcntl.F_SETPIPE_SZ, 2 * _SPLICE)


class Pump:
    """One direction of a tunnel. It reads only while the other end keeps up."""

    __slots__ = ("_backlog", "_bulk", "_end", "_loop", "_scratch", "_sink", "_source", "moved")

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        scratch: Scratch,
        source: Socket,
        sink: Socket,
        end: Callable[[Socket | None], None],
    ) -> None:
        """`end` gets the sink when the source has no more to say, or None if either is broken."""
        self.moved = True
        self._loop, self._scratch, self._end = loop, scratch, end
        self._source, self._sink = source, sink
        self._backlog: bytes | memoryview = b""
        self._bulk = False

    def start(self, backlog: bytes = b"") -> None:
        if backlog:
            self._hold(backlog)
        else:
            self._loop.add_reader(self._source.fileno(), self._readable)

    def stop(self) -> None:
        if self._backlog:
            self._loop.remove_writer(self._sink.fileno())
        else:
            self._loop.remove_reader(self._source.fileno())

    def _readable(self) -> None:
        self.moved = True
        try:
            pipe = self._scratch.pipe
            count, left = self._splice(*pipe) if self._bulk and pipe else self._copy()
        except BlockingIOError:
            return
        except OSError:
            self._end(None)
            return
        if left or not count:
            self._loop.remove_reader(self._source.fileno())
        if left:
            self._hold(left)
        elif not count:
            self._end(self._sink)

    def _copy(self) -> tuple[int, bytes]:
        """How much was read, and what of it the sink would not take."""
        buffer = self._scratch.buffer
        if not (count := self._source.recv_into(buffer)):
            return 0, b""
        self._bulk = count == _COPY
        try:
            sent = self._sink.send(buffer[:count])
        except BlockingIOError:
            sent = 0
        return count, b"" if sent == count else bytes(buffer[sent:count])

    def _splice(self, out: int, into: int) -> tuple[int, bytes]:
        """As `_copy`, without the bytes leaving the kernel."""
        count, sent = os.splice(self._source.fileno(), into, _SPLICE), 0
        try:
            with contextlib.suppress(BlockingIOError):
                sent = os.splice(out, self._sink.fileno(), count)
        finally:  # whatever happens, the next tunnel must find the pipe empty
            left = os.read(out, count - sent) if sent < count else b""
        return count, left

    def _hold(self, backlog: bytes) -> None:
        self._backlog = memoryview(backlog)
        self._loop.add_writer(self._sink.fileno(), self._writable)

    def _writable(self) -> None:
        self.moved = True
        try:
            self._backlog = self._backlog[self._sink.send(self._backlog) :]
        except BlockingIOError:
            return
        except OSError:
            self._end(None)
            return
        if not self._backlog:
            self._backlog = b""
            self._loop.remove_writer(self._sink.fileno())
            self.start()
