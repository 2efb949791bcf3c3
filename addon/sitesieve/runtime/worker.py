"""One process of `sitesieve run`."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Collection, Coroutine
from contextlib import suppress
from typing import Any

import uvloop

from sitesieve.decision.engine import Engine
from sitesieve.home import Home
from sitesieve.proxy import stock
from sitesieve.proxy.access import Doorman
from sitesieve.proxy.mitm_compat.embedded import Embedded
from sitesieve.proxy.tunnel.listener import Listener
from sitesieve.proxy.tunnel.poller import Poller
from sitesieve.proxy.tunnel.pump import Scratch
from sitesieve.proxy.tunnel.relay import Yard
from sitesieve.runtime.jobs import Upkeep
from sitesieve.runtime.status import Board
from sitesieve.verdicts.remote import Line

_CLASSIFIER_START_SECONDS = 30


def work(
    home: Home,
    sock: socket.socket,
    own_ports: Collection[int],
    classifier_at: str,
    board: Board,
    number: int,
) -> None:
    """Serve until SIGTERM. Workers are numbered from 0."""
    stock.hush()
    # How long traffic may have to wait for a thread that is writing logs or counts.
    sys.setswitchinterval(0.0005)
    uvloop.run(_serve(Doorman(Engine.resume(home), own_ports), sock, classifier_at, board, number))


async def _serve(
    doorman: Doorman, sock: socket.socket, classifier_at: str, board: Board, number: int
) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.set_task_factory(_eager_task)
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    upkeep, embedded = Upkeep(doorman.engine, chores=False), Embedded(doorman)
    yard = Yard(loop, Poller(loop), doorman, Scratch(), set(), embedded.take)
    line = Line(doorman.engine, classifier_at)
    doorman.engine.scout.learn = line.learn
    with suppress(TimeoutError):
        await asyncio.wait_for(line.opened.wait(), _CLASSIFIER_START_SECONDS)
    listener = Listener(sock, yard)
    gc.freeze()
    while not stop.is_set():
        board.post(number, upkeep.status(len(yard.open) + len(embedded.serving)))
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), 1)
    listener.close()
    upkeep.stop()


def _eager_task(
    loop: asyncio.AbstractEventLoop, coro: Coroutine[Any, Any, Any], **options: Any
) -> asyncio.Task[Any]:
    """Most of mitmproxy's hook tasks never wait. asyncio's own factory refuses uvloop's options."""
    options["eager_start"] = True
    return asyncio.Task(coro, loop=loop, **options)
