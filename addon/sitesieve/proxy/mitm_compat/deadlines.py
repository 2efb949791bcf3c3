"""Time limits. mitmproxy has only one, for a connection on which nothing at all arrives."""

import asyncio
import time
from collections.abc import Callable

from mitmproxy.connection import Server

_LOOKS = 4


def limit_dial(server: Server, seconds: float) -> None:
    """Fail a connection to an origin whose TCP or TLS handshake takes longer than `seconds`.

    mitmproxy waits as long as the system does: two minutes for TCP, and for TLS without end.
    Call this from the `server_connect` hook, which runs in the task that dials.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    timer: asyncio.TimerHandle

    def check() -> None:
        nonlocal timer
        if server.connected and (server.tls_established or not server.tls):
            return
        # With neither timestamp, it waits for one of mitmproxy's connections to this origin.
        since = server.timestamp_tcp_setup or server.timestamp_start or time.time()
        if (left := since + seconds - time.time()) > 0:
            timer = loop.call_later(min(left, seconds), check)
        else:
            task.cancel("timed out")

    timer = loop.call_later(seconds, check)
    task.add_done_callback(lambda _: timer.cancel())


class StallTimer:
    """Closes a client that takes too long over one head or handshake, even if it sends a little."""

    def __init__(
        self, seconds: float, unfinished: Callable[[], object], close: Callable[[], None]
    ) -> None:
        """`unfinished` gives a value for what the client is in the middle of, or else None."""
        self._interval, self._unfinished, self._close = seconds / _LOOKS, unfinished, close
        self._last_seen: object = None
        self._times_seen = 0
        self._timer = asyncio.get_running_loop().call_later(self._interval, self._look)

    def cancel(self) -> None:
        self._timer.cancel()

    def _look(self) -> None:
        seen = self._unfinished()
        self._times_seen = self._times_seen + 1 if seen == self._last_seen else 1
        self._last_seen = seen
        if seen is not None and self._times_seen >= _LOOKS:
            self._close()
        else:
            self._timer = asyncio.get_running_loop().call_later(self._interval, self._look)
