"""One client connection in `sitesieve run`, from its first byte to the relay or to mitmproxy.

A tunnel that is allowed and not decrypted needs nothing of mitmproxy, and costs a tenth as much
without it.
"""

import asyncio
import errno
import logging
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from selectors import EVENT_READ, EVENT_WRITE

from mitmproxy.proxy.layers.tls import get_client_hello

from sitesieve.decision.records import Request
from sitesieve.fetch.addresses import family_of
from sitesieve.fetch.routes import Address
from sitesieve.proxy.access import Doorman, Handling, named
from sitesieve.proxy.hello import server_names
from sitesieve.proxy.login import basic_credentials
from sitesieve.proxy.replies import Refused
from sitesieve.proxy.tunnel.poller import Poller
from sitesieve.proxy.tunnel.pump import Pump, Scratch, Socket
from sitesieve.proxy.watchlist import Watch

MAX_OPENING_BYTES = 65_536
NEXT_ADDRESS_SECONDS = 2

_CONNECT = re.compile(rb"CONNECT ([!-~]+):(\d{1,5}) HTTP/1\.[01]\r?\n")
_HEAD_END = re.compile(rb"\n\r?\n")
_AUTHORIZATION = re.compile(rb"(?i)\nproxy-authorization:([^\r\n]*)")
_STREAM = socket.SOCK_STREAM | getattr(socket, "SOCK_NONBLOCK", 0)
_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"

log = logging.getLogger(__name__)


@dataclass
class Yard:
    """What all of a worker's connections share."""

    loop: asyncio.AbstractEventLoop
    poller: Poller
    doorman: Doorman
    scratch: Scratch
    open: set["Connection"]
    hand_over: Callable[[Socket, bytes, Request | None], None]
    """Gives mitmproxy a socket, the bytes read from it, and the tunnel if one was agreed."""


class Connection:
    __slots__ = ("_client", "_half", "_origin", "_watch", "_yard", "idle", "pumps", "task")

    def __init__(self, yard: Yard, client: Socket) -> None:
        self.idle = 0
        """Seconds since bytes last moved, or since the client connected. The listener counts."""
        self.pumps: tuple[Pump, ...] = ()
        self.task: asyncio.Task[None] | None = None
        self._yard, self._client, self._half = yard, client, False
        self._origin: Socket | None = None
        self._watch: Watch | None = None
        yard.open.add(self)

    async def run(self, address: str) -> None:
        try:
            await self._open(address)
        except Refused as refused:
            with suppress(OSError):
                self._client.send(bytes(refused.reply))
        except (OSError, EOFError, ValueError):
            pass  # the client or the origin went away, or sent nonsense
        except Exception:
            log.exception("a fault in the filter; the connection is closed")
        finally:
            self.task = None
            if not self.pumps:
                self.close()

    def close(self) -> None:
        if self.task:  # it comes back here once it has let go of the sockets
            self.task.cancel()
            return
        for pump in self.pumps:
            pump.release()
        self.pumps = ()
        if self._watch:
            self._yard.doorman.watchlist.remove(self._watch)
            self._watch = None
        if self in self._yard.open:
            self._yard.open.remove(self)
            self._shut(self._client)
        self._shut(self._origin)

    def _shut(self, sock: Socket | None) -> None:
        if sock:
            self._yard.poller.forget(sock.fileno())
            sock.close()

    async def _open(self, address: str) -> None:
        doorman, data = self._yard.doorman, await self._more(b"")
        while not (end := _HEAD_END.search(data)) and b"CONNECT ".startswith(data[:8]):
            data = await self._more(data)
        line = _CONNECT.match(data)
        if not (line and end) or doorman.engine.settings.inspector.upstream:
            return self._hand_over(data, None)

        login = doorman.engine.settings.users and _AUTHORIZATION.search(data, 0, end.end())
        credentials = basic_credentials(login[1].decode("latin-1")) if login else None
        user = await doorman.identify(address, credentials)
        asked = Request(address, named([line[1].decode()])[0], int(line[2]), user=user)
        changes = doorman.watchlist.changes
        decision, addresses = await doorman.connect(asked)
        self._client.send(_ESTABLISHED)

        data = data[end.end() :] or await self._more(b"", expected=False)
        if data[0] != 0x16:  # not TLS
            return self._hand_over(data, asked)
        while not (hello := get_client_hello(data)):
            data = await self._more(data)
        try:
            request = doorman.with_server_names(asked, server_names(hello[4:]))
            if request is not asked or changes != doorman.watchlist.changes:
                decision, addresses = await doorman.engine.judge(request), []
            if Handling.of(decision) is not Handling.PASS:
                return self._hand_over(data, asked)
            self._watch = doorman.open(request, decision, self.close)
            addresses = addresses or await doorman.addresses(request, decision)
        except Refused:
            return None  # too late for an answer in HTTP
        return await self._relay(addresses, data)

    async def _more(self, data: bytes, expected: bool = True) -> bytes:
        """`data` and what the client sends next. If that is `expected` now, try before waiting."""
        client = self._client
        while True:
            if not expected:
                await self._yard.poller.until(client.fileno(), EVENT_READ)
            try:
                received = client.recv(MAX_OPENING_BYTES)
            except BlockingIOError:
                expected = False
                continue
            if not received or len(data) > MAX_OPENING_BYTES:
                raise EOFError
            return data + received

    def _hand_over(self, data: bytes, tunnel: Request | None) -> None:
        self._yard.open.remove(self)
        self._yard.poller.forget(self._client.fileno())
        self._yard.hand_over(self._client, data, tunnel)

    async def _relay(self, addresses: list[Address], first: bytes) -> None:
        for address in addresses[:-1]:
            with suppress(OSError):
                async with asyncio.timeout(NEXT_ADDRESS_SECONDS):
                    origin, sent = await self._dial(address, first)
                break
        else:
            origin, sent = await self._dial(addresses[-1], first)
        poller, scratch = self._yard.poller, self._yard.scratch
        up = Pump(poller, scratch, self._client, origin, self._ended)
        down = Pump(poller, scratch, origin, self._client, self._ended)
        self.pumps = up, down
        up.start(first[sent:])
        down.start()

    async def _dial(self, address: Address, first: bytes) -> tuple[Socket, int]:
        """Connect and send. Whether the send succeeds tells whether the connection did."""
        self._shut(self._origin)
        origin = self._origin = socket.SocketType(family_of(address[0]), _STREAM)
        if origin.getblocking():
            origin.setblocking(False)
        origin.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if (code := origin.connect_ex(address)) not in (0, errno.EINPROGRESS):
            raise OSError(code, "cannot connect")
        try:
            return origin, origin.send(first)
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.ENOTCONN):
                raise
        await self._yard.poller.until(origin.fileno(), EVENT_WRITE)
        return origin, origin.send(first)

    def _ended(self, sink: Socket | None) -> None:
        if sink is not None and not self._half:
            self._half = True
            with suppress(OSError):
                return sink.shutdown(socket.SHUT_WR)
        return self.close()
