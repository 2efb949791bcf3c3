"""The README and the docs, read as Markdown."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def lines(self):
        return [line for line in self.text.replace("\\\n", " ").splitlines() if line.strip()]


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(*languages):
    """The code on every page; in these languages, if any are named. Indented code is shell."""
    found = (
        Block(page, token.map[0] + 1, token.info if token.markup else "sh", token.content)
        for page in PAGES
        for token in _tokens(page)
        if token.type in ("fence", "code_block")
    )
    return [block for block in found if block.language in languages or not languages]


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    """Images too."""
    found = (token.attrs.get("href") or token.attrs.get("src") for token in _inline(page))
    return [target for target in found if target]


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    titles = (
        "".join(child.content for child in tokens[at + 1].children)
        for at, token in enumerate(tokens)
        if token.type == "heading_open"
    )
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}
