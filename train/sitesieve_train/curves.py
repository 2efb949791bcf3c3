"""Coverage against accuracy, measured from confidences and whether each guess was right."""

import numpy as np
from numpy.typing import NDArray

from sitesieve_model.curve import Point
from sitesieve_model.scorer import Floats

type Flags = NDArray[np.bool_]

# A one-sided 95% bound.
_Z = 1.645


def measure_curve(confidence: Floats, right: Flags, points: int = 200) -> tuple[Point, ...]:
    """At most `points` settings of the gate, from the strictest to the one that accepts all."""
    ordered = np.sort(confidence)
    steps = np.linspace(0, len(ordered), points, endpoint=False).astype(int)
    thresholds = np.unique(ordered[steps])[::-1]
    # Sites of equal confidence are accepted or rejected together.
    labelled = len(ordered) - np.searchsorted(ordered, thresholds)
    accuracy = np.cumsum(right[np.argsort(-confidence)])[labelled - 1] / labelled
    columns = (thresholds, labelled / len(ordered), accuracy, _wilson_bound(accuracy, labelled))
    return tuple(Point(*row) for row in np.column_stack(columns).tolist())


def measure_point(accepted: Flags, right: Flags) -> tuple[float, float | None]:
    """Coverage and accuracy. There is no accuracy where nothing is labelled."""
    accuracy = float(right[accepted].mean()) if accepted.any() else None
    return float(accepted.mean()), accuracy


def margin(scores: Floats) -> Floats:
    """By how much each row's best score leads the next."""
    return np.diff(np.sort(scores)[:, -2:])[:, 0]


def _wilson_bound(share: Floats, n: NDArray[np.intp]) -> Floats:
    spread = _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
    bound: Floats = np.maximum(0, (share + _Z**2 / (2 * n) - spread) / (1 + _Z**2 / n))
    return bound
