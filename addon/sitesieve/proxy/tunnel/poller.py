"""Readiness of the relay's sockets, through one selector that the event loop watches.

uvloop's own `add_reader` takes half a dozen system calls each time, and a tunnel needs three.
"""

import asyncio
import selectors
from collections.abc import Callable
from selectors import EVENT_READ, EVENT_WRITE

_EVENTS = (EVENT_READ, EVENT_WRITE)


class _Callbacks(dict[int, Callable[[], None]]):
    """A socket's callbacks by event. `registered` may include events that no longer have one."""

    __slots__ = ("registered",)
    registered: int


class Poller:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._selector = loop, selectors.DefaultSelector()
        self._entries: dict[int, _Callbacks] = {}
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

    async def until(self, descriptor: int, event: int) -> None:
        ready: asyncio.Future[None] = self._loop.create_future()
        self.watch(descriptor, event, lambda: None if ready.done() else ready.set_result(None))
        try:
            await ready
        finally:
            self.unwatch(descriptor, event)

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
