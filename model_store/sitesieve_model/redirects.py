"""Where a page sends a browser next: by a refresh, by frames, or by a script."""

import re
from collections.abc import Iterable
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_FRAMES = 3
# A slower refresh reloads a page that is meant to be read; it is not a redirect.
PROMPT_REFRESH_SECONDS = 10

_REFRESH = re.compile(r"\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(.*)", re.I | re.S)
# A bot wall's frame is its maker's page, and says nothing of the site.
_BOT_WALL = re.compile(r"(?i)captcha|challenge|incapsula")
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


def frame_sources(frames: Iterable[LexborNode]) -> tuple[str, ...]:
    """The addresses of the first few frames that may hold the site's content."""
    written = ((node.attributes.get("src") or "").strip() for node in frames)
    usable = [source for source in written if source and not _BOT_WALL.search(source)]
    return tuple(usable[:MAX_FRAMES])


def redirect_and_frames(html: str, refresh: str | None) -> tuple[str | None, tuple[str, ...]]:
    """The redirect and the frames of a page that has nothing to read, under its base address."""
    tree = LexborHTMLParser(html)
    tree.strip_tags(["noscript"])
    target = refresh or _script_redirect(tree)
    frames = frame_sources(tree.css("frame, iframe"))
    base_tag = tree.css_first("base[href]")
    base = base_tag.attributes["href"] if base_tag else None
    if not base:
        return target, frames
    try:
        full_target = urljoin(base, target) if target else None
        return full_target, tuple(urljoin(base, frame) for frame in frames)
    except ValueError:
        return target, frames


def _script_redirect(tree: LexborHTMLParser) -> str | None:
    for script in tree.tags("script"):
        if found := _REDIRECT.match(script.text()):
            return found[2]
    return None
