"""The rows of a JSON Lines or CSV corpus file, each with its line number."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from w3lib.encoding import read_bom

from sitesieve_model.errors import InputError, did_you_mean

type Row = dict[str, object]

CONTENT = ("title", "keywords", "description", "text", "file")
_COLUMNS = ("category", "host", "also", "source", *CONTENT)
_SYNONYMS = {"label": "category", "domain": "host", "site": "host", "url": "host"}
_DELIMITERS = ",;\t|"
# Lines of titles and comments that may stand above the first row.
_PREAMBLE = 30
_MAX_CELL = 1 << 24


class BadRow(ValueError):
    """What is wrong with one row. The rows after it can still be read."""


def read_rows(path: Path, encoding: str | None) -> Iterator[tuple[int, Row | BadRow]]:
    """The form of a file is told from its content, not its name."""
    lines = _lines(path, encoding)
    head = list(islice(lines, _PREAMBLE))
    first = next((line.strip() for line in head if not _is_comment(line)), "")
    if not first:
        raise InputError(f"{path}: the file has no rows")
    if first == "[" or first.startswith("[{"):
        raise InputError(f"{path}: this is one JSON array; write an object a line: jq -c '.[]'")
    header = None if first.startswith("{") else _find_header(head)
    if header:
        return _csv_rows(path, chain(head, lines), *header)
    if any(line.lstrip().startswith("{") for line in head):
        return _json_rows(chain(head, lines))
    hints = (did_you_mean(word, ["category"]) for word in first[:200].replace(",", " ").split())
    raise InputError(
        f'{path}:1: neither JSON Lines nor CSV with a header that names a "category" column'
        f"{next(filter(None, hints), '')}"
    )


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    number = 0
    with path.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            start = stream.peek(4)[:4]
            if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                raise InputError(f'{path}: this is a workbook or a zip; save it as "CSV UTF-8"')
            encoding = read_bom(start)[0] or encoding or "utf-8"
            # Bad bytes are let through the decoder, which reads ahead, so as to name their line.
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


def _find_header(head: list[str]) -> tuple[int, str] | None:
    """How many lines stand above the header, and what separates its cells."""
    for above, line in enumerate(head):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            if "category" in _columns(cells) and sum(map(bool, cells)) > 1:
                return above, delimiter
    return None


def _csv_rows(
    path: Path, lines: Iterable[str], above: int, delimiter: str
) -> Iterator[tuple[int, Row | BadRow]]:
    csv.field_size_limit(_MAX_CELL)
    # Strict, or a quote that is never closed would swallow the rows below it in silence.
    reader = csv.reader(
        islice(lines, above, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = above + 1
    try:
        header = _columns(next(reader))
        _check_header(f"{path}:{number}", header)
        number += 1
        for cells in reader:
            if any(map(str.strip, cells[len(header) :])):
                count = f"{len(cells)} cells under {len(header)} headings"
                yield number, BadRow(f"{count}; put quotes around text that holds {delimiter!r}")
            elif any(map(str.strip, cells)) and _columns(cells) != header:
                yield number, dict(zip(header, cells, strict=False))
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}:{number}: a quoted cell in this row is not closed properly ({error}); "
            'write a quote inside a cell as ""'
        ) from None


def _check_header(place: str, header: list[str]) -> None:
    for column in _COLUMNS:
        if header.count(column) > 1:
            raise InputError(f'{place}: two columns are named "{column}"; rename one')
    if not any(column in header for column in CONTENT):
        raise InputError(f"{place}: no column holds page text; name one of {', '.join(CONTENT)}")
