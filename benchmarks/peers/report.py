"""A row's result, as a table or as one line of JSON."""

import json
from dataclasses import asdict

from benchmarks.peers.figures import Figure, Result, Series

_COLUMNS = {
    "operations": ("ops", ",.0f"),
    "cpu_us": ("CPU µs/op", ",.0f"),
    "per_second": ("ops/s", ",.1f"),
    "p50_ms": ("p50 ms", ",.2f"),
    "p99_ms": ("p99 ms", ",.2f"),
    "megabytes": ("MB", ",.0f"),
}


def as_json(row: str, title: str, result: Result) -> str:
    series = [{"name": one.name} | _cells(one) for one in result.series]
    figures = [asdict(figure) | {"met": figure.met} for figure in result.figures]
    return json.dumps(
        {"row": row, "title": title, "series": series, "figures": figures, "notes": result.notes}
    )


def as_text(row: str, title: str, result: Result) -> str:
    lines = [f"{row}: {title}", " " * 28 + "".join(f"{name:>11}" for name, _ in _COLUMNS.values())]
    for one in result.series:
        cells = ("-" if v is None else format(v, _COLUMNS[k][1]) for k, v in _cells(one).items())
        lines.append(f"  {one.name:<26}" + "".join(f"{cell:>11}" for cell in cells))
    lines += [f"  {_sentence(figure)}" for figure in result.figures]
    return "\n".join([*lines, *(f"  ({note})" for note in result.notes), ""])


def _cells(series: Series) -> dict[str, float | None]:
    return {
        "operations": len(series.latencies),
        "cpu_us": series.cpu * 1e6 or None,
        "per_second": series.per_second,
        "p50_ms": series.p50 * 1000,
        "p99_ms": series.p99 * 1000,
        "megabytes": series.rounds[-1].megabytes,
    }


def _sentence(figure: Figure) -> str:
    text = f"{figure.name}: {figure.value:.2f}"
    if len(figure.by_round) > 1:
        text += f" (rounds {min(figure.by_round):.2f} to {max(figure.by_round):.2f})"
    if figure.required:
        side, limit = figure.required
        text += f"; required {side} {limit:g}: {'met' if figure.met else 'MISSED'}"
    return text
