"""Where a page sends a browser next: by a refresh, by frames, or by a script."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_FRAMES = 3
# A slower refresh reloads a page that is meant to be read; it is not a redirect.
PROMPT_REFRESH_SECONDS = 10

_REFRESH = re.compile(r"\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(.*)", re.I | re.S)
# A bot wall's frame is its maker's page, and says nothing of the site.
_WALL = re.compile(r"(?i)captcha|challenge|incapsula")
# Only a script's first statement: a later one may be for some visitors alone.
_REDIRECT = re.compile(
    r"""(?x) \s*+ (?:<!--\s*+)?
    (?: (?:window\.)? (?:onload\s*+=|setTimeout\s*+\() \s*+
        (?:function\s*+\(\)|\(\)\s*+=>) \s*+ \{? \s*+ )?
    (?: (?:window|document|top|self)\. )* location
    (?: (?:\.href)? \s*+ = | \.(?:replace|assign) \s*+ \( )
    \s*+ (['"]) ([^'"\\]++) \1 (?!\s*+\+)"""
)


def refresh_target(content: str) -> str | None:
    """Where a Refresh header or meta tag leads, if it does so promptly."""
    match = _REFRESH.match(content)
    if not match or int(match[1]) > PROMPT_REFRESH_SECONDS:
        return None
    return match[2].strip().strip("'\"") or None


def sources(frames: Iterable[LexborNode]) -> tuple[str, ...]:
    written = ((node.attributes.get("src") or "").strip() for node in frames)
    return tuple(source for source in written if source and not _WALL.search(source))[:MAX_FRAMES]


def from_stub(html: str, refresh: str | None) -> tuple[str | None, tuple[str, ...]]:
    """The redirect and the frames of a page that has nothing to read, under its base address."""
    tree = LexborHTMLParser(html)
    tree.strip_tags(["noscript"])
    scripts = (_REDIRECT.match(node.text()) for node in tree.tags("script"))
    target = refresh or next((found[2] for found in scripts if found), None)
    frames = sources(tree.css("frame, iframe"))
    if (tag := tree.css_first("base[href]")) and (base := tag.attributes["href"]):
        with suppress(ValueError):
            return target and urljoin(base, target), tuple(urljoin(base, f) for f in frames)
    return target, frames
