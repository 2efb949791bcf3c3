"""Rows on memory. Each has a proxy of its own, which no other row has swollen."""

import math
import resource
import socket
import statistics
import sys
import time
from contextlib import ExitStack, closing
from functools import partial
from itertools import batched, cycle, islice

from benchmarks.peers import administrator, clients
from benchmarks.peers.bench import Bench
from benchmarks.peers.configs import CLIENTS
from benchmarks.peers.contender import Contender, requests
from benchmarks.peers.far_end import DOWNLOAD_BYTES
from benchmarks.peers.figures import Figure, Result, Series
from benchmarks.peers.load import Stream, paced
from benchmarks.peers.origins import BLOCKED_SITE
from benchmarks.peers.page_rows import front_pages
from benchmarks.peers.programs import Failure, Program, free_port

from sitesieve.console import login
from sitesieve.home import Home
from sitesieve.store import verdicts
from sitesieve.store.database import Store
from sitesieve.verdict import DAY, State, Verdict
from sitesieve_model.model import Model

_IDLE_TUNNELS = 10_000
_SAMPLES = 20
_NEW_SITES = 10  # a second
# In the order in which they start.
_PROCESSES = ("parent", "worker", "classifier and metrics", "console")
# Long enough for each process to start, and for every frequent job to have run.
_SETTLING_SECONDS = 12
_CONSOLE_VISITS = 5


def rest(bench: Bench) -> Result:
    """Memory at rest, with the console and metrics on"""
    console, metrics = free_port(), free_port()
    with ExitStack() as stack:
        ours = bench.unused_sitesieve(stack, [f"--console={console}", f"--metrics={metrics}"])
        unused = _settled_megabytes(ours.program)
        sites = bench.origins.new_sites(front_pages(bench))
        measured = ours.flat_out(ours.tunnels(sites), CLIENTS, may_refuse=True)
        ours.check_judged(sites, measured.refused)
        with ours.browser() as browser:
            ours.flat_out(islice(requests(browser, "100k.html"), len(bench.sites)), 1)
        login.set_password(Home.at(ours.folder), administrator.PASSWORD)
        for site in sites[:_CONSOLE_VISITS]:
            administrator.read_console(console, site)
            administrator.read_metrics(metrics)
        used = _settled_megabytes(ours.program)
    figures = [
        Figure("MB in all, before use", sum(unused.values()), ("at most", 180)),
        Figure("MB in all, after use", sum(used.values()), ("at most", 180)),
    ]
    notes = [f"{name}: {unused[name]:.1f} MB before, {used[name]:.1f} after" for name in used]
    notes.append(f"use is {len(sites)} new sites, plain requests, and every page of the console")
    return Result([Series(ours.name, [measured])], figures, notes)


def _settled_megabytes(program: Program) -> dict[str, float]:
    """The proportional set size of each process."""
    time.sleep(_SETTLING_SECONDS)
    family = sorted(program.family(), key=lambda process: (process.create_time(), process.pid))
    if len(family) != len(_PROCESSES):
        raise Failure(f"{len(family)} processes run, where {', '.join(_PROCESSES)} should")
    sizes = [process.memory_full_info().pss / 1e6 for process in family]
    return dict(zip(_PROCESSES, sizes, strict=True))


def idle(bench: Bench) -> Result:
    """10,000 idle tunnels"""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if limit < _IDLE_TUNNELS + 100:
        raise Failure(f"this row needs more than {limit:,} open files; raise `ulimit -Hn`")
    workers = math.ceil(2.1 * _IDLE_TUNNELS / limit)
    held: list[socket.socket] = []
    with ExitStack() as stack:
        ours = bench.fresh_sitesieve(stack, workers)
        before, port = ours.program.megabytes(), ours.program.port
        sites = islice(cycle(bench.sites), _IDLE_TUNNELS)
        tunnels = (clients.tunnel(port, s, bench.origins.handshakes, keep=held) for s in sites)
        measured = ours.flat_out(tunnels, CLIENTS)
        after, closed = ours.program.megabytes(), sum(map(_has_closed, held))
        for sock in held:
            sock.close()
        if closed:
            raise Failure(f"{closed:,} of the tunnels did not stay open")
    figures = [
        Figure("MB in all, without the kernel's sockets", after, ("at most", 400)),
        Figure("KB a tunnel", (after - before) * 1000 / _IDLE_TUNNELS),
    ]
    notes = [f"{workers} workers, since a process may open only {limit:,} files"] * (workers > 1)
    return Result([Series(ours.name, [measured])], figures, notes)


