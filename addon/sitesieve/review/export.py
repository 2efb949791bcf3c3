"""Reviewers' labels, with the pages that they were given for, as a corpus."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import batched

import sqlalchemy as sa

from sitesieve.accesslog import timestamp
from sitesieve.store import reviews, verdicts
from sitesieve.store import tables as t
from sitesieve.store.database import Db
from sitesieve.verdict import State
from sitesieve_model.page import Page

_PAGE = ("title", "keywords", "description", "text")
_WITH_PAGE = (State.LABELLED, State.UNCERTAIN)
COLUMNS = ("host", "category", *_PAGE, "source", "reviewer", "time")


def corpus(db: Db) -> Iterator[dict[str, str]]:
    """A row for each label. The text is empty where no front page was read."""
    for some in batched(reviews.find(db, t.reviews.c.category.is_not(None)), 200):
        names = [review.name for review in some]
        whys = verdicts.evidence_for(db, names)
        # A bot wall or an error page says nothing of the category of the site behind it.
        states = sa.select(*t.verdicts.c["name", "state"]).where(t.verdicts.c.name.in_(names))
        read = {name for name, state in db.execute(states) if state in _WITH_PAGE}
        pages = {name: why.page for name, why in whys.items() if name in read}
        for review in some:
            page = pages.get(review.name) or Page()
            cells = [review.name, str(review.category), *(getattr(page, key) for key in _PAGE)]
            cells += ["review", review.reviewer, timestamp(review.at)]
            yield dict(zip(COLUMNS, cells, strict=True))


def as_json_lines(rows: Iterable[dict[str, str]]) -> Iterator[str]:
    return (json.dumps(row) + "\n" for row in rows)


def as_csv(rows: Iterable[dict[str, str]]) -> Iterator[str]:
    # Without the byte-order mark, Excel reads UTF-8 as the system's code page.
    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
    for row in rows:
        # Every cell is quoted, since some spreadsheets also split at semicolons.
        csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(map(_inert, row.values()))
        yield line.getvalue()


def _inert(cell: str) -> str:
    """Text that a spreadsheet will not run as a formula, nor a terminal obey."""
    if not cell.isprintable():
        cell = "".join(c if c.isprintable() else " " for c in cell)
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell
