"""How long the console's pages and the `review` commands take on a large store.

python benchmarks/console.py --sites 100000 1000000 [--keep DIR] [--store postgresql://...]

The store is as full as pruning allows: up to 100,000 uncertain sites, 400 days of traffic, 5,000
reviews and 10 open disputes. Pages are fetched over loopback from `sitesieve console`.
"""

import argparse
import http.cookiejar
import json
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from itertools import batched
from pathlib import Path

import psutil
import sqlalchemy as sa

from sitesieve.console import login
from sitesieve.home import Home
from sitesieve.review import decisions
from sitesieve.store import demand, reviews
from sitesieve.store import tables as t
from sitesieve.store.database import Store
from sitesieve.verdict import DAY, HOUR, State
from sitesieve_model.categories import ORDINARY, RESTRICTED

SITESIEVE = str(Path(sys.executable).with_name("sitesieve"))
CATEGORIES = sorted(ORDINARY | RESTRICTED)
SHARES = {State.UNCERTAIN: 0.35, State.NO_CONTENT: 0.15, State.UNREACHABLE: 0.05}
WORDS = [a + b + c for a in "bdfgklmnprst" for b in ("a", "ei", "ou") for c in ("nd", "rk", "lm")]
PASSWORD = "a benchmark's password"
RUNS = 15


def fill(store: Store, sites: int) -> None:
    rng, now = random.Random(0), time.time()
    states = [
        s for s, share in SHARES.items() for _ in range(min(int(sites * share), demand.KEPT[s][1]))
    ]
    states += [State.LABELLED] * (sites - len(states))
    rng.shuffle(states)
    names = [f"{rng.choice(WORDS)}-{rng.choice(WORDS)}-{i}.test" for i in range(sites)]
    for some in batched(zip(names, states, strict=True), 20_000):
        pairs = [_site(rng, name, state, now) for name, state in some]
        with store.write() as db:
            db.execute(sa.insert(t.verdicts), [verdict for verdict, _ in pairs])
            db.execute(sa.insert(t.evidence), [evidence for _, evidence in pairs])
    kinds = [("block" if c in RESTRICTED else "allow", "labelled", c) for c in CATEGORIES]
    kinds += [("allow", state, "") for state in State if state is not State.LABELLED]
    hours = [(int(now) // HOUR - ago) * HOUR for ago in range(400 * 24)]
    counts = {(hour, *kind): rng.randrange(1, 900) for hour in hours for kind in kinds}
    with store.write() as db:
        demand.add(db, demand.DemandCounts(traffic=counts), now)
        for i, name in enumerate(rng.sample(names, 10)):
            reviews.dispute(db, reviews.Dispute(name, name, f"10.0.0.{i}", "blocked", "why?", now))
    doubted = [name for name, state in zip(names, states, strict=True) if state is State.UNCERTAIN]
    for some_names in batched(doubted[:5000], 25):
        decisions.label(store, {name: rng.choice(CATEGORIES) for name in some_names}, "benchmark")


def _site(rng: random.Random, name: str, state: State, now: float) -> tuple[dict, dict]:
    read = state in (State.LABELLED, State.UNCERTAIN)
    top = rng.sample(CATEGORIES, 3) if read else []
    requests, visited = int(rng.paretovariate(0.8)), now - rng.random() * 7 * DAY
    verdict = {"name": name, "site": name, "state": state, "confidence": rng.random()}
    verdict |= {"guess": top[0] if read else None, "runner_up": top[1] if read else None}
    verdict |= {"model_id": "0" * 12, "judged_at": visited, "expires_at": now + DAY, "failures": 0}
    verdict |= {"title": " ".join(rng.choices(WORDS, k=8)), "visited_at": visited}
    verdict |= {"requests": requests, "clients": int(requests**0.4) * (state is State.UNCERTAIN)}
    evidence = {"name": name, "reason": "", "description": " ".join(rng.choices(WORDS, k=20))}
    evidence |= {"terms": rng.sample(WORDS, 8), "top": [(c, -i / 3) for i, c in enumerate(top)]}
    return verdict, evidence


def pages(home: Home, options: list[str], site: str) -> None:
    login.set_password(home, PASSWORD)
    command = [SITESIEVE, "console", "--listen", "127.0.0.1:0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            _visit(
                server.stdout.readline().split()[-1].rstrip("/"), psutil.Process(server.pid), site
            )
        finally:
            server.terminate()


def _visit(base: str, server: psutil.Process, site: str) -> None:
    cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    browser = urllib.request.build_opener(cookies, urllib.request.ProxyHandler({}))

    def get(path: str, **form: str) -> str:
        body = urllib.parse.urlencode(form).encode() or None
        return browser.open(base + path, body).read().decode()

    def token(page: str) -> str:
        return re.search(r'name="csrf" value="([^"]+)"', page)[1]

    def measure(name: str, path: str, **form: str) -> None:
        times, before = [], sum(server.cpu_times()[:2])
        for _ in range(RUNS):
            start = time.perf_counter()
            get(path, **form)
            times.append((time.perf_counter() - start) * 1000)
        cpu = (sum(server.cpu_times()[:2]) - before) * 1000 / RUNS
        print(
            f"  {name:<38}{cpu:>8.0f}{statistics.median(times):>8.0f}{times[0]:>8.0f}", flush=True
        )

    csrf = token(get("/login", csrf=token(get("/login")), password=PASSWORD))
    print(f"  {'page, in ms':<38}{'CPU':>8}{'median':>8}{'first':>8}")
    paths = ["/", "/?days=30", "/queue", "/queue?page=1000", "/queue?q=band+kork"]
    paths += ["/queue?q=absent", "/queue?pile=no_content", "/queue?pile=reviewed"]
    for path in [*paths, "/spot-check", "/models", "/audit"]:
        measure(path, path)
    measure("look-up", f"/site?q={site}")
    measure("label, then the queue", "/decide", csrf=csrf, site=site, pick="news", back="/queue")
    measure("spot check: the first draws a sample", "/spot-check", csrf=csrf)


def commands(options: list[str], site: str) -> None:
    print(f"  {'command, in ms':<38}{'CPU':>8}")
    runs = ["list", "list --json", f"show {site}", f"label {site} news", "undo", "audit", "export"]
    for run in runs:
        costs = []
        for _ in range(3):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [SITESIEVE, "review", *run.split(), *options]
            subprocess.run(command, check=True, capture_output=True)
            costs.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        print(f"  review {run.replace(site, 'SITE'):<31}{statistics.median(costs) * 1000:>8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sites", type=int, nargs="+", default=[100_000])
    parser.add_argument("--keep", type=Path, help="a folder in which stores last between runs")
    parser.add_argument("--store", help="an empty PostgreSQL database, for one size")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for sites in arguments.sites:
            home = Home.at((arguments.keep or Path(scratch)) / str(sites), None, arguments.store)
            store = Store(home.database, sync_to_disk=False)
            with store.read() as db:
                empty = db.scalar(sa.select(t.verdicts.c.name).limit(1)) is None
            if empty:
                fill(store, sites)
            store.close()
            options = ["--state", str(home.state), "--store", home.database]
            first = [SITESIEVE, "review", "list", "--json", "--limit", "300", *options]
            site = json.loads(subprocess.check_output(first).splitlines()[-1])["site"]
            print(f"{sites:,} sites")
            pages(home, options, site)
            commands(options, site)


if __name__ == "__main__":
    main()