def soak(bench: Bench) -> Result:
    """Mixed traffic for a long time"""
    seconds, fronts = bench.settings.minutes * 60 / _SAMPLES, cycle(front_pages(bench))
    series: dict[str, Series] = {}
    megabytes, files = [], []
    with ExitStack() as stack:
        ours = bench.fresh_sitesieve(stack)
        fresh = ours.program.megabytes()
        _meet(ours, bench.settings.met_before)
        port, origin = ours.program.port, bench.origins.downloads
        downloads = (clients.tunnel(port, s, origin, DOWNLOAD_BYTES) for s in cycle(bench.sites))
        lasting = stack.enter_context(ours.browser())
        for sample in range(1, _SAMPLES + 1):
            sites = bench.origins.new_sites(islice(fronts, max(1, round(seconds * _NEW_SITES))))
            with ours.browser() as passing:
                streams = {
                    "tunnels": Stream(ours.tunnels(), 200),
                    "1 KB requests": Stream(requests(lasting, "small.bin"), 100),
                    "100 KB pages": Stream(requests(passing, "100k.html"), 20),
                    "downloads": Stream(downloads, 1 / min(10, seconds)),
                    "blocked": Stream(ours.tunnels(cycle([BLOCKED_SITE])), 10, may_refuse=True),
                    "new sites": Stream(ours.tunnels(sites), _NEW_SITES, may_refuse=True),
                }
                measured = ours.measure(partial(paced, list(streams.values()), seconds))
            rounds = dict(zip(streams, measured, strict=True))
            ours.check_judged(sites, rounds["new sites"].refused)
            if rounds["blocked"].refused != len(rounds["blocked"].latencies):
                raise Failure("a blocked site was let through")
            for name, one in rounds.items():
                series.setdefault(name, Series(name, [])).rounds.append(one)
            megabytes.append(ours.program.megabytes())
            files.append(sum(process.num_fds() for process in ours.program.family()))
            print(f"{sample * seconds:5.0f} s {megabytes[-1]:7.1f} MB", file=sys.stderr)
    late = megabytes[_SAMPLES // 2 :]
    slope = statistics.linear_regression(range(len(late)), late).slope * 60 / seconds
    figures = [
        Figure("memory, at the end / half-way", late[-1] / late[0], ("at most", 1.05)),
        Figure("MB a minute, in the second half", slope),
    ]
    notes = [
        f"MB before {bench.settings.met_before:,} sites were met: {fresh:.1f}",
        f"MB, every {seconds:g} s: {' '.join(f'{value:.1f}' for value in megabytes)}",
        f"open files: {' '.join(map(str, files))}",
    ]
    return Result(list(series.values()), figures, notes)


def _meet(ours: Contender, count: int) -> None:
    """Fill the caches, as weeks of traffic would. Whatever grows after that is a leak."""
    model, now = Model.load().id, time.time()
    with closing(Store(Home.at(ours.folder).database, sync_to_disk=False)) as store:
        for sites in batched((f"met-before-{number}.test" for number in range(count)), 2_000):
            with store.write() as db:
                for site in sites:
                    verdict = Verdict(site, State.LABELLED, "food", 0.99, model, now, now + DAY)
                    verdicts.save(db, verdict)
            ours.flat_out(ours.tunnels(sites), CLIENTS)
            ours.check_judged(list(sites), refused=0)


def _has_closed(sock: socket.socket) -> bool:
    try:
        sock.recv(1, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False
    return True
