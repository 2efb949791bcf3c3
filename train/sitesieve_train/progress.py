"""How long work tells its caller how far it has come."""

from collections.abc import Iterable
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Display


class Progress(Protocol):
    def __call__[T](self, steps: Iterable[T], label: str, total: int, /) -> Iterable[T]:
        """Pass `steps` through, noting each."""


def silent[T](steps: Iterable[T], label: str, total: int, /) -> Iterable[T]:
    return steps


def bars[T](steps: Iterable[T], label: str, total: int, /) -> Iterable[T]:
    """A progress bar on standard error. In a log, it leaves one line when the step is done."""
    columns = (
        TextColumn("{task.description:<22}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Display(*columns, console=Console(stderr=True), redirect_stdout=False) as display:
        yield from display.track(steps, total, description=label)
