"""CSV as people and spreadsheets save it: any common delimiter, and titles above the header.

Corpora and the crawl's site lists are both read here. Each caller knows its own column names.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

# The header must stand within this many lines of the top.
HEADER_WITHIN = 30

_DELIMITERS = ",;\t|"
_MAX_HEADER_CHARACTERS = 10_000
_MAX_CELL_CHARACTERS = 1 << 24


@dataclass(frozen=True, slots=True)
class CsvLayout:
    delimiter: str
    headings: tuple[str, ...] = ()
    """In lower case and without padding. Empty if the file has no header."""
    header_line: int = 0
    """Counted from 1. Zero if the file has no header."""


@dataclass(frozen=True, slots=True)
class CsvRow:
    line: int
    """Where the row starts, counted from 1."""
    cells: list[str]
    fault: str | None = None
    """Why the cells may not stand under the right headings."""


class BadQuoting(ValueError):
    """A quoted cell that does not end as it should. No row after it can be trusted."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def find_header(head: Sequence[str], is_header: Callable[[list[str]], bool]) -> CsvLayout | None:
    """The layout given by the first line that `is_header` accepts, split by any delimiter."""
    for line, delimiter, cells in _splittings(head):
        headings = _headings(cells)
        if is_header(headings):
            return CsvLayout(delimiter, tuple(headings), line)
    return None


def find_row(
    head: Sequence[str], is_row: Callable[[list[str]], bool]
) -> tuple[CsvLayout, list[str]] | None:
    """For a file with no header: the first row that `is_row` accepts, and the layout it shows."""
    for _, delimiter, cells in _splittings(head):
        if is_row(cells):
            return CsvLayout(delimiter), cells
    return None


def read_csv_rows(lines: Iterable[str], layout: CsvLayout) -> Iterator[CsvRow]:
    """The rows below the header, but for empty ones and repeats of the header.

    `lines` starts at the top of the file.
    """
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    above = max(0, layout.header_line - 1)
    # A strict reader refuses even a space between a closing quote and the end of the cell.
    padded_quote = re.compile(f'" +(?={re.escape(layout.delimiter)}|$)')
    unpadded = (padded_quote.sub('"', text) for text in islice(lines, above, None))
    # Strict, or a quote that is never closed would swallow the rows below it in silence.
    reader = csv.reader(unpadded, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            is_header = line == layout.header_line or tuple(_headings(cells)) == layout.headings
            if _has_text(cells) and not is_header:
                yield CsvRow(line, cells, _too_many_cells(cells, layout))
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise BadQuoting(line, str(error)) from None


def _splittings(head: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number and its cells, once for each delimiter."""
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    lines = [line[:_MAX_HEADER_CHARACTERS] for line in head]
    for index in range(len(lines)):
        for delimiter in _DELIMITERS:
            # The lines below come too, as a quoted heading may hold a line break.
            reader = csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=True)
            yield index + 1, delimiter, next(reader)


def _headings(cells: Iterable[str]) -> list[str]:
    # A file that was joined to another keeps its byte-order mark.
    return [cell.removeprefix("\ufeff").strip().lower() for cell in cells]


def _has_text(cells: Iterable[str]) -> bool:
    return any(cell.strip() for cell in cells)


def _too_many_cells(cells: list[str], layout: CsvLayout) -> str | None:
    width = len(layout.headings)
    if not width or not _has_text(cells[width:]):
        return None
    return (
        f"{len(cells)} cells under {width} headings; "
        f"put quotes around text that holds {layout.delimiter!r}"
    )
