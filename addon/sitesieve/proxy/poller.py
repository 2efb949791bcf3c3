"""Readiness of the relay's sockets, through one selector that the event loop watches.

uvloop's own `add_reader` takes half a dozen system calls each time, and a tunnel needs three.
"""

import asyncio
import selectors
from collections.abc import Callable
from selectors import EVENT_READ, EVENT_WRITE

type Callbacks = dict[int, Callable[[], None]]


class Poller:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._selector = loop, selectors.DefaultSelector()
        self._watched: dict[int, Callbacks] = {}
        loop.add_reader(self._selector.fileno(), self._dispatch)

    def watch(self, descriptor: int, event: int, callback: Callable[[], None]) -> None:
        if callbacks := self._watched.get(descriptor):
            callbacks[event] = callback
            self._selector.modify(descriptor, sum(callbacks), callbacks)
        else:
            self._selector.register(descriptor, event, callbacks := {event: callback})
            self._watched[descriptor] = callbacks

    def unwatch(self, descriptor: int, event: int) -> None:
        if not (callbacks := self._watched.get(descriptor)) or not callbacks.pop(event, None):
            return
        if callbacks:
            self._selector.modify(descriptor, sum(callbacks), callbacks)
        else:
            self._selector.unregister(descriptor)
            del self._watched[descriptor]

    async def until(self, descriptor: int, event: int) -> None:
        ready: asyncio.Future[None] = self._loop.create_future()
        self.watch(descriptor, event, lambda: None if ready.done() else ready.set_result(None))
        try:
            await ready
        finally:
            self.unwatch(descriptor, event)

    def _dispatch(self) -> None:
        for key, events in self._selector.select(0):
            # An earlier callback may have closed this socket, which empties its callbacks.
            for event in (EVENT_READ, EVENT_WRITE):
                if events & event and (callback := key.data.get(event)):
                    callback()
