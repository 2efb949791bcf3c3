"""One GET, within limits, to an address that may be fetched."""

import asyncio
import errno
import socket
import ssl
import threading
from dataclasses import dataclass
from functools import partial

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from sitesieve.fetch.addresses import family_of
from sitesieve.fetch.lenient import MAX_HEAD_BYTES, LenientHandler
from sitesieve.fetch.routes import Routes
from sitesieve.tls.roots import ANY_TLS
from sitesieve_model import hosts
from sitesieve_model.page import MAX_BYTES

CONNECT_SECONDS = 2.5
BODY_SECONDS = 5.0
SMALL_BYTES = 256 << 10
# Only so many bodies grow past that at once. The rest are judged by their start, and fetched again
# soon: were they to wait, origins that never finish could hold up every verdict.
_LARGE = threading.Semaphore(32)
_STEP = 32 << 10  # aiohttp inflates ahead by as much as it is asked for
# Each way to a site's page may take this share of the time left, so that one that hangs leaves
# some for the next.
_SHARE = 2 / 3
# Sites show browsers and robots different pages, and the browser's is the one to judge.
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 "
    "(KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36 sitesieve",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
}


class FetchError(Exception):
    """No answer came. The message is for the administrator, and holds no path or query."""


class Untrusted(FetchError):
    """The certificate is bad, or the TLS is out of date."""


class NoSuchHost(FetchError):
    pass


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]
    body: bytes
    """At most MAX_BYTES, and yet to be `gunzipped`; empty unless it could be a page."""
    cut_short: bool

    @property
    def transient(self) -> bool:
        """Whether a later try may bring more. A 407 is the upstream proxy's, not the site's."""
        return self.cut_short or self.status >= 500 or self.status in (407, 408, 429)


class Downloader:
    """The connections and cookies of one visit. No user's cookies ever enter it."""

    def __init__(
        self, routes: Routes, tls: ssl.SSLContext, upstream: str | None, seconds: float
    ) -> None:
        self._routes, self._upstream = routes, upstream
        self._tls = self._checking_tls = tls
        self._loop = asyncio.get_running_loop()
        self._deadline = self._visit_deadline = self._loop.time() + seconds
        connector = aiohttp.TCPConnector(
            resolver=Resolver(routes),
            use_dns_cache=False,
            # The upstream proxy is the administrator's own choice, and is usually private.
            socket_factory=None if upstream else self._guarded_socket,
        )
        connector._factory = partial(LenientHandler, loop=self._loop)  # type: ignore[assignment]
        self._session = aiohttp.ClientSession(
            connector=connector,
            headers=_HEADERS,
            # As in browsers, cookies go back as they came, and to bare addresses too.
            cookie_jar=aiohttp.CookieJar(quote_cookie=False, unsafe=True),
            max_headers=512,
            read_bufsize=_STEP,
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            max_line_size=MAX_HEAD_BYTES,
            max_field_size=MAX_HEAD_BYTES,
        )

    async def aclose(self) -> None:
        await self._session.close()

    def start_attempt(self, checked: bool) -> None:
        """The requests that follow are one way to the page, with or without checks on TLS."""
        now = self._loop.time()
        self._deadline = now + (self._visit_deadline - now) * _SHARE
        self._tls = self._checking_tls if checked else ANY_TLS

    async def get(self, url: URL) -> Answer:
        try:
            async with asyncio.timeout_at(self._deadline):
                url = await self._checked(url)
                reply = await self._session.get(
                    url, allow_redirects=False, proxy=self._upstream, ssl=self._tls
                )
        except TimeoutError:
            raise FetchError(f"{url.raw_host} did not answer in time") from None
        except aiohttp.ClientConnectorCertificateError:
            raise Untrusted(f"the certificate of {url.raw_host} is not trusted") from None
        except aiohttp.ClientProxyConnectionError:
            raise FetchError("could not connect to the upstream proxy") from None
        except aiohttp.ClientHttpProxyError as refusal:
            raise FetchError(f"the upstream proxy answered {refusal.status}") from None
        except aiohttp.ClientConnectorError as error:
            if isinstance(error.os_error, ssl.SSLError | ConnectionResetError):
                raise Untrusted(f"the TLS handshake with {url.raw_host} failed") from None
            raise FetchError(f"could not connect to {url.raw_host}") from None
        except (aiohttp.ClientError, OSError, ValueError):
            raise FetchError(f"{url.raw_host} gave no valid answer") from None
        async with reply:
            headers = {name.lower(): value for name, value in reply.headers.items()}
            kind = headers.get("content-type", "html").lower()
            if "html" not in kind and not kind.startswith("text/plain"):
                return Answer(reply.status, headers, b"", cut_short=False)
            limit = min(self._deadline, self._loop.time() + BODY_SECONDS)
            return Answer(reply.status, headers, *await _read_start(reply.content, limit))

    async def _checked(self, url: URL) -> URL:
        host, port = hosts.normalise(url.raw_host or ""), url.port or 0
        if port < 1024 and port not in (80, 443):
            raise FetchError(f"port {port} of {host} is not for the web")
        addresses = await self._routes.resolve(host, port)
        allowed = [self._routes.may_fetch(address) for address, _ in addresses]
        # Behind an upstream proxy the choice among a name's addresses is not ours.
        if addresses and not (all(allowed) if self._upstream else any(allowed)):
            raise FetchError(f"{host} has a private address")
        if not addresses and not self._upstream:
            raise NoSuchHost(f"{host} has no address")
        return url.with_user(None).with_host(host)

    def _guarded_socket(self, info: aiohttp.AddrInfoType) -> socket.socket:
        """The last word, on the address really dialled: DNS may have changed its answer."""
        if not self._routes.may_fetch(str(info[4][0])):
            raise OSError(errno.EACCES, "private address")
        return socket.socket(*info[:3])


async def _read_start(stream: aiohttp.StreamReader, deadline: float) -> tuple[bytes, bool]:
    body = bytearray()

    async def read_to(size: int) -> bool:
        while len(body) < size and (chunk := await stream.read(min(size - len(body), _STEP))):
            body.extend(chunk)
        return len(body) == size

    try:
        async with asyncio.timeout_at(deadline):
            if await read_to(SMALL_BYTES):
                if not _LARGE.acquire(blocking=False):
                    return bytes(body), True
                try:
                    await read_to(MAX_BYTES)
                finally:
                    _LARGE.release()
    except (TimeoutError, aiohttp.ClientError):
        # What came just before the fault is still in the stream, behind the exception.
        stream.set_exception(None)  # type: ignore[arg-type]
        return bytes(body + stream.read_nowait(MAX_BYTES - len(body))), True
    return bytes(body), False


class Resolver(AbstractResolver):
    def __init__(self, routes: Routes) -> None:
        self._routes = routes

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        flags = socket.AI_NUMERICHOST
        if not (addresses := await self._routes.resolve(host, port)):
            raise OSError(errno.ENOENT, "no address")
        return [
            ResolveResult(hostname=host, host=a, port=p, family=family_of(a), proto=0, flags=flags)
            for a, p in addresses
        ]

    async def close(self) -> None:
        pass
