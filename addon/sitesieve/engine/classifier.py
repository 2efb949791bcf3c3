"""Learning verdicts in a process of its own, so that no traffic waits behind a page.

A handshake, a parse and two writes come to several milliseconds for each new site. A worker
connects, is greeted, sends a name, and reads lines of JSON up to the one that says how it ended.
"""

import asyncio
import dataclasses
import json
import logging
import signal
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress

from sitesieve.engine.engine import Engine
from sitesieve.engine.learner import Busy
from sitesieve.engine.upkeep import Upkeep
from sitesieve.verdict import State, Verdict
from sitesieve_model.hosts import site_of

_LONGEST_LINE = 1 << 20
_START_SECONDS = 30
_GREETING_SECONDS = 1
_FIELDS = [field.name for field in dataclasses.fields(Verdict)]

log = logging.getLogger(__name__)


async def serve(engine: Engine, sock: socket.socket, *, chores: bool) -> None:
    """Answer workers until SIGTERM."""
    stop, upkeep = asyncio.Event(), Upkeep(engine, chores=chores, quiet=True)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError):  # the worker may have given up on us
            writer.write(b"\n")
            if name := (await reader.readline()).decode().strip():
                await upkeep.reloader.caught_up()  # the worker may have seen a new policy first
                await _learn(engine, name, writer)

    server = await asyncio.start_server(answer, sock=sock, backlog=socket.SOMAXCONN)
    await stop.wait()
    server.close()
    upkeep.stop()


async def _learn(engine: Engine, name: str, writer: asyncio.StreamWriter) -> None:
    def tell(**ending: object) -> None:
        held = engine.cache.of_site(site_of(name)).values()
        rows = [{key: getattr(verdict, key) for key in _FIELDS} for verdict in held]
        if not writer.is_closing():
            writer.write(json.dumps({"verdicts": rows} | ending).encode() + b"\n")

    try:
        tell(fetched=await engine.learner.learn(name, tell))
    except Busy:
        tell(busy=True)
    except Exception:
        log.exception("classifying %s failed", name)
        tell(failed=True)


async def ready(path: str) -> None:
    """Wait for a classifier to start."""
    with suppress(OSError):
        async with _greeted(path, _START_SECONDS):
            pass


async def ask(engine: Engine, path: str, name: str, meanwhile: Callable[[], None]) -> State | None:
    """As `Learner.learn`. If the classifier is lost or stuck, the work is done here instead."""
    with suppress(OSError):
        async with _greeted(path, _GREETING_SECONDS) as (reader, writer):
            writer.write(f"{name}\n".encode())
            while (line := await reader.readline()).endswith(b"\n"):
                told = json.loads(line)
                held = [Verdict(**row | {"state": State(row["state"])}) for row in told["verdicts"]]
                engine.cache.merge(site_of(name), held)
                if "busy" in told:
                    raise Busy
                if "failed" in told:
                    raise RuntimeError("the classifier met a fault")
                if "fetched" in told:
                    return State(told["fetched"]) if told["fetched"] else None
                meanwhile()
    return await engine.learner.learn(name, meanwhile)


@asynccontextmanager
async def _greeted(
    path: str, seconds: float
) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    reader, writer = await asyncio.open_unix_connection(path, limit=_LONGEST_LINE)
    with closing(writer):
        async with asyncio.timeout(seconds):
            await reader.readline()
        yield reader, writer
