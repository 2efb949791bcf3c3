"""libcurl's multi interface, driven by an event loop."""

import asyncio
from functools import lru_cache

import pycurl

type Result = tuple[int, str]
"""libcurl's error code, which is 0 for success, and its message."""


class Multi:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._results: dict[pycurl.Curl, asyncio.Future[Result]] = {}
        self._watched: dict[int, int] = {}
        self._timer: asyncio.Handle | None = None
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)

    def add(self, curl: pycurl.Curl) -> asyncio.Future[Result]:
        """Start a transfer. It must be removed, whether it has finished or not."""
        self._multi.add_handle(curl)
        result = self._results[curl] = self._loop.create_future()
        return result

    def remove(self, curl: pycurl.Curl) -> None:
        del self._results[curl]
        self._multi.remove_handle(curl)

    def _act(self, socket: int, event: int) -> None:
        self._multi.socket_action(socket, event)
        _, succeeded, failed = self._multi.info_read()
        for curl in succeeded:
            self._finish(curl, (pycurl.E_OK, ""))
        for curl, code, message in failed:
            self._finish(curl, (code, message))

    def _finish(self, curl: pycurl.Curl, result: Result) -> None:
        if not self._results[curl].cancelled():
            self._results[curl].set_result(result)

    def _watch(self, what: int, socket: int, *_: object) -> None:
        before = self._watched.pop(socket, pycurl.POLL_NONE)
        wanted = pycurl.POLL_NONE if what == pycurl.POLL_REMOVE else what
        if wanted:
            self._watched[socket] = wanted
        added, dropped = wanted & ~before, before & ~wanted
        # Adding first lets the loop change its watch on the socket, and not make a new one.
        if added & pycurl.POLL_IN:
            self._loop.add_reader(socket, self._act, socket, pycurl.CSELECT_IN)
        if added & pycurl.POLL_OUT:
            self._loop.add_writer(socket, self._act, socket, pycurl.CSELECT_OUT)
        if dropped & pycurl.POLL_IN:
            self._loop.remove_reader(socket)
        if dropped & pycurl.POLL_OUT:
            self._loop.remove_writer(socket)

    def _set_timer(self, milliseconds: int) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if milliseconds == 0:
            self._timer = self._loop.call_soon(self._act, pycurl.SOCKET_TIMEOUT, 0)
        elif milliseconds > 0:
            seconds = milliseconds / 1000
            self._timer = self._loop.call_later(seconds, self._act, pycurl.SOCKET_TIMEOUT, 0)


@lru_cache(maxsize=1)
def multi_of(loop: asyncio.AbstractEventLoop) -> Multi:
    """One serves all fetches, because it is there that libcurl keeps the parsed roots."""
    return Multi(loop)
