"""Learning verdicts in a process of its own, so that no traffic waits behind a page.

A handshake, a parse and two writes come to several milliseconds for each new site. A worker keeps
one connection open. It sends a name to a line, and reads a `Report` to a line, in any order. Empty
lines show that the classifier is alive.
"""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Literal

import msgspec

from sitesieve.decision.engine import Engine
from sitesieve.runtime.jobs import Upkeep
from sitesieve.verdict import State, Verdict
from sitesieve.verdicts.loader import Busy
from sitesieve_model.hosts import site_of

# It needs only the verdicts in hand: it reads the store before every fetch.
KEPT_VERDICTS = 2_000
_LONGEST_LINE = 1 << 20
_PULSE_SECONDS = 0.25
_SILENCE_SECONDS = 1.5

type Stage = Literal["meanwhile", "done", "busy", "failed"]

log = logging.getLogger(__name__)


class Report(msgspec.Struct):
    name: str
    stage: Stage
    verdicts: list[Verdict]
    """All of the site's."""
    fetched: State | None


async def serve(engine: Engine, sock: socket.socket, *, chores: bool) -> None:
    """Answer workers until SIGTERM."""
    stop, upkeep = asyncio.Event(), Upkeep(engine, chores=chores, quiet=True)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)

    async def learn(name: str, writer: asyncio.StreamWriter) -> None:
        def tell(stage: Stage = "meanwhile", fetched: State | None = None) -> None:
            held = list(engine.cache.of_site(site_of(name)).values())
            if not writer.is_closing():
                writer.write(msgspec.json.encode(Report(name, stage, held, fetched)) + b"\n")

        try:
            await upkeep.reloader.caught_up()  # the worker may have seen a new policy first
            tell("done", await engine.learner.learn(name, tell))
        except Busy:
            tell("busy")
        except Exception:
            log.exception("classifying %s failed", name)
            tell("failed")

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_pulse(writer))
            with closing(writer), suppress(OSError, EOFError):
                while True:
                    tasks.create_task(learn((await reader.readuntil())[:-1].decode(), writer))

    server = await asyncio.start_server(answer, sock=sock)
    await stop.wait()
    server.close()
    upkeep.stop()


async def _pulse(writer: asyncio.StreamWriter) -> None:
    while not writer.is_closing():
        writer.write(b"\n")
        await asyncio.sleep(_PULSE_SECONDS)


class Line:
    """A worker's connection to its classifier."""

    def __init__(self, engine: Engine, path: str) -> None:
        self.opened = asyncio.Event()
        self._engine, self._path = engine, path
        self._writer: asyncio.StreamWriter | None = None
        self._asked: dict[str, asyncio.Queue[Report | None]] = {}
        self._task = asyncio.create_task(self._keep_open())

    async def learn(self, name: str, meanwhile: Callable[[], None]) -> State | None:
        """As `Learner.learn`. While the classifier is lost or stuck, the work is done here."""
        if self._writer and not self._writer.is_closing():
            reports = self._asked[name] = asyncio.Queue()
            try:
                self._writer.write(f"{name}\n".encode())
                while report := await reports.get():
                    self._engine.cache.merge(site_of(name), report.verdicts)
                    match report.stage:
                        case "meanwhile":
                            meanwhile()
                        case "done":
                            return report.fetched
                        case "busy":
                            raise Busy
                        case "failed":
                            raise RuntimeError("the classifier met a fault")
            finally:
                del self._asked[name]
        return await self._engine.learner.learn(name, meanwhile)

    async def _keep_open(self) -> None:
        while True:
            with suppress(OSError, EOFError):
                await self._listen()
            for reports in self._asked.values():
                reports.put_nowait(None)
            await asyncio.sleep(_PULSE_SECONDS)

    async def _listen(self) -> None:
        reader, writer = await asyncio.open_unix_connection(self._path, limit=_LONGEST_LINE)
        with closing(writer):
            await reader.readuntil()
            self._writer = writer
            self.opened.set()
            while True:
                async with asyncio.timeout(_SILENCE_SECONDS):
                    line = await reader.readuntil()
                if line != b"\n":
                    report = msgspec.json.decode(line, type=Report)
                    if reports := self._asked.get(report.name):
                        reports.put_nowait(report)
