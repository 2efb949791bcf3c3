"""Sharing the processor fairly between the clients that want verdicts."""

import asyncio
from collections import OrderedDict, deque
from typing import NamedTuple

# Loads that may be claiming their fetch at once. More would only queue in the store, unfairly.
_MAX_TURNS_AT_ONCE = 8

type Turn = asyncio.Future[None]


class Requester(NamedTuple):
    client: str
    """A login or else an address."""
    waiting: bool
    """Whether a request waits for this verdict. If not, it is background work."""


class TurnQueue:
    """Gives one turn in each pass of the event loop, to each client in rotation.

    Sockets are served between turns, so new work is taken on only as fast as it is finished.
    Background work gets a turn only when no request is waiting for one.
    """

    def __init__(self) -> None:
        self._waiting: OrderedDict[str, deque[Turn]] = OrderedDict()
        self._background: OrderedDict[str, deque[Turn]] = OrderedDict()
        self._taken = 0
        self._scheduled = False

    def add(self, turn: Turn, requester: Requester, *, first: bool) -> None:
        """`turn` is resolved when it comes, and must then be given back with `release`.

        One turn may be added for several requesters. With `first` it precedes the client's others.
        """
        queues = self._waiting if requester.waiting else self._background
        queue = queues.setdefault(requester.client, deque())
        if first:
            queue.appendleft(turn)
        else:
            queue.append(turn)
        self._schedule()

    def release(self) -> None:
        self._taken -= 1
        self._schedule()

    def _schedule(self) -> None:
        has_work = self._waiting or self._background
        if has_work and not self._scheduled and self._taken < _MAX_TURNS_AT_ONCE:
            self._scheduled = True
            asyncio.get_running_loop().call_soon(self._give_next)

    def _give_next(self) -> None:
        self._scheduled = False
        while queues := self._waiting or self._background:
            client, queue = queues.popitem(last=False)
            turn = queue.popleft()
            if queue:
                queues[client] = queue
            if not turn.done():  # it may have come through another client, or been cancelled
                self._taken += 1
                turn.set_result(None)
                break
        self._schedule()
