"""Answers that stand in for a site's front page: errors, bot walls, parked domains and the like."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sitesieve_model.page import Page

AGE_GATE = "an age gate"
# Characters of text. A page longer than the first has content, whatever phrases it holds.
SHORT_PAGE = 1_500
_BARE_PAGE = 200
_GATE_PAGE = 700
# A title such as "How to mend a 404 error in WordPress" is not a notice.
_TITLE_SLACK = 10
_TITLE_PARTS = re.compile(r"\s[-–—·]\s|[|:]")
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_PAGE_TYPES = ("text/html", "text/plain", "application/xhtml")


@dataclass(frozen=True, slots=True)
class _Wording:
    kind: str
    anywhere: re.Pattern[str]
    alone: re.Pattern[str]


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
    title = _plain(page.title[:200])
    parts = [part.strip() for part in _TITLE_PARTS.split(title)]
    size = len(page.text)
    words = f"{title} {_plain(page.text)}" if size <= SHORT_PAGE else ""
    for wording in _wordings():
        if wording.kind == AGE_GATE and size > _GATE_PAGE:
            continue
        if wording.anywhere.search(words) or (
            page.text and size + len(page.description) <= _BARE_PAGE and wording.alone.search(words)
        ):
            return wording.kind
        for part in parts:
            found = wording.anywhere.search(part) or wording.alone.search(part)
            if found and _is_whole_title(found, part, size):
                return wording.kind
    return None


def _is_whole_title(found: re.Match[str], part: str, size: int) -> bool:
    # These follow a domain's name, or come before a path, of any length.
    if found[0].startswith((".", "index of")):
        return True
    # "Forbidden Planet" is a shop: a long page's title must be the phrase, but for a status code.
    rest = part.replace(found[0], "")
    return len(rest) <= _TITLE_SLACK if size <= _BARE_PAGE else not any(map(str.isalpha, rest))


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")


@cache
def _wordings() -> list[_Wording]:
    def pattern(phrases: str) -> re.Pattern[str]:
        listed = sorted(re.split(r"[|\n]", phrases.strip()), key=len, reverse=True)
        # "404" must not match in a telephone number, nor "blocked" in "unblocked".
        return re.compile("|".join(map(_whole_words, listed)), re.ASCII)

    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [
        _Wording(kind, pattern(t["anywhere"]), pattern(t["alone"])) for kind, t in table.items()
    ]


def _whole_words(phrase: str) -> str:
    start, end = (r"\b" if c.isascii() and c.isalnum() else "" for c in (phrase[0], phrase[-1]))
    return start + re.escape(phrase) + end
