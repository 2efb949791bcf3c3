"""sitesieve crawl"""

from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitesieve.cli import output
from sitesieve.cli.options import Json, PolicyFile, State, StoreUrl, settings_in_force

if TYPE_CHECKING:
    from collections import Counter
    from collections.abc import Callable, Iterator

    from sitesieve.crawl.crawler import Crawler
    from sitesieve.crawl.seeds import Seeds
    from sitesieve.crawl.visit import CrawlResult, PageCollector
    from sitesieve.home import Home

app = typer.Typer()

_LOGGED_EVERY = 10


@app.command()
def crawl(
    lists: Annotated[
        list[Path],
        typer.Argument(metavar="LIST...", help="A UT1 folder or archive, or CSV: host,category."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The corpus, a .jsonl file.")],
    per_category: Annotated[
        int, typer.Option(min=1, metavar="N", help="Pages to collect in each category.")
    ] = 5000,
    category: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this one. May be repeated.")
    ] = None,
    concurrency: Annotated[
        int, typer.Option(min=1, max=1024, metavar="N", help="Sites visited at once.")
    ] = 64,
    delay: Annotated[
        float,
        typer.Option(min=0, max=60, metavar="S", help="Seconds between an address's requests."),
    ] = 1.0,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=300, metavar="S", help="Seconds that a site may take.")
    ] = 15.0,
    retry: Annotated[
        bool, typer.Option("--retry", help="Try the unreachable sites again.")
    ] = False,
    state: State = None,
    policy: PolicyFile = None,
    store: StoreUrl = None,
    json: Json = False,
) -> None:
    """Build a corpus from the front pages of labelled domains. Run it again to resume."""
    import asyncio

    from sitesieve.crawl.crawler import Crawler
    from sitesieve.crawl.ledger import dropped_file, open_ledger
    from sitesieve.home import Home
    from sitesieve.ports import allow_many_sockets

    allow_many_sockets()
    collector = _collector(Home.at(state, policy, store), delay, timeout)
    seeds = _seeds(lists, category or [])
    with open_ledger(out) as ledger:
        if ledger.results:
            output.warn(f"Resuming after {len(ledger.results):,} sites.")
        crawler = Crawler(seeds, ledger, per_category, retry)
        try:
            with _progress(crawler) as tick:
                asyncio.run(crawler.run(collector, concurrency, tick))
        except KeyboardInterrupt:
            output.warn("Stopped. The same command resumes the crawl.")
            raise typer.Exit(130) from None
    results = crawler.status().results
    pages = dict.fromkeys(seeds.hosts, 0) | ledger.pages
    if json:
        output.json_line({"corpus": str(out), "pages": pages, "results": results})
    else:
        rows = ((name, len(seeds.hosts.get(name, ())), n) for name, n in pages.items())
        output.table(["category", "listed", "pages"], rows)
        dropped = results.total() > sum(ledger.pages.values())
        reasons = f" The reasons are in {dropped_file(out)}." if dropped else ""
        output.say(f"\n{out}: {_counts(results)}.{reasons}")
    if not ledger.pages:
        output.warn("No site gave a page. Check the connection, then run again with --retry.")
        raise typer.Exit(1)


def _collector(home: "Home", delay: float, timeout: float) -> "PageCollector":
    from sitesieve.crawl.politeness import Spacing
    from sitesieve.crawl.visit import PageCollector
    from sitesieve.store.database import Store
    from sitesieve.verdicts.site_classifier import SiteClassifier

    settings = settings_in_force(home, Store(home.database))
    return PageCollector(SiteClassifier.of(settings), Spacing(delay), timeout)


def _seeds(lists: list[Path], wanted: list[str]) -> "Seeds":
    from sitesieve.crawl.listing import read_listing
    from sitesieve.crawl.seeds import choose
    from sitesieve_model.errors import InputError

    listed = (pair for path in lists for pair in read_listing(path, output.warn))
    seeds = choose(listed, [name.strip().lower() for name in wanted])
    if seeds.ambiguous:
        output.warn(f"Left out, for being listed in two categories: {seeds.ambiguous:,} sites.")
    if seeds.passed_over:
        names = ", ".join(seeds.passed_over)
        output.warn(f"Left out, unless named by --category, as no front page shows them: {names}.")
    if not seeds.hosts:
        raise InputError(f"{', '.join(map(str, lists))}: there is no site to visit")
    return seeds


@contextmanager
def _progress(crawler: "Crawler") -> "Iterator[Callable[[], None]]":
    """One line that is rewritten on a terminal, and repeated now and then in a log."""
    import itertools
    import sys
    import time
    from datetime import timedelta

    start, ticks, terminal = time.monotonic(), itertools.count(), sys.stderr.isatty()

    def tick() -> None:
        if next(ticks) % _LOGGED_EVERY and not terminal:
            return
        status = crawler.status()
        line = f"{_counts(status.results)}; about {status.left:,} to go"
        if status.visited:
            seconds = status.left * (time.monotonic() - start) / status.visited
            line += f" ({timedelta(seconds=round(seconds))})"
        if terminal:
            # Wrapping is off while it is written, and the cursor is left at its start.
            print(f"\x1b[K\x1b[?7l{line}\x1b[?7h", end="\r", file=sys.stderr, flush=True)
        else:
            output.warn(line)

    try:
        yield tick
    finally:
        if terminal:
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def _counts(results: "Counter[CrawlResult]") -> str:
    from sitesieve.crawl.visit import CrawlResult

    shown = (result for result in CrawlResult if results[result] or result is CrawlResult.KEPT)
    return ", ".join(f"{results[result]:,} {result}" for result in shown)
