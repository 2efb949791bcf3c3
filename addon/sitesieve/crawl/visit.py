"""One site's front page, found as the proxy finds it, or why it is of no use for training."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from enum import StrEnum

from sitesieve.crawl.politeness import Disallowed, PoliteDownloader, Spacing
from sitesieve.fetch.errors import FetchError
from sitesieve.fetch.pages import Fetched, attempts, front_urls
from sitesieve.verdicts.site_classifier import SiteClassifier
from sitesieve_model.model import PredictionState
from sitesieve_model.page import Page


class CrawlResult(StrEnum):
    KEPT = "kept"
    NO_CONTENT = "no_content"
    DUPLICATE = "duplicate"
    DISALLOWED = "disallowed"
    UNREACHABLE = "unreachable"


@dataclass(frozen=True)
class Dropped:
    result: CrawlResult
    reason: str


@dataclass(frozen=True)
class PageCollector:
    """The proxy makes what it can of any answer. A corpus takes only a whole, real page."""

    classifier: SiteClassifier
    spacing: Spacing
    timeout: float

    async def visit(self, name: str) -> Page | Dropped:
        faults: list[Dropped] = []
        classifier = self.classifier
        web = PoliteDownloader(
            classifier.routes, classifier.roots, classifier.upstream, self.timeout, self.spacing
        )
        results = attempts(web, front_urls(name), unchecked_too=False)
        async with AsyncExitStack() as stack:
            stack.callback(web.close)
            stack.push_async_callback(results.aclose)
            async for got in results:
                if isinstance(got, Disallowed):  # which is not got round by another scheme or name
                    return Dropped(CrawlResult.DISALLOWED, str(got))
                if isinstance(got, FetchError):
                    faults.append(Dropped(CrawlResult.UNREACHABLE, str(got)))
                elif fault := self._fault_in(got):
                    faults.insert(0, fault)
                else:
                    return got.page
        return faults[0]

    def _fault_in(self, got: Fetched) -> Dropped | None:
        if got.transient:
            cause = "was cut short" if got.status < 400 else f"has status {got.status}"
            return Dropped(CrawlResult.UNREACHABLE, f"the page {cause}")
        # A telling name or a rating labels a site even through a bot wall, so both are withheld.
        page, headers = replace(got.page, rating=""), got.headers | {"rating": ""}
        said = self.classifier.model.judge(page, "", got.status, headers)
        if said.state is PredictionState.NO_CONTENT:
            return Dropped(CrawlResult.NO_CONTENT, said.reason)
        return None
