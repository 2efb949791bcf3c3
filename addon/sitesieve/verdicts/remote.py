"""A `VerdictLoader` in a process of its own, the classifier, so that traffic never waits behind it.

A handshake, a parse and two writes take several milliseconds for each new site. A worker keeps one
connection to its classifier. It sends one name on each line, and reads one `LoadUpdate` from each
line, in any order. Empty lines are heartbeats.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import Literal

import msgspec

from sitesieve.verdict import State, Verdict
from sitesieve.verdicts.cache import VerdictCache
from sitesieve.verdicts.loader import Busy, VerdictLoader

_MAX_LINE_BYTES = 1 << 20
_HEARTBEAT_SECONDS = 0.25
_SILENCE_SECONDS = 1.5

type Stage = Literal["stale", "done", "busy", "failed"]

log = logging.getLogger(__name__)


class LoadUpdate(msgspec.Struct):
    name: str
    stage: Stage
    verdict: Verdict | None
    fetched: State | None


class ClassifierServer:
    def __init__(
        self,
        loader: VerdictLoader,
        cache: VerdictCache,
        settings_ready: Callable[[], Awaitable[None]],
    ) -> None:
        """`settings_ready` is awaited before each load: a worker may see a new policy first."""
        self._loader, self._cache, self._settings_ready = loader, cache, settings_ready

    async def serve_worker(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_send_heartbeats(writer))
            with closing(writer), suppress(OSError, EOFError):
                while True:
                    line = await reader.readuntil()
                    tasks.create_task(self._load(line.decode().rstrip("\n"), writer))

    async def _load(self, name: str, writer: asyncio.StreamWriter) -> None:
        def send(stage: Stage, fetched: State | None = None) -> None:
            held = self._cache.get(name)
            if not writer.is_closing():
                writer.write(msgspec.json.encode(LoadUpdate(name, stage, held, fetched)) + b"\n")

        try:
            await self._settings_ready()
            send("done", await self._loader.load(name, lambda: send("stale")))
        except Busy:
            send("busy")
        except Exception:
            log.exception("classifying %s failed", name)
            send("failed")


async def _send_heartbeats(writer: asyncio.StreamWriter) -> None:
    while not writer.is_closing():
        writer.write(b"\n")
        await asyncio.sleep(_HEARTBEAT_SECONDS)


class ClassifierClient:
    """A worker's connection to its classifier."""

    def __init__(self, path: str, cache: VerdictCache, fallback: VerdictLoader) -> None:
        """`fallback` does the work while the classifier is lost or silent."""
        self.connected = asyncio.Event()
        self._path, self._cache, self._fallback = path, cache, fallback
        self._writer: asyncio.StreamWriter | None = None
        # By name. None in a queue says that the connection was lost.
        self._updates: dict[str, asyncio.Queue[LoadUpdate | None]] = {}

    async def load(self, name: str, on_stale: Callable[[], None]) -> State | None:
        """As `VerdictLoader.load`."""
        if self._writer and not self._writer.is_closing():
            updates = self._updates[name] = asyncio.Queue()
            try:
                self._writer.write(f"{name}\n".encode())
                while update := await updates.get():
                    if update.verdict:
                        self._cache.merge([update.verdict])
                    match update.stage:
                        case "stale":
                            on_stale()
                        case "done":
                            return update.fetched
                        case "busy":
                            raise Busy
                        case "failed":
                            raise RuntimeError("the classifier met a fault")
            finally:
                del self._updates[name]
        return await self._fallback.load(name, on_stale)

    async def stay_connected(self) -> None:
        while True:
            with suppress(OSError, EOFError):
                await self._read_updates()
            for updates in self._updates.values():
                updates.put_nowait(None)
            await asyncio.sleep(_HEARTBEAT_SECONDS)

    async def _read_updates(self) -> None:
        reader, writer = await asyncio.open_unix_connection(self._path, limit=_MAX_LINE_BYTES)
        with closing(writer):
            await reader.readuntil()  # the first heartbeat
            self._writer = writer
            self.connected.set()
            while True:
                async with asyncio.timeout(_SILENCE_SECONDS):
                    line = await reader.readuntil()
                if line == b"\n":
                    continue
                update = msgspec.json.decode(line, type=LoadUpdate)
                if updates := self._updates.get(update.name):
                    updates.put_nowait(update)
