"""What each setting of the gate gave on held-out sites, and the setting for a wanted accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

from sitesieve_model.errors import InputError


@dataclass(frozen=True, slots=True)
class Point:
    threshold: float
    """The least confidence that is accepted."""
    coverage: float
    accuracy: float
    assured: float
    """The accuracy, less a margin for the number of sites that it was measured on."""


class Unreachable(InputError):
    """No setting of the gate assures the accuracy that was asked for."""


def point_for(curve: Sequence[Point], accuracy: float) -> Point:
    """The point with the most coverage among those that assure `accuracy`."""
    if not 0 < accuracy <= 1:
        raise InputError(f"an accuracy is a fraction such as 0.95, not {accuracy:g}")
    if enough := [point for point in curve if point.assured >= accuracy]:
        return max(enough, key=lambda point: point.coverage)
    best = max(curve, key=lambda point: point.assured)
    raise Unreachable(
        f"the data cannot reach an accuracy of {accuracy:g}: with a margin for sample size, the "
        f"most that held-out sites support is {int(best.assured * 1000) / 1000:g}, at "
        f"{best.coverage:.1%} coverage. Ask for that or less, or train on more sites"
    )
