"""Rows on sites that are already judged."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import cycle

from benchmarks.peers import clients
from benchmarks.peers.bench import Bench
from benchmarks.peers.configs import CLIENTS
from benchmarks.peers.contender import Contender, requests
from benchmarks.peers.far_end import DOWNLOAD_BYTES
from benchmarks.peers.figures import Result, Round, Series, compare, cpu_ratio
from benchmarks.peers.load import during

_WARM_UP_SECONDS = 0.3


def tunnel(bench: Bench) -> Result:
    """A new tunnel to a judged site"""

    def load(proxy: Contender, seconds: float) -> Round:
        return proxy.flat_out(during(seconds, proxy.tunnels()), CLIENTS)

    ours, guard, squid = _race(bench, [bench.sitesieve, bench.squidguard, bench.squid], load)
    figures = [cpu_ratio(ours, guard, ("at most", 1)), cpu_ratio(ours, squid)]
    return Result([ours, guard, squid], figures)


def bulk(bench: Bench) -> Result:
    """200 MB through a tunnel"""

    def load(proxy: Contender, seconds: float) -> Round:
        port, origin = proxy.program.port, bench.origins.downloads
        downloads = (clients.tunnel(port, s, origin, DOWNLOAD_BYTES) for s in cycle(bench.sites))
        return proxy.flat_out(during(seconds, downloads), 1)

    ours, guard = _race(bench, [bench.sitesieve, bench.squidguard], load)
    return Result([ours, guard], [cpu_ratio(ours, guard, ("at most", 0.5))])


def html(bench: Bench) -> Result:
    """A 100 KB HTML page from a judged site"""
    proxies = [bench.sitesieve, bench.e2guardian, bench.squidguard]
    ours, e2guardian, guard = _race(bench, proxies, partial(_plain, "100k.html"))
    figures = [cpu_ratio(e2guardian, ours, ("at least", 20)), cpu_ratio(ours, guard)]
    note = "e2guardian denied the same page with gambling words in its last 10 KB, so it scans"
    return Result([ours, e2guardian, guard], figures, [note])


def small(bench: Bench) -> Result:
    """A 1 KB plain request"""
    proxies = [bench.sitesieve, bench.mitmdump, bench.quiet_mitmdump, bench.squidguard]
    ours, mitmdump, quiet, guard = _race(bench, proxies, partial(_plain, "small.bin"))
    figures = [cpu_ratio(ours, mitmdump, ("at most", 0.85))]
    figures += [cpu_ratio(ours, quiet), cpu_ratio(ours, guard)]
    return Result([ours, mitmdump, quiet, guard], figures)


def workers(bench: Bench) -> Result:
    """Two workers against one, on 1 KB plain requests"""
    with ExitStack() as stack:
        proxies = [bench.sitesieve, bench.fresh_sitesieve(stack, workers=2)]
        series = _race(bench, proxies, partial(_plain, "small.bin"))
    name = "requests a second, two workers / one"
    gain = compare(
        name, lambda one, two: two.per_second / one.per_second, series, ("at least", 1.6)
    )
    return Result(series, [gain])


def _plain(file: str, proxy: Contender, seconds: float) -> Round:
    with proxy.browser() as browser:
        return proxy.flat_out(during(seconds, requests(browser, file)), CLIENTS)


def _race(
    bench: Bench, proxies: list[Contender], load: Callable[[Contender, float], Round]
) -> list[Series]:
    for proxy in proxies:
        load(proxy, _WARM_UP_SECONDS)

    def entrant(proxy: Contender) -> Callable[[int], Round]:
        return lambda _: load(proxy, bench.settings.seconds)

    return bench.interleave({proxy.name: entrant(proxy) for proxy in proxies})
