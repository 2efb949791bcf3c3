"""Readiness of the relay's sockets, through one selector that the event loop watches.

uvloop's own `add_reader` takes half a dozen system calls each time, and a tunnel needs three.
"""

import asyncio
import selectors
from collections.abc import Callable
from selectors import EVENT_READ, EVENT_WRITE

_EVENTS = (EVENT_READ, EVENT_WRITE)
_SWEEP_SECONDS = 0.25


class _Callbacks(dict[int, Callable[[], None]]):
    """A socket's callbacks by event. `registered` may include events that no longer have one."""

    __slots__ = ("registered",)
    registered: int


class Poller:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._selector = loop, selectors.DefaultSelector()
        self._entries: dict[int, _Callbacks] = {}
        self._deadlines: dict[asyncio.Future[None], float] = {}
        self._sweep_timer: asyncio.TimerHandle | None = None
        loop.add_reader(self._selector.fileno(), self._dispatch)

    def watch(self, descriptor: int, event: int, callback: Callable[[], None]) -> None:
        if (entry := self._entries.get(descriptor)) is None:
            entry = self._entries[descriptor] = _Callbacks()
            entry.registered = event
            self._selector.register(descriptor, event, entry)
        elif not entry.registered & event:
            entry.registered |= event
            self._selector.modify(descriptor, entry.registered, entry)
        entry[event] = callback

    def unwatch(self, descriptor: int, event: int) -> None:
        """The event stays registered until it next fires, as it is usually watched again soon."""
        if entry := self._entries.get(descriptor):
            entry.pop(event, None)

    def forget(self, descriptor: int) -> None:
        """Call this before a socket is closed or given away."""
        if (entry := self._entries.pop(descriptor, None)) is not None:
            entry.clear()
            entry.registered = 0
            self._selector.unregister(descriptor)

    async def until(self, descriptor: int, event: int, seconds: float | None = None) -> None:
        """Raises TimeoutError a little after `seconds`."""
        ready: asyncio.Future[None] = self._loop.create_future()
        self.watch(descriptor, event, lambda: None if ready.done() else ready.set_result(None))
        if seconds:
            self._deadlines[ready] = self._loop.time() + seconds
            self._sweep_timer = self._sweep_timer or self._sweep_later()
        try:
            await ready
        finally:
            self._deadlines.pop(ready, None)
            self.unwatch(descriptor, event)

    def _sweep_later(self) -> asyncio.TimerHandle:
        return self._loop.call_later(_SWEEP_SECONDS, self._sweep)

    def _sweep(self) -> None:
        """One timer for all waits is cheaper than a timer for each."""
        self._dispatch()  # a busy loop may not have seen what came in time
        now = self._loop.time()
        for ready, deadline in self._deadlines.items():
            if deadline <= now and not ready.done():
                ready.set_exception(TimeoutError())
        self._sweep_timer = self._sweep_later() if self._deadlines else None

    def _dispatch(self) -> None:
        for key, events in self._selector.select(0):
            entry: _Callbacks = key.data
            for event in _EVENTS:
                # An earlier callback may have forgotten this socket.
                if not events & event & entry.registered:
                    continue
                if callback := entry.get(event):
                    callback()
                elif entry.registered == event:
                    self.forget(key.fd)
                else:
                    entry.registered ^= event
                    self._selector.modify(key.fd, entry.registered, entry)
