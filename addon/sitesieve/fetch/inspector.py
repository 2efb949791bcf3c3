"""From a name to a verdict: find its front page and ask the model."""

import asyncio
import ssl
import time
from dataclasses import dataclass, replace

from yarl import URL

from sitesieve.fetch.download import Downloader, FetchError, NoSuchHost, Untrusted
from sitesieve.fetch.pages import READER, Fetched, fetch_page
from sitesieve.fetch.routes import Routes
from sitesieve.verdict import Evidence, Finding, State, expiry, finding
from sitesieve_model import hosts
from sitesieve_model.model import Model, Prediction
from sitesieve_model.page import Page

FETCH_SECONDS = 10.0


@dataclass(frozen=True)
class Inspector:
    model: Model
    routes: Routes
    tls: ssl.SSLContext
    upstream: str | None

    async def front_page(self, name: str) -> Finding:
        """HTTPS, then HTTP; for a site, then the same under www.

        The order is fixed, so that no client has a say in which page labels a site.
        """
        is_site = hosts.site_of(name) == name and not hosts.is_address(name)
        candidates = [name, f"www.{name}"] if is_site else [name]
        return await self.first_page(
            name, [URL.build(scheme=s, host=h) for h in candidates for s in ("https", "http")]
        )

    async def first_page(self, name: str, urls: list[URL]) -> Finding:
        """The finding on the first of `urls` that has something to read."""
        deadline = asyncio.get_running_loop().time() + FETCH_SECONDS
        findings: list[Finding] = []
        errors: dict[URL, FetchError] = {}
        web = Downloader(self.routes, self.tls, self.upstream)

        async def try_each(urls: list[URL]) -> bool:
            answered: set[str | None] = set()
            for url in urls:
                if url.raw_host not in answered:
                    try:
                        fetched = await fetch_page(web, url, deadline)
                    except FetchError as error:
                        errors[url] = error
                        continue
                    answered |= {url.raw_host, fetched.url.raw_host}
                    findings.append(await self._judge(name, fetched))
                    if findings[-1][0].has_page and fetched.status == 200:
                        return True
            return False

        try:
            found = await try_each(urls)
            if not found:
                # Browsers mend a broken chain, and people click past the rest. Such a page is as
                # good as one by plain HTTP, but it comes last: it may be a neighbour's.
                web.verify = False
                found = await try_each([u for u, e in errors.items() if isinstance(e, Untrusted)])
        finally:
            await web.close()
        if found:
            return findings[-1]
        failures = [error for error in errors.values() if not isinstance(error, NoSuchHost)]
        if not findings:
            return await self._without_page(name, str((failures or [errors[urls[0]]])[0]))
        verdict, why = max(findings, key=lambda found: found[0].category is not None)
        if failures:  # the real page may be behind the door that did not open, so ask again soon
            verdict = replace(verdict, failures=1, expires_at=expiry(verdict.state, 1, time.time()))
        return verdict, why

    async def predict(
        self, page: Page, host: str, status: int, headers: dict[str, str]
    ) -> Prediction:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(READER, self.model.judge, page, host, status, headers)

    async def _judge(self, name: str, got: Fetched) -> Finding:
        prediction = await self.predict(got.page, name, got.status, got.headers)
        passing = got.cut_short or got.status >= 500 or got.status in (408, 429)
        return finding(name, self.model, prediction, got.page, failed=passing)

    async def _without_page(self, name: str, error: str) -> Finding:
        """A decisive name still labels a site that cannot be reached."""
        prediction = await self.predict(Page(), name, 0, {})
        verdict, why = finding(name, self.model, prediction, Page(), failed=True)
        if verdict.category:
            return verdict, why
        return replace(verdict, state=State.UNREACHABLE, guess=None), Evidence(error)
