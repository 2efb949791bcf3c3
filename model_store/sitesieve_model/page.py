"""From a page's bytes to the fields that are classified."""

import re
from dataclasses import dataclass, field, replace

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from sitesieve_model.redirects import frame_sources, redirect_and_frames, refresh_target

# The prefix of a page that is read. Some real pages have over 1 MB of scripts before their text.
MAX_BYTES = 2 << 20

# Characters that reach the parser. Each run of dropped tags leaves one.
_MAX_PARSED = 32_000
# Words of a field that are kept: more than are scored, even where they are short.
_MAX_WORDS = 1_500
# This many characters of text are more than any request to turn JavaScript on.
_REAL_TEXT = 300
# The most characters of text in a shell: a page whose content is drawn by scripts.
_SHELL_TEXT = 100
# A page that only leads to another is small enough to be parsed whole.
_STUB_BYTES = 8_000

_TAG_END = r"""[^>=]*+ (?: > |
    (?: = (?: "[^"]*+"? | \s*+ (?: "[^"]*+"? | '[^']*+'? | [^\s>]*+ ) ) [^>=]*+ )*+ >? )"""
# HTML tree building takes quadratic time on deep nesting, unclosed formatting tags and long
# attribute lists. So the parser sees only the text and the few tags that are read. Each branch
# ends at the end of the input if not before: none can fail late, which keeps the scan linear.
# End tags, and tags whose first letter shows that they are nothing special, are most of a page.
_TAG = rf""" < (?:
      / (?!title|frameset) [a-z] {_TAG_END}
    | (?-i:[a-eghj-lo-ru-z]) {_TAG_END}
    | (script|style|noscript|template|iframe) (?=[\s/>]) [^<]*+ (?: <(?!/\1) [^<]*+ )*+
    | svg (?=[\s/>]) [^<]*+ (?: <(?!/svg|/?(?:div|p|a|body)[\s>]) [^<]*+ )*+
    | (?!(?:title|meta|frame|frameset)[\s/>]) [a-z] {_TAG_END}
    | ! (?=--) [^>]*+ (?: (?<!--)(?<!--!) > [^>]*+ )*+ >?
    | (?: ! | \?(?!xml) | /(?![a-z]) ) [^>]*+ >?
) \s*+"""
# A match costs more than a tag, so a run of tags is one match.
_UNREAD = f"(?isx) {_TAG} (?: {_TAG.replace(r'\1', r'\2')} ){{0,15}}+"
_UNREAD_BYTES = re.compile(_UNREAD.encode())
_UNREAD_TEXT = re.compile(_UNREAD, re.ASCII)
_SCRIPT = re.compile(rb"(?i)<script")


@dataclass(frozen=True, slots=True)
class Page:
    title: str = ""
    keywords: str = ""
    description: str = ""
    text: str = ""
    rating: str = ""
    """What the page's `rating` meta tags say, such as "adult" or the RTA label."""
    refresh: str | None = None
    """Where a prompt meta refresh leads, or the script of a page that has nothing to read."""
    frames: tuple[str, ...] = ()
    """The sources of a frameset, or of the inline frames of a page that has nothing to read."""
    shell: bool = field(default=False, compare=False)
    """Whether the page has scripts and next to no text, so that scripts must be what draws it."""


def read_page(body: bytes, content_type: str | None = None) -> Page:
    """Read any bytes as HTML, in bounded time."""
    body = body[:MAX_BYTES]
    page = _read(body, content_type)
    if len(page.text) >= _REAL_TEXT:
        return page
    # Some applications, forums above all, keep their whole content for clients without scripts.
    if b"<noscript" in body:
        plain = _read(body.replace(b"<noscript", b"<div"), content_type)
        if len(plain.text) >= len(page.text) + _REAL_TEXT:
            return plain
    if len(page.text) > _SHELL_TEXT:
        return page
    if len(body) <= _STUB_BYTES:
        refresh, frames = redirect_and_frames(_decoded(body, content_type), page.refresh)
        page = replace(page, refresh=refresh, frames=frames)
    return replace(page, shell=bool(_SCRIPT.search(body)))


def _read(body: bytes, content_type: str | None) -> Page:
    tree = LexborHTMLParser(_readable_html(body, content_type))
    meta: dict[str, list[str]] = {}
    for node in tree.tags("meta"):
        tag = node.attributes
        name = tag.get("name") or tag.get("property") or tag.get("http-equiv")
        if name and (content := tag.get("content")):
            meta.setdefault(name.strip().lower(), []).append(content)

    def first(*names: str) -> str:
        return next((meta[name][0] for name in names if name in meta), "")

    titles = tree.tags("title")
    title = _tidy(titles[0].text()) if titles else ""
    tree.strip_tags(["title"])
    return Page(
        title=title or _tidy(first("og:title")),
        keywords=_tidy(first("keywords")),
        description=_tidy(first("description", "og:description")),
        text=_tidy(tree.body.text(separator=" ")) if tree.body else "",
        rating=_tidy(" ".join(meta.get("rating", ()))),
        refresh=refresh_target(first("refresh")),
        frames=frame_sources(tree.tags("frame")),
    )


def _readable_html(body: bytes, content_type: str | None) -> str:
    # Nine tenths of a page is markup, and dropping it first saves decoding it. That is safe unless
    # letters are spelt with ASCII's bytes, as in UTF-16 and ISO-2022-JP.
    if b"\0" not in body and b"\x1b" not in body:
        body = _UNREAD_BYTES.sub(b" ", body, _MAX_PARSED)
    return _UNREAD_TEXT.sub(" ", _decoded(body, content_type), _MAX_PARSED)[:_MAX_PARSED]


def _decoded(body: bytes, content_type: str | None) -> str:
    if body[-5:].lower() == b"<meta":  # w3lib panics on this
        body += b">"
    return html_to_unicode(content_type, body)[1]


def _tidy(text: str) -> str:
    return " ".join(text.split(maxsplit=_MAX_WORDS)[:_MAX_WORDS])
