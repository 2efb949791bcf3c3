"""One process of `sitesieve run`."""

import asyncio
import gc
import logging
import signal
import socket
from collections.abc import Collection, Coroutine
from contextlib import suppress
from typing import Any

import uvloop

from sitesieve.board import Board
from sitesieve.engine.engine import Engine
from sitesieve.engine.upkeep import Upkeep
from sitesieve.home import Home
from sitesieve.policy.load import read_text
from sitesieve.proxy.doorman import Doorman
from sitesieve.proxy.embedded import Embedded
from sitesieve.proxy.listener import Listener
from sitesieve.proxy.pump import Scratch
from sitesieve.proxy.relay import Yard
from sitesieve_model.errors import InputError


def work(
    home: Home, sock: socket.socket, own_ports: Collection[int], board: Board, number: int
) -> None:
    """Serve until SIGTERM. Workers are numbered from 0."""
    # mitmproxy warns of every client that does not trust our CA.
    logging.getLogger("mitmproxy").setLevel(logging.ERROR)
    uvloop.run(_serve(Doorman(_engine(home), own_ports), sock, board, number))


def _engine(home: Home) -> Engine:
    try:
        return Engine(home, live=True)
    except InputError:  # the policy was good at the start, so it has been spoilt since
        if not home.last_good_policy.exists():
            raise
        return Engine(home, live=True, text=read_text(home.last_good_policy))


async def _serve(doorman: Doorman, sock: socket.socket, board: Board, number: int) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.set_task_factory(_eager_task)
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    upkeep, embedded = Upkeep(doorman.engine, chores=number == 0), Embedded(doorman)
    yard = Yard(loop, doorman, Scratch(), set(), embedded.take)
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
