"""Labelled domain lists: a UT1 tree, or a table with a host and a category in each row."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sitesieve.lists import files, ut1
from sitesieve.lists.lines import Scope, Skipped, parse
from sitesieve_model.categories import could_be_category
from sitesieve_model.errors import InputError
from sitesieve_model.terms import fold

_HOST = re.compile(r"host[ _]?(name)?|domain([ _]?name)?|(web)?site([ _]url)?|url")
_CATEGORY = re.compile(r"category|label|class")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20
_SHOWN = 5


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    host: int
    category: int
    lines_before: int


def read_listing(path: Path, warn: Callable[[str], None]) -> Iterator[tuple[str, str]]:
    """(category, host) for each site. `warn` hears of the rows that cannot be used."""
    try:
        part = files.read(path)[0]
        yield from ut1.labelled_hosts(path) if part.role else _rows(path, part, warn)
    except (files.Unusable, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _rows(path: Path, part: files.Part, warn: Callable[[str], None]) -> Iterator[tuple[str, str]]:
    layout = _layout(list(islice(part.lines(), _HEADER_WITHIN)))
    rest = islice(part.lines(), layout.lines_before, None)
    rows = csv.reader(rest, delimiter=layout.delimiter, skipinitialspace=True)
    unusable, ended = 0, layout.lines_before
    for row in rows:
        line, ended = ended + 1, layout.lines_before + rows.line_num
        if not any(map(str.strip, row)) or row[0].startswith("#"):
            continue
        name, label = ("".join(row[i : i + 1]) for i in (layout.host, layout.category))
        if "\ufffd" in name + label:
            raise files.Unusable(f"line {line} is not UTF-8; save the file as CSV UTF-8")
        if "\n" in (name + label).strip():
            raise files.Unusable(f"line {line} opens a quote that it does not close")
        host, category = _host(name), "_".join(fold(label).split()).strip(".\0")
        if host and could_be_category(category):
            yield category, host
        elif (unusable := unusable + 1) <= _SHOWN:
            fault = "has no usable category" if host else "is not a host name or a front page's URL"
            warn(f"{path}, line {line}: left out, since {name[:80]!r} {fault}")
    if unusable > _SHOWN:
        warn(f"{path}: {unusable - _SHOWN:,} more rows were left out")


def _layout(lines: list[str]) -> _Layout:
    """By the header; failing that, by a row of two cells of which just one is a host."""
    readings = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines)
        for delimiter in _DELIMITERS
    ]
    for number, delimiter, cells in readings:
        names = [cell.strip().lstrip("\ufeff# ").lower() for cell in cells]
        hosts = [i for i, name in enumerate(names) if _HOST.fullmatch(name)]
        labels = [i for i, name in enumerate(names) if _CATEGORY.fullmatch(name)]
        if hosts and labels:
            if len(labels) > 1:
                raise files.Unusable(f"line {number + 1} names two category columns; rename one")
            return _Layout(delimiter, hosts[0], labels[0], number + 1)
    for _, delimiter, cells in readings:
        if len(cells) == 2 and bool(_host(cells[0])) != bool(second := _host(cells[1])):
            return _Layout(delimiter, int(bool(second)), int(not second), 0)
    raise files.Unusable('expected a UT1 folder or archive, or CSV with the header "host,category"')


def _host(cell: str) -> str | None:
    try:
        entries = parse(cell)[1]
    except Skipped:
        return None
    return entries[0].host if entries and entries[0].scope is Scope.DOMAIN else None
