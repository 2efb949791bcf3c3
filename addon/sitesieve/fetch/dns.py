"""The system's resolver, off the event loop and with a memory."""

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, zip_longest

from cachetools import FIFOCache

# getaddrinfo does not tell an answer's lifetime.
_FRESH, _USABLE, _FAILED = 60, 600, 5


class Dns:
    def __init__(self) -> None:
        self._answers: FIFOCache[str, tuple[float, tuple[str, ...]]] = FIFOCache(50_000)
        self._asking: dict[str, asyncio.Future[tuple[str, ...]]] = {}
        self._threads = ThreadPoolExecutor(64, "dns")

    def known(self, host: str) -> tuple[str, ...] | None:
        """The last answer, however old."""
        answer = self._answers.get(host)
        return answer[1] if answer else None

    async def resolve(self, host: str) -> tuple[str, ...]:
        """The addresses of a name; none if it has none."""
        if answer := self._answers.get(host):
            age, addresses = time.monotonic() - answer[0], answer[1]
            if age < (_FRESH if addresses else _FAILED):
                return addresses
            if addresses and age < _USABLE:
                self._ask(host)
                return addresses
        return await asyncio.shield(self._ask(host))

    def _ask(self, host: str) -> asyncio.Future[tuple[str, ...]]:
        if host not in self._asking:
            loop = asyncio.get_running_loop()
            self._asking[host] = loop.run_in_executor(self._threads, _look_up, host)
            self._asking[host].add_done_callback(lambda _: self._remember(host))
        return self._asking[host]

    def _remember(self, host: str) -> None:
        if (asked := self._asking.pop(host)).cancelled():
            return
        now, (since, known) = time.monotonic(), self._answers.get(host, (0.0, ()))
        if asked.result() or not known or now - since >= _USABLE:  # one lost reply is no outage
            self._answers[host] = now, asked.result()


def _look_up(host: str) -> tuple[str, ...]:
    """The system's first choice, then the two families in turn, in case one of them is broken."""
    try:
        found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    except OSError:
        return ()
    families: dict[int, list[str]] = {}
    for family, *_, address in found:
        families.setdefault(family, []).append(str(address[0]))
    return tuple(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*families.values())))))
