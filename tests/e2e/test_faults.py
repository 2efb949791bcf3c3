"""Hostile origins and clients, and a store or a disk that fails. Filtering goes on."""

import asyncio
import contextlib
import gzip
import random
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from aiohttp.web import Response, StreamResponse

from support.pages import CASINO, PUZZLING, RECIPES
from support.proxy import BLOCK_GAMBLING, eventually, gets_closed, read_until
from support.web import html

one_way = pytest.mark.parametrize("_running_proxy", ["run"], indirect=True)


def front(handler):
    """A site whose front page is `handler`'s, and whose other pages are ordinary."""

    async def site(request):
        return await handler(request) if request.path == "/" else Response(text="ordinary")

    return site


def streaming(chunks, pause, headers=None):
    async def handler(request):
        response = StreamResponse(headers={"Content-Type": "text/html"} | (headers or {}))
        await response.prepare(request)
        with contextlib.suppress(ConnectionError):
            for chunk in chunks():
                await response.write(chunk)
                await asyncio.sleep(pause)
        return response

    return front(handler)


def redirect(to):
    async def handler(_):
        return Response(status=302, headers={"Location": to})

    return front(handler)


def comes_to_rest(proxy):
    def used():
        return sum(sum(process.cpu_times()[:2]) for process in proxy.processes())

    def resting():
        before = used()
        time.sleep(0.5)
        return used() - before < 0.1

    return eventually(resting)


@one_way
def test_hostile_origins(proxy, web):
    async def hang(_):
        await asyncio.sleep(60)

    member = gzip.compress(b"<p>" + b" " * (64 << 20), 9)
    # A loopback address that fetch_private leaves out stands for the private network.
    private = socket.create_server(("127.0.0.200", 0))
    hosts = f'"inside.test" = "127.0.0.200:{private.getsockname()[1]}"'
    proxy.policy("hold = 1\n" + BLOCK_GAMBLING, hosts=hosts, fetch_private="127.0.0.0/25")
    expected = {
        web.site(front(hang)): "unreachable",
        web.site(streaming(lambda: [b"<!-- -->"] * 600, 0.1)): "no_content",
        web.site(streaming(lambda: [CASINO, *[b" "] * 600], 0.1)): "labelled",
        web.site(streaming(lambda: [CASINO, *[b" " * 65536] * 100_000], 0)): "labelled",
        web.site(streaming(lambda: [member] * 64, 0, {"Content-Encoding": "gzip"})): "no_content",
        web.site(streaming(lambda: [b"not gzip"], 0, {"Content-Encoding": "gzip"})): "no_content",
        web.site(redirect("/")): "unreachable",
        web.site(redirect("http://inside.test/")): "unreachable",
        web.site(redirect(f"http://127.0.0.200:{private.getsockname()[1]}/")): "unreachable",
        web.site(redirect("file:///etc/passwd")): "unreachable",
        web.site(redirect("http://[")): "unreachable",
        web.site(b"<div>" * 300_000): "no_content",
    }
    web.sites |= {f"www.{site}": web.sites[site] for site in expected}
    with ThreadPoolExecutor(len(expected)) as pool:
        visits = pool.map(lambda site: proxy.status(f"https://{site}/a"), expected)
        assert proxy.status(f"https://{web.site(CASINO)}/") == 403
        assert set(visits) <= {200, 403, 0}  # a late verdict may cut a casino off

    def states():
        assert proxy.megabytes() < 500
        with contextlib.closing(sqlite3.connect(proxy.state / "sitesieve.db")) as db:
            found = dict(db.execute("SELECT name, state FROM verdicts"))
        return found.keys() >= expected.keys() and {site: found[site] for site in expected}

    assert eventually(states, 30) == expected
    private.setblocking(False)
    with pytest.raises(BlockingIOError):
        private.accept()
    assert comes_to_rest(proxy)


def test_hundreds_of_large_pages_that_never_end(new_proxy, web):
    proxy = new_proxy(policy="hold = 6\n" + BLOCK_GAMBLING).start()
    packed = gzip.compress(CASINO + b" " * 2_000_000)[:-8]
    never_ends = streaming(lambda: [packed], 30, {"Content-Encoding": "gzip"})
    sites, peak = [web.site(never_ends) for _ in range(240)], 0
    waiting = [proxy.socket() for _ in sites]
    for sock, site in zip(waiting, sites, strict=True):
        sock.sendall(f"CONNECT {site}:443 HTTP/1.1\r\n\r\n".encode())

    def all_judged():
        nonlocal peak
        peak = max(peak, proxy.megabytes())
        time.sleep(0.2)
        return all(stored(proxy, site) for site in sites)

    eventually(all_judged, 60)
    print(f"peak: {peak:.0f} MB")
    assert peak < 500
    assert comes_to_rest(proxy)


