"""From a URL to the page that a browser would end up showing."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from yarl import URL

from sitesieve.fetch.download import Downloader, FetchError
from sitesieve_model.page import Page, read_page

MAX_REDIRECTS = 6
MAX_HOPS = 2
MAX_FRAMES = 3
_REDIRECTS = (301, 302, 303, 307, 308)
_REFRESH = re.compile(r"\s*\d\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", re.I)
# A page with more text than this is the real thing, whatever its meta refresh says.
_THIN = 1000

# Parsing and scoring hold the GIL, so more threads would only take turns.
READER = ThreadPoolExecutor(1, "reader")


@dataclass(frozen=True)
class Fetched:
    url: URL
    status: int
    headers: dict[str, str]
    page: Page
    cut_short: bool


async def parse(body: bytes, content_type: str | None) -> Page:
    return await asyncio.get_running_loop().run_in_executor(READER, read_page, body, content_type)


async def fetch_page(web: Downloader, url: URL, deadline: float, hops: int = MAX_HOPS) -> Fetched:
    """Follows redirects, then meta refresh and framesets for `hops` steps. Raises FetchError."""
    found = await _past_redirects(web, url, deadline)
    page = found.page
    if not hops or len(page.text) > _THIN:
        return found
    header = _REFRESH.match(found.headers.get("refresh", ""))
    if refresh := page.refresh or (header and header[1]):
        with suppress(FetchError):
            if (target := _join(found.url, refresh)) != found.url:
                onward = await fetch_page(web, target, deadline, hops - 1)
                if onward.status == 200 or not page.text:
                    return onward
    for source in page.frames[:MAX_FRAMES]:
        with suppress(FetchError):
            frame = await fetch_page(web, _join(found.url, source), deadline, hops - 1)
            if frame.status == 200:
                page = _with_frame(page, frame.page)
    return replace(found, page=page)


async def _past_redirects(web: Downloader, url: URL, deadline: float) -> Fetched:
    for _ in range(MAX_REDIRECTS + 1):
        answer = await web.get(url, deadline)
        if answer.status not in _REDIRECTS or "location" not in answer.headers:
            page = await parse(answer.body, answer.headers.get("content-type"))
            return Fetched(url, answer.status, answer.headers, page, answer.cut_short)
        url = _join(url, answer.headers["location"])
    raise FetchError("too many redirects")


def _join(base: URL, reference: str) -> URL:
    try:
        return base.join(URL(reference.strip())).with_fragment(None)
    except ValueError:
        raise FetchError("a redirect to something that is not a URL") from None


def _with_frame(page: Page, frame: Page) -> Page:
    return replace(
        page,
        title=page.title or frame.title,
        keywords=page.keywords or frame.keywords,
        description=page.description or frame.description,
        rating=page.rating or frame.rating,
        text=f"{frame.text} {page.text}",
        frames=(),
    )
