"""Choosing a live one among a name's addresses, for the relay and for mitmproxy."""

import asyncio
import socket
from contextlib import suppress

import aiohappyeyeballs
from cachetools import TTLCache

from sitesieve.fetch.addresses import family_of
from sitesieve.fetch.routes import Address

# With the waits for a verdict, the user must learn within 15 s that a site does not answer.
CONNECT_SECONDS = 6
ANSWER_SECONDS = 8
"""For the origin of a passed tunnel to send its first byte. A hung server still accepts."""
_NEXT_ADDRESS_SECONDS = 0.25
_REMEMBERED_SECONDS = 120


class Dialer:
    def __init__(self) -> None:
        self._last_answered: TTLCache[frozenset[Address], Address] = TTLCache(
            10_000, _REMEMBERED_SECONDS
        )

    def known_good(self, addresses: list[Address]) -> Address | None:
        """The address to dial without trying the others: the only one, or the last to answer."""
        if len(addresses) == 1:
            return addresses[0]
        return self._last_answered.get(frozenset(addresses))

    def forget(self, addresses: list[Address]) -> None:
        """Call this when the address that `known_good` gave has failed."""
        self._last_answered.pop(frozenset(addresses), None)

    async def connect(self, addresses: list[Address]) -> socket.socket:
        """Connect to whichever address answers first (RFC 8305). Raises OSError."""
        candidates = [(family_of(a[0]), socket.SOCK_STREAM, 0, "", a) for a in addresses]
        async with asyncio.timeout(CONNECT_SECONDS):
            sock = await aiohappyeyeballs.start_connection(
                candidates, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS
            )
        with suppress(OSError):  # it may be reset already, which its user will find
            self._last_answered[frozenset(addresses)] = sock.getpeername()[:2]
        return sock

    async def choose(self, addresses: list[Address]) -> Address | None:
        """An address for mitmproxy to dial, or None if there are several and none answers."""
        if not self.known_good(addresses):
            with suppress(OSError):
                (await self.connect(addresses)).close()
        return self.known_good(addresses)
