"""Runs generators over epoll. With asyncio the load would cost as much as the proxy it loads."""

import heapq
import itertools
import select
import socket
import time
from collections.abc import Generator, Iterable

from benchmarks.peers.programs import Failure

type Steps[T] = Generator[socket.socket | float, None, T]
"""Yields a socket to wait until it is readable, or a time of `perf_counter` to wait until then."""

_ONCE = select.EPOLLIN | select.EPOLLONESHOT


class Scheduler:
    def __init__(self, patience: float | None = 30) -> None:
        self._patience = patience
        self._epoll = select.epoll()
        self._reading: dict[int, Steps[None]] = {}
        self._sleeping: list[tuple[float, int, Steps[None]]] = []
        self._order = itertools.count()

    def advance(self, task: Steps[None]) -> None:
        """Start a task, or resume it."""
        awaited = next(task, None)
        if isinstance(awaited, float):
            heapq.heappush(self._sleeping, (awaited, next(self._order), task))
        elif awaited is not None:
            self._reading[descriptor := awaited.fileno()] = task
            try:
                self._epoll.modify(descriptor, _ONCE)
            except FileNotFoundError:
                self._epoll.register(descriptor, _ONCE)

    def run(self, tasks: Iterable[Steps[None]]) -> None:
        """Until these tasks, and all that they start, have ended."""
        with self._epoll:
            for task in tasks:
                self.advance(task)
            while self._reading or self._sleeping:
                self._turn()

    def _turn(self) -> None:
        sleeping = self._sleeping
        timeout = max(0, sleeping[0][0] - time.perf_counter()) if sleeping else self._patience
        events = self._epoll.poll(timeout, 64)
        if not (events or sleeping):
            raise Failure(f"{len(self._reading)} connections had no answer in {timeout} s")
        for descriptor, _ in events:
            self.advance(self._reading.pop(descriptor))
        while sleeping and sleeping[0][0] <= time.perf_counter():
            self.advance(heapq.heappop(sleeping)[2])
