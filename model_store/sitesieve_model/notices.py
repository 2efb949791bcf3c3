"""Answers that stand in for a site's front page: errors, bot walls, parked domains and the like."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sitesieve_model.page import Page

AGE_GATE = "an age gate"
# Sizes are in characters of text. A longer page than this has content, whatever phrases it holds,
SHORT_PAGE = 1_500
# unless it opens as parked domains and servers' welcome pages do, which pad themselves out.
_OPENING, _PADDED_PAGE = 600, 6_000
_BARE_PAGE = 200
# Screens that are the site's own, and the most text that each has.
ENTRY_SCREENS = {AGE_GATE: 700, "a sign-in, consent or splash screen": 120}
_TITLE_SLACK = 10
_TITLE_PARTS = re.compile(r"\s[-–—·]\s|[|:]")
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_PAGE_TYPES = ("text/html", "text/plain", "application/xhtml")


@dataclass(frozen=True, slots=True)
class _Wording:
    kind: str
    opening: tuple[str, ...] = ()
    anywhere: tuple[str, ...] = ()
    alone: tuple[str, ...] = ()


def refusal(status: int, headers: Mapping[str, str]) -> str | None:
    """Why an answer is no front page, if its status and headers show that."""
    if not status:
        return "no page was fetched"
    if any(name in headers for name in _CHALLENGE_HEADERS):
        return "the page is a bot wall"
    if not 200 <= status < 300:
        return f"the page has status {status}"
    if (kind := headers.get("content-type", "").strip().lower()) and not kind.startswith(
        _PAGE_TYPES
    ):
        return "the answer is not a web page"
    return None


def notice_in(page: Page) -> str | None:
    """The kind of notice that a page's wording shows it to be, such as "a parked domain"."""
    title, size = _plain(page.title[:200]), len(page.text)
    words = f"{title} {_plain(page.text[:SHORT_PAGE])}"
    bare = bool(page.text) and size + len(page.description) <= _BARE_PAGE
    for wording in _wordings():
        if size > ENTRY_SCREENS.get(wording.kind, size):
            continue
        if (
            (size <= _PADDED_PAGE and _found(wording.opening, words[:_OPENING]))
            or (size <= SHORT_PAGE and _found(wording.opening + wording.anywhere, words))
            or (bare and _found(wording.alone, words))
            or any(
                _is_title(p, title, size) for p in _found(wording.alone + wording.anywhere, title)
            )
        ):
            return wording.kind
    return None


def _found(phrases: tuple[str, ...], text: str) -> list[str]:
    """Whole words only: "404" is not in a telephone number, nor "blocked" in "unblocked"."""
    return [p for p in phrases if p in text and re.search(_whole_words(p), text, re.ASCII)]


def _whole_words(phrase: str) -> str:
    start, end = (r"\b" if c.isascii() and c.isalnum() else "" for c in (phrase[0], phrase[-1]))
    return start + re.escape(phrase) + end


def _is_title(phrase: str, title: str, size: int) -> bool:
    # These follow a domain's name, or come before a path, of any length.
    if phrase.startswith((".", "index of")):
        return True
    # "Forbidden Planet" is a shop: a long page's title must be the phrase, but for a status code.
    rests = (
        part.replace(phrase, "").strip() for part in _TITLE_PARTS.split(title) if phrase in part
    )
    if size <= _BARE_PAGE:
        return any(len(rest) <= _TITLE_SLACK for rest in rests)
    return any(not any(map(str.isalpha, rest)) for rest in rests)


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")


@cache
def _wordings() -> list[_Wording]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [
        _Wording(
            kind, **{key: tuple(re.split(r"[|\n]", text.strip())) for key, text in lists.items()}
        )
        for kind, lists in table.items()
    ]
