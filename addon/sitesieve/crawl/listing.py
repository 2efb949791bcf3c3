"""Labelled domain lists: a UT1 tree, or a table with a host and a category in each row."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sitesieve.lists import files, ut1
from sitesieve.lists.entries import Skipped
from sitesieve.lists.lines import parse
from sitesieve_model.categories import could_be_category
from sitesieve_model.csv_rows import (
    HEADER_WITHIN,
    BadQuoting,
    CsvLayout,
    CsvRow,
    find_header,
    find_row,
    read_csv_rows,
)
from sitesieve_model.errors import InputError
from sitesieve_model.terms import fold

# A header may be written as a comment.
_HOST_HEADING = re.compile(r"[# ]*(host[ _]?(name)?|domain([ _]?name)?|(web)?site([ _]url)?|url)")
_CATEGORY_HEADING = re.compile(r"[# ]*(category|label|class)")
_WARNINGS_SHOWN = 5


@dataclass(frozen=True)
class _ListingColumns:
    host: int
    category: int


def read_listing(path: Path, warn: Callable[[str], None]) -> Iterator[tuple[str, str]]:
    """(category, host) for each site. `warn` hears of the rows that cannot be used."""
    try:
        part = files.read(path)[0]
        yield from ut1.labelled_hosts(path) if part.role else _read_table(path, part, warn)
    except BadQuoting as error:
        raise InputError(f"{path}: {_unclosed_quote(error.line)}") from None
    except files.Unusable as error:
        raise InputError(f"{path}: {error}") from None


def _read_table(
    path: Path, part: files.Part, warn: Callable[[str], None]
) -> Iterator[tuple[str, str]]:
    layout, columns = _find_layout(list(islice(part.lines(), HEADER_WITHIN)))
    left_out = 0
    for row in read_csv_rows(part.lines(), layout):
        if row.cells[0].startswith("#"):
            continue
        name = _cell(row, columns.host)
        host = _host(name)
        category = "_".join(fold(_cell(row, columns.category)).split()).strip(".\0")
        if not host:
            fault = "is not a host name or a front page's URL"
        elif not could_be_category(category):
            fault = "has no usable category"
        elif row.fault:
            fault = f"has {row.fault}"
        else:
            yield category, host
            continue
        left_out += 1
        if left_out <= _WARNINGS_SHOWN:
            warn(f"{path}, line {row.line}: left out, since {name[:80]!r} {fault}")
    if left_out > _WARNINGS_SHOWN:
        warn(f"{path}: {left_out - _WARNINGS_SHOWN:,} more rows were left out")


def _cell(row: CsvRow, column: int) -> str:
    text = row.cells[column] if column < len(row.cells) else ""
    if "\ufffd" in text:
        raise files.Unusable(f"line {row.line} is not UTF-8; save the file as CSV UTF-8")
    # Two stray quotes make one cell of all the rows between them.
    if "\n" in text.strip():
        raise files.Unusable(_unclosed_quote(row.line))
    return text


def _unclosed_quote(line: int) -> str:
    return (
        f"line {line} opens a quote that it does not close at the end of the cell; "
        'write a quote inside a cell as ""'
    )


def _find_layout(head: list[str]) -> tuple[CsvLayout, _ListingColumns]:
    """By the header; failing that, by a row of two cells of which just one is a host."""
    if layout := find_header(head, _is_header):
        hosts = _matching(_HOST_HEADING, layout.headings)
        categories = _matching(_CATEGORY_HEADING, layout.headings)
        if len(categories) > 1:
            line = layout.header_line
            raise files.Unusable(f"line {line} names two category columns; rename one")
        return layout, _ListingColumns(host=hosts[0], category=categories[0])
    if found := find_row(head, _is_host_and_category):
        layout, cells = found
        if _host(cells[0]):
            return layout, _ListingColumns(host=0, category=1)
        return layout, _ListingColumns(host=1, category=0)
    raise files.Unusable('expected a UT1 folder or archive, or CSV with the header "host,category"')


def _matching(pattern: re.Pattern[str], headings: Sequence[str]) -> list[int]:
    return [column for column, heading in enumerate(headings) if pattern.fullmatch(heading)]


def _is_header(headings: list[str]) -> bool:
    return bool(_matching(_HOST_HEADING, headings) and _matching(_CATEGORY_HEADING, headings))


def _is_host_and_category(cells: list[str]) -> bool:
    return len(cells) == 2 and bool(_host(cells[0])) != bool(_host(cells[1]))


def _host(cell: str) -> str | None:
    try:
        entries = parse(cell)[1]
    except Skipped:
        return None
    return entries[0].host if entries and entries[0].lists_domain else None
