"""Shapes of load: as fast as the answers come, or at a fixed rate whatever the proxy does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from time import perf_counter

from benchmarks.peers.clients import Refused
from benchmarks.peers.scheduler import Scheduler, Steps

type Operations = Iterable[Steps[None]]


@dataclass
class Tally:
    latencies: list[float] = field(default_factory=list)
    refused: int = 0


@dataclass(frozen=True)
class Stream:
    operations: Operations
    per_second: float
    may_refuse: bool = False


def during(seconds: float, operations: Operations) -> Iterator[Steps[None]]:
    end = perf_counter() + seconds
    for operation in operations:
        yield operation
        if perf_counter() > end:
            return


def flat_out(operations: Operations, clients: int, may_refuse: bool = False) -> Tally:
    tally, shared = Tally(), iter(operations)

    def client() -> Steps[None]:
        for operation in shared:
            yield from _timed(operation, tally, may_refuse)

    Scheduler().run(client() for _ in range(clients))
    return tally


def paced(streams: list[Stream], seconds: float) -> list[Tally]:
    """An operation starts on time even if the last has not ended, so a stall shows in full."""
    scheduler, start, tallies = Scheduler(), perf_counter(), [Tally() for _ in streams]

    def pace(stream: Stream, tally: Tally, offset: float) -> Steps[None]:
        turns = range(max(1, round(seconds * stream.per_second)))
        for turn, operation in zip(turns, stream.operations, strict=False):
            yield start + (turn + offset) / stream.per_second
            scheduler.advance(_timed(operation, tally, stream.may_refuse))

    scheduler.run(pace(stream, tallies[i], i / 3) for i, stream in enumerate(streams))
    return tallies


def _timed(operation: Steps[None], tally: Tally, may_refuse: bool) -> Steps[None]:
    start = perf_counter()
    try:
        yield from operation
    except Refused:
        if not may_refuse:
            raise
        tally.refused += 1
    tally.latencies.append(perf_counter() - start)
