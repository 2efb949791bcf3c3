"""How long work tells its caller how far it has come."""

from collections.abc import Iterable
from typing import Protocol


class Progress(Protocol):
    def __call__[T](self, steps: Iterable[T], label: str, total: int, /) -> Iterable[T]:
        """Pass `steps` through, noting each."""


def silent[T](steps: Iterable[T], label: str, total: int, /) -> Iterable[T]:
    return steps
