"""Answering Squid's questions, many at a time, from standard input to standard output."""

import asyncio
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from sitesieve.decision.engine import Engine
from sitesieve.home import Home
from sitesieve.runtime.jobs import Upkeep
from sitesieve.squid import protocol
from sitesieve_model.errors import InputError

MOST_AT_ONCE = 10_000
# Squid's own limit on a URL is 8 KB, and escaping can treble it.
LONGEST_LINE = 65_536
_RETRY_SECONDS = 2
_STOP_SECONDS = 5

log = logging.getLogger(__name__)


class Helper:
    def __init__(self, open_home: Callable[[], Home]) -> None:
        self._open_home = open_home
        self._running: tuple[Engine, Upkeep] | None = None
        self._tried_at = -float("inf")
        self._told: set[str] = set()
        self._pending: set[asyncio.Task[None]] = set()

    async def serve(self) -> bool:
        """Answer until end of input or SIGTERM, then flush. False if it could not start."""
        loop = asyncio.get_running_loop()
        ended, stopped = asyncio.Event(), asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stopped.set)
        self._engine()
        threading.Thread(target=self._read, args=(loop, ended.set), daemon=True).start()
        ends = [asyncio.create_task(event.wait()) for event in (ended, stopped)]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        if self._pending:
            await asyncio.wait(self._pending, timeout=_STOP_SECONDS if stopped.is_set() else None)
        if self._running:
            self._running[1].stop()
        return self._running is not None

    def _read(self, loop: asyncio.AbstractEventLoop, at_end: Callable[[], None]) -> None:
        """In a thread, which reads a socket, a pipe, a file and a terminal alike."""
        room = threading.Semaphore(MOST_AT_ONCE)
        with suppress(RuntimeError):  # the loop has closed, after SIGTERM
            for line, whole in _lines():
                channel, values = protocol.split(line)
                # Without channels, Squid matches answers to questions by their order.
                turn = room if channel else threading.Semaphore()
                turn.acquire()
                loop.call_soon_threadsafe(self._begin, channel, values if whole else None, turn)
                if not channel:
                    turn.acquire()
            loop.call_soon_threadsafe(at_end)

    def _begin(self, channel: str | None, values: str | None, turn: threading.Semaphore) -> None:
        async def reply() -> None:
            answer = await self._answer(values)
            with suppress(OSError):  # Squid has gone; the end of input follows
                print(f"{channel} {answer}" if channel else answer, flush=True)

        self._pending.add(task := asyncio.create_task(reply()))
        task.add_done_callback(self._pending.discard)
        task.add_done_callback(lambda _: turn.release())

    async def _answer(self, values: str | None) -> str:
        """Every question gets an answer: Squid would wait for a missing one for ever."""
        try:
            if not (engine := self._engine()):
                return protocol.failure("BH", "the filter cannot start; see cache.log")
            if values is None:
                return protocol.failure("ERR", "the URL is too long")
            try:
                request = protocol.request_in(values)
            except ValueError:
                return protocol.failure("ERR", "the request does not name a valid host")
            # Squid asks before its final `deny all`, and a stranger must not cause a fetch.
            if not engine.settings.rulebook.admits(request.client):
                return protocol.failure("ERR", f"{request.client} is not in network.clients")
            decision = await engine.judge(request)
            engine.record(request, decision)
            return protocol.answer(decision)
        except protocol.Misconfigured as error:
            self._tell(str(error))
            return protocol.failure("BH", str(error))
        except Exception:
            log.exception("a fault in the helper; the request is blocked")
            return protocol.failure("BH", "a fault in the filter")

    def _engine(self) -> Engine | None:
        """Squid exits if its helpers keep exiting, so one that cannot start tries again."""
        if not self._running and time.monotonic() > self._tried_at + _RETRY_SECONDS:
            try:
                # Squid restarts its helpers to rotate its logs, whatever state the policy is in.
                engine = Engine.resume(self._open_home())
            except (InputError, OSError) as error:
                self._tell(f"every request is blocked until this is mended: {error}")
                self._tried_at = time.monotonic()
                return None
            self._running = engine, Upkeep(engine)
            groups = engine.settings.rulebook.groups.values()
            if any(group.safe_search or group.youtube != "off" for group in groups):
                self._tell("the policy's safe_search and youtube have no effect in Squid")
        return self._running[0] if self._running else None

    def _tell(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            log.warning("%s", text)


def _lines() -> Iterator[tuple[str, bool]]:
    """Each line, or its beginning and False if it is too long."""
    with suppress(OSError), open(sys.stdin.fileno(), "rb", closefd=False) as source:
        while line := source.readline(LONGEST_LINE):
            rest, whole = line, True
            while len(rest) == LONGEST_LINE and not rest.endswith(b"\n"):
                rest, whole = source.readline(LONGEST_LINE), False
            if line.strip():
                yield line.decode("utf-8-sig", errors="replace"), whole
