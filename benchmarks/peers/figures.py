"""What rounds measured, and what follows from them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

type Bound = tuple[Literal["at most", "at least"], float]


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[math.ceil(share * len(values)) - 1]


@dataclass(frozen=True)
class Round:
    latencies: list[float]
    seconds: float
    cpu: float | None = None
    """None where several kinds of operation shared the round."""
    megabytes: float | None = None
    refused: int = 0


@dataclass(frozen=True)
class Series:
    name: str
    rounds: list[Round]

    @property
    def latencies(self) -> list[float]:
        return [latency for one in self.rounds for latency in one.latencies]

    @property
    def cpu(self) -> float:
        """Seconds an operation."""
        return sum(one.cpu or 0 for one in self.rounds) / len(self.latencies)

    @property
    def per_second(self) -> float:
        return len(self.latencies) / sum(one.seconds for one in self.rounds)

    @property
    def p50(self) -> float:
        return percentile(self.latencies, 0.5)

    @property
    def p99(self) -> float:
        return percentile(self.latencies, 0.99)


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    required: Bound | None = None
    by_round: tuple[float, ...] = ()

    @property
    def met(self) -> bool | None:
        if self.required is None:
            return None
        side, limit = self.required
        return self.value <= limit if side == "at most" else self.value >= limit


def compare(
    name: str,
    formula: Callable[..., float],
    series: Sequence[Series],
    required: Bound | None = None,
) -> Figure:
    """`formula` of the series over all their rounds, and over each round to show the spread."""
    rounds = zip(*([Series(s.name, [one]) for one in s.rounds] for s in series), strict=True)
    return Figure(name, formula(*series), required, tuple(formula(*each) for each in rounds))


def cpu_ratio(top: Series, bottom: Series, required: Bound | None = None) -> Figure:
    name = f"CPU, {top.name} / {bottom.name}"
    return compare(name, lambda a, b: a.cpu / b.cpu, [top, bottom], required)


@dataclass(frozen=True)
class Result:
    series: list[Series]
    figures: list[Figure]
    notes: list[str] = field(default_factory=list)