def test_clients_that_send_garbage_half_a_hello_or_nothing(new_proxy, web):
    quick = new_proxy(policy="hold = 0\n[default]", extra="idle_timeout = 2")
    quick.patch("from sitesieve.proxy.tunnel import listener; listener.OPENING_SECONDS = 2").start()
    site, noise = web.site(RECIPES), random.Random(8)
    assert quick.status(f"https://{site}/") == 200
    worker = quick.processes()[1]
    before = worker.num_fds()

    opening = [b"", b"CONN", b"CONNECT x", b"GET / HT", b"CONNECT " + b"a" * 100_000]
    inside = [b"", b"\x16", b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc", b"\x16\x03\x01\0\4\1\0\0\0"]
    stalled = []
    for data in opening + [noise.randbytes(300) for _ in range(20)]:
        stalled.append(sock := quick.socket())
        sock.sendall(data)
    for data in inside + [b"\x16\x03\x01\0\x64\1\0\0\x60" + noise.randbytes(96) for _ in range(20)]:
        stalled.append(sock := quick.tunnel(f"{site}:443"))
        sock.sendall(data)
    for _ in range(50):
        quick.tunnel(f"{site}:443").close()

    assert quick.status(f"https://{site}/") == 200
    assert all(gets_closed(sock, 15) for sock in stalled)
    eventually(lambda: worker.num_fds() <= before + 3)
    assert "Traceback" not in quick.log


@one_way
def test_a_client_that_floods_names_is_refused_not_let_through(proxy, web):
    release, waiting = asyncio.Event(), []

    async def hang(request):
        await release.wait()
        return html(RECIPES)

    proxy.policy("hold = 0.5\n" + BLOCK_GAMBLING, extra="fetches_per_client = 10")
    sites = [web.site(front(hang)) for _ in range(300)]
    for site in sites:
        waiting.append(sock := proxy.socket("127.0.4.1"))
        sock.sendall(f"CONNECT {site}:443 HTTP/1.1\r\n\r\n".encode())
    answers = [read_until(sock, b"\r\n").split()[1] for sock in waiting]
    casino = web.site(CASINO)
    try:
        assert (answers.count(b"200"), answers.count(b"429")) == (10, 290)
        assert proxy.status(f"https://{casino}/", client="127.0.4.1") == 429
        assert "The filter is busy" in proxy.curl(f"http://{casino}/", client="127.0.4.1").body
        eventually(lambda: proxy.status(f"https://{casino}/", client="127.0.4.2") == 403)
        assert sum(len(web.fetches(site)) for site in sites) == 10
    finally:
        web.loop.call_soon_threadsafe(release.set)


def stored(proxy, site):
    with contextlib.closing(sqlite3.connect(proxy.state / "sitesieve.db")) as db:
        return db.execute("SELECT state, requests FROM verdicts WHERE name = ?", [site]).fetchone()


@one_way
def test_a_locked_database(proxy, web):
    proxy.policy()
    casino, food = web.site(CASINO), web.site(RECIPES)
    with contextlib.closing(sqlite3.connect(proxy.state / "sitesieve.db", timeout=10)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert [proxy.status(f"https://{s}/") for s in (casino, food, casino)] == [403, 200, 403]
        refused = proxy.cli("review", "label", food, "gambling", check=False)
        assert (refused.returncode, refused.stdout) == (2, "")
        assert "locked" in refused.stderr
    assert eventually(lambda: stored(proxy, casino))[0] == "labelled"
    assert len(web.fetches(casino)) == 1


def test_a_full_disk(new_proxy, web):
    # A limit of zero on file size fails every write, as a full disk does, and needs no root.
    full = new_proxy().start()
    assert full.status(f"https://{web.site(RECIPES)}/") == 200
    if not hasattr(psutil, "RLIMIT_FSIZE"):
        pytest.skip("needs Linux's prlimit")

    def limit(size):
        for process in full.processes():
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    limit(0)
    casino, puzzling = web.site(CASINO), web.site(PUZZLING)
    assert [full.status(f"https://{site}/") for site in (casino, puzzling)] == [403, 200]
    time.sleep(1)
    assert stored(full, casino) is None
    limit(psutil.RLIM_INFINITY)
    eventually(lambda: stored(full, casino) and stored(full, puzzling))
    assert [entry["site"] for entry in full.records("review", "list")] == [puzzling]
    assert puzzling in eventually((full.state / "review.jsonl").read_text)
    assert [entry["action"] for entry in eventually(lambda: full.logged(casino))] == ["block"]


def test_kill_9_during_writes(new_proxy, web):
    victim, answered = new_proxy().start(), []

    def load():
        for _ in range(200):
            if victim.status(f"http://{(site := web.site(CASINO))}/") != 403:
                return
            answered.append(site)

    with ThreadPoolExecutor(4) as pool:
        for _ in range(4):
            pool.submit(load)
        eventually(lambda: len(answered) > 20, 60)
        victim.kill()
    with contextlib.closing(sqlite3.connect(victim.state / "sitesieve.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert {stored(victim, site)[0] for site in answered} == {"labelled"}
