"""One site's front page, found as the proxy finds it, or why it is of no use for training."""

import asyncio
from dataclasses import dataclass, replace
from enum import StrEnum

from yarl import URL

from sitesieve.crawl.manners import Disallowed, PoliteDownloader, Spacing
from sitesieve.fetch.download import FetchError
from sitesieve.fetch.inspector import Inspector
from sitesieve.fetch.pages import Fetched, fetch_page
from sitesieve.verdict import Finding, finding
from sitesieve_model.model import Outcome


class Result(StrEnum):
    KEPT = "kept"
    NO_CONTENT = "no_content"
    DUPLICATE = "duplicate"
    DISALLOWED = "disallowed"
    UNREACHABLE = "unreachable"


class Dropped(Exception):
    def __init__(self, result: Result, reason: str) -> None:
        self.result, self.reason = result, reason


@dataclass(frozen=True)
class Visitor(Inspector):
    """The proxy makes what it can of any answer. A corpus takes only a whole, real page."""

    spacing: Spacing
    timeout: float

    async def first_page(self, name: str, urls: list[URL]) -> Finding:
        """A finding that has a page. Otherwise it raises `Dropped`."""
        deadline = asyncio.get_running_loop().time() + self.timeout
        answered: set[str | None] = set()
        faults: list[Dropped] = []
        web = PoliteDownloader(self.routes, self.tls, self.upstream, self.spacing)
        try:
            for url in (url for url in urls if url.raw_host not in answered):
                try:
                    got = await fetch_page(web, url, deadline)
                    answered |= {url.raw_host, got.url.raw_host}
                    return await self._real_page(name, got)
                except Disallowed as refusal:
                    # A refusal is not got round by another scheme or name.
                    raise Dropped(Result.DISALLOWED, str(refusal)) from None
                except FetchError as error:
                    faults.append(Dropped(Result.UNREACHABLE, str(error)))
                except Dropped as fault:
                    faults.insert(0, fault)
        finally:
            await web.close()
        raise faults[0]

    async def _real_page(self, name: str, got: Fetched) -> Finding:
        if got.cut_short or got.status >= 500 or got.status in (408, 429):
            cause = "was cut short" if got.cut_short else f"has status {got.status}"
            raise Dropped(Result.UNREACHABLE, f"the page {cause}")
        # A telling name or a rating labels a site even through a bot wall, so both are withheld.
        headers = got.headers | {"rating": ""}
        said = await self.predict(replace(got.page, rating=""), "", got.status, headers)
        if said.state is Outcome.NO_CONTENT:
            raise Dropped(Result.NO_CONTENT, said.reason)
        return finding(name, self.model, said, got.page)
