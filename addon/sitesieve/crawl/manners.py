"""What a crawler owes to a site and a visitor does not: robots.txt, and pauses between requests."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from protego import Protego
from yarl import URL

from sitesieve.fetch.download import Answer, Downloader, FetchError
from sitesieve.fetch.pages import MAX_REDIRECTS
from sitesieve.fetch.routes import Routes
from sitesieve_model import hosts

AGENT = "sitesieve"
LONGEST_CRAWL_DELAY = 30
_ROBOTS = "/robots.txt"


class Disallowed(FetchError):
    """The site asks robots to keep out."""


class Spacing:
    """Keeps the requests to each address `seconds` apart, however many sites it serves."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def wait(self, address: str) -> None:
        turn = self._turns.setdefault(address, asyncio.Lock())
        await turn.acquire()
        asyncio.get_running_loop().call_later(self._seconds, turn.release)


class PoliteDownloader(Downloader):
    """Every request of a visit passes through `get`, redirects and frames included."""

    def __init__(
        self, routes: Routes, tls: ssl.SSLContext, upstream: str | None, spacing: Spacing
    ) -> None:
        super().__init__(routes, tls, upstream)
        self._spacing = spacing
        self._rules: dict[URL, Protego] = {}
        self._paused = 0.0

    async def get(self, url: URL, deadline: float) -> Answer:
        robots = _robots_of(url)
        if robots not in self._rules:
            self._rules[robots] = await self._read_rules(robots, deadline)
        rules = self._rules[robots]
        if not rules.can_fetch(str(url), AGENT):
            raise Disallowed(f"the robots.txt of {url.raw_host} forbids it")
        delay = rules.crawl_delay(AGENT) or 0
        if not 0 <= delay <= LONGEST_CRAWL_DELAY:
            raise Disallowed(f"the robots.txt of {url.raw_host} asks for too long a delay")
        async with self._clock_stopped():
            await asyncio.sleep(delay)
        return await self._in_turn(url, deadline)

    async def _read_rules(self, url: URL, deadline: float) -> Protego:
        """As RFC 9309 has it: a missing file allows everything, and a server's fault nothing."""
        for _ in range(MAX_REDIRECTS):
            answer = await self._in_turn(url, deadline)
            if answer.status >= 500 or answer.status == 429 or answer.cut_short:
                raise FetchError(f"{url.raw_host} failed to serve its robots.txt")
            if not (300 <= answer.status < 400 and "location" in answer.headers):
                text = answer.body.decode("utf-8-sig", "replace") if answer.status < 300 else ""
                # The front page usually redirects to the same place, which need not be asked twice.
                return self._rules.setdefault(url, Protego.parse(text))
            try:
                url = url.join(URL(answer.headers["location"].strip()))
                _robots_of(url)
            except (ValueError, FetchError):
                break
        return Protego()

    async def _in_turn(self, url: URL, deadline: float) -> Answer:
        host = hosts.normalise(url.raw_host or "")
        async with self._clock_stopped():
            addresses = await self._routes.resolve(host, url.port or 0)
            # Resolvers rotate a name's addresses. Behind an upstream proxy there may be none.
            await self._spacing.wait(min(addresses)[0] if addresses else hosts.site_of(host))
        return await super().get(url, deadline + self._paused)

    @asynccontextmanager
    async def _clock_stopped(self) -> AsyncIterator[None]:
        """Our own waiting does not count against the time that a site has to answer."""
        clock = asyncio.get_running_loop().time
        start = clock()
        yield
        self._paused += clock() - start


def _robots_of(url: URL) -> URL:
    try:
        if url.scheme not in ("http", "https"):
            raise ValueError
        return url.origin().with_host(hosts.normalise(url.raw_host or "")).with_path(_ROBOTS)
    except ValueError:
        raise FetchError("a redirect leaves the web") from None
