"""The rows of a JSON Lines or CSV corpus file, each with its line number."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from w3lib.encoding import read_bom

from sitesieve_model.csv_rows import (
    HEADER_WITHIN,
    BadQuoting,
    CsvLayout,
    find_header,
    read_csv_rows,
)
from sitesieve_model.errors import InputError, did_you_mean

type Row = dict[str, object]

CONTENT = ("title", "keywords", "description", "text", "file")
_COLUMNS = ("category", "host", "also", "source", *CONTENT)
_SYNONYMS = {"label": "category", "domain": "host", "site": "host", "url": "host"}
_GZIP = b"\x1f\x8b"
# How .xlsx and .xls files start.
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class BadRow(ValueError):
    """What is wrong with one row. The rows after it can still be read."""


def read_rows(path: Path, encoding: str | None) -> Iterator[tuple[int, Row | BadRow]]:
    """The form of a file is told from its content, not its name."""
    lines = _lines(path, encoding)
    head = list(islice(lines, HEADER_WITHIN))
    first = next((line.strip() for line in head if not _is_comment(line)), "")
    if not first:
        raise InputError(f"{path}: the file has no rows")
    if first == "[" or first.startswith("[{"):
        raise InputError(f"{path}: this is one JSON array; write an object a line: jq -c '.[]'")
    layout = None if first.startswith("{") else find_header(head, _is_header)
    if layout:
        return _csv_rows(path, chain(head, lines), layout)
    if any(line.lstrip().startswith("{") for line in head):
        return _json_rows(chain(head, lines))
    words = first[:200].replace(",", " ").split()
    hints = [did_you_mean(word, ["category"]) for word in words]
    hint = next(filter(None, hints), "")
    raise InputError(
        f'{path}:1: neither JSON Lines nor CSV with a header that names a "category" column{hint}'
    )


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    number = 0
    with path.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
        try:
            start = stream.peek(4)[:4]
            if start in _WORKBOOKS:
                raise InputError(f'{path}: this is a workbook or a zip; save it as "CSV UTF-8"')
            encoding = read_bom(start)[0] or encoding or "utf-8"
            # The decoder reads ahead, so an error from it would not tell the line. It lets bad
            # bytes through instead, and `encode` raises on the line that holds them.
            with io.TextIOWrapper(stream, encoding, "surrogateescape") as text:
                for line in text:
                    number += 1
                    line.encode()
                    yield line.removeprefix("\ufeff")
        except UnicodeError as error:
            place = f"{path}:{number}" if isinstance(error, UnicodeEncodeError) else path
            raise InputError(
                f"{place}: this is not {encoding} text; save the file as UTF-8, "
                "or name its encoding, as in --encoding windows-1252"
            ) from None
        except LookupError:
            raise InputError(f'--encoding: unknown encoding "{encoding}"') from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{path}: the gzip file is damaged ({error}); copy it again") from None


def _is_comment(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith(("#", "//"))


def _columns(names: Iterable[str]) -> list[str]:
    """Our names for a file's own. A synonym counts only where the proper name is not in use."""
    columns = [name.strip().lower() for name in names]
    for synonym, proper in _SYNONYMS.items():
        if synonym in columns and proper not in columns:
            columns[columns.index(synonym)] = proper
    return columns


def _json_rows(lines: Iterable[str]) -> Iterator[tuple[int, Row | BadRow]]:
    for number, line in enumerate(lines, 1):
        if _is_comment(line):
            continue
        try:
            row = json.loads(line.strip(), strict=False)
        except json.JSONDecodeError as error:
            yield number, BadRow(f"not valid JSON: {error.msg} (column {error.pos + 1})")
            continue
        except (ValueError, RecursionError):
            row = None
        if isinstance(row, dict):
            yield number, dict(zip(_columns(row), row.values(), strict=True))
        else:
            yield number, BadRow('a line must be an object, such as {"category": ..., "text": ...}')


def _is_header(headings: list[str]) -> bool:
    # A title line that only says "Category" is not the header.
    named = [heading for heading in headings if heading]
    return len(named) > 1 and "category" in _columns(named)


def _csv_rows(
    path: Path, lines: Iterable[str], layout: CsvLayout
) -> Iterator[tuple[int, Row | BadRow]]:
    header = _columns(layout.headings)
    _check_header(f"{path}:{layout.header_line}", header)
    try:
        for row in read_csv_rows(lines, layout):
            if row.fault:
                yield row.line, BadRow(row.fault)
            # A file that was joined to this one may repeat the header with synonyms.
            elif _columns(row.cells) != header:
                yield row.line, dict(zip(header, row.cells, strict=False))
    except BadQuoting as error:
        raise InputError(
            f"{path}:{error.line}: a quoted cell in this row is not closed properly ({error}); "
            'write a quote inside a cell as ""'
        ) from None


def _check_header(place: str, header: list[str]) -> None:
    for column in _COLUMNS:
        if header.count(column) > 1:
            raise InputError(f'{place}: two columns are named "{column}"; rename one')
    if not any(column in header for column in CONTENT):
        raise InputError(f"{place}: no column holds page text; name one of {', '.join(CONTENT)}")
