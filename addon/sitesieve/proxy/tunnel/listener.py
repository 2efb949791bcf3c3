"""Accepting connections, and ending those that stall."""

import asyncio
import errno
import logging
import socket
from selectors import EVENT_READ

from sitesieve.proxy.access import normalised
from sitesieve.proxy.tunnel.relay import Connection, Yard

# For the CONNECT line, the wait for a verdict, the ClientHello and reaching the origin.
OPENING_SECONDS = 20
_TICK = 2

log = logging.getLogger(__name__)


class Listener:
    def __init__(self, sock: socket.socket, yard: Yard) -> None:
        self._sock, self._yard, self._family = sock, yard, int(sock.family)
        self._paused = True
        sock.setblocking(False)
        if hasattr(socket, "TCP_DEFER_ACCEPT"):  # wake once, when the request is there to be read
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 1)
        self._tick()

    def close(self) -> None:
        self._timer.cancel()
        self._yard.poller.forget(self._sock.fileno())
        for connection in list(self._yard.open):
            connection.close()

    def _accept(self) -> None:
        yard = self._yard
        try:
            # socket.accept() builds a Python-level socket, which costs more than the call itself.
            descriptor, peer = self._sock._accept()  # type: ignore[attr-defined]
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM):
                log.warning("taking no new connections for a moment: %s", error.strerror)
                yard.poller.forget(self._sock.fileno())
                self._paused = True
            return
        client = socket.SocketType(self._family, socket.SOCK_STREAM, 0, descriptor)
        if not yard.doorman.admits(address := normalised(peer[0])):
            client.close()
            return
        client.setblocking(False)
        connection = Connection(yard, client)
        task = asyncio.Task(connection.run(address), loop=yard.loop, eager_start=True)
        if not task.done():
            connection.task = task

    def _tick(self) -> None:
        """One pass for all time-outs is cheaper than a timer for each connection."""
        yard = self._yard
        policy = yard.doorman.engine.settings.policy
        for connection in list(yard.open):
            connection.idle += _TICK
            for pump in connection.pumps:
                if pump.moved:
                    pump.moved, connection.idle = False, 0
            opening = OPENING_SECONDS + 3 * policy.hold
            if connection.idle >= (policy.network.idle_timeout if connection.pumps else opening):
                connection.close()
        if self._paused:
            yard.poller.watch(self._sock.fileno(), EVENT_READ, self._accept)
            self._paused = False
        self._timer = yard.loop.call_later(_TICK, self._tick)
