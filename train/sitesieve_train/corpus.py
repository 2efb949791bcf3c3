"""Labelled sites, read from files."""

import gzip
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sitesieve_model.hosts import BadHost, normalise, site_of
from sitesieve_model.page import Page


@dataclass(frozen=True, slots=True)
class Example:
    page: Page
    category: str
    host: str = ""
    source: str = ""
    also: str = ""
    """A second category that counts as right."""

    @property
    def site(self) -> str:
        """What keeps examples on one side of a split: their site, or else their very words."""
        page = self.page
        if self.host:
            return site_of(self.host)
        return " ".join((page.title, page.keywords, page.description, page.text))


def read_corpus(paths: Iterable[Path]) -> list[Example]:
    examples = []
    for path in paths:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
            for row in map(json.loads, lines):
                fields = (row.get(key, "") for key in ("title", "keywords", "description", "text"))
                try:
                    host = normalise(row.get("host", ""))
                except BadHost:
                    host = ""
                source, also = row.get("source", ""), row.get("also", "")
                examples.append(Example(Page(*fields), row["category"], host, source, also))
    return examples
