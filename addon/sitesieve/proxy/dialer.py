"""Choosing among a name's addresses for mitmproxy, which would wait minutes on a dead one."""

import asyncio
import socket

import aiohappyeyeballs
from cachetools import TTLCache

from sitesieve.fetch.addresses import family_of
from sitesieve.fetch.routes import Address

_SECONDS = 10


class Picker:
    def __init__(self) -> None:
        self._answered: TTLCache[tuple[Address, ...], Address] = TTLCache(10_000, 120)

    async def pick(self, addresses: list[Address]) -> Address:
        """The first to take a connection; if none does, any, for mitmproxy to fail on."""
        if len(addresses) == 1:
            return addresses[0]
        if known := self._answered.get(key := tuple(addresses)):
            return known
        candidates = [(family_of(a[0]), socket.SOCK_STREAM, 0, "", a) for a in addresses]
        try:
            async with asyncio.timeout(_SECONDS):
                sock = await aiohappyeyeballs.start_connection(
                    candidates, happy_eyeballs_delay=0.25
                )
            with sock:
                chosen = self._answered[key] = sock.getpeername()[:2]
        except OSError:
            return addresses[0]
        return chosen[0], chosen[1]
