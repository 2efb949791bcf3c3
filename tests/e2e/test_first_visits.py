"""First visits under load: no client delays or weakens another's verdict."""

import asyncio
from functools import partial

import pytest
from aiohttp.web import Response, StreamResponse

from support.pages import CASINO, RECIPES
from support.proxy import BLOCK_GAMBLING, eventually, read_until
from support.web import html

one_way = pytest.mark.parametrize("_running_proxy", ["run"], indirect=True)
NEVER = 'decrypt = "never"'


def after(seconds, page):
    async def handler(request):
        if request.path != "/":
            return Response(text="a script")
        await asyncio.sleep(seconds)
        return html(page)

    return handler


def ask_for(proxy, hosts, client):
    sockets = [proxy.socket(client) for _ in hosts]
    for sock, host in zip(sockets, hosts, strict=True):
        sock.sendall(f"CONNECT {host}:443 HTTP/1.1\r\n\r\n".encode())
    return sockets


def statuses(sockets):
    found = [int(read_until(sock, b"\r\n").split()[1]) for sock in sockets]
    for sock in sockets:
        sock.close()
    return found


@one_way
def test_many_people_behind_one_address_need_no_setting(proxy, web):
    proxy.policy(f"hold = 2\n{BLOCK_GAMBLING}{NEVER}")
    hanging = [web.site(after(6, RECIPES)) for _ in range(300)]
    casinos = [web.site(CASINO) for _ in range(3)]
    assert statuses(ask_for(proxy, hanging + casinos, "127.0.5.1")) == [200] * 300 + [403] * 3


@one_way
def test_slow_large_pages_and_hanging_subdomains_weaken_nobody_elses_verdict(proxy, web):
    async def large_and_slow(request):
        response = StreamResponse(headers={"Content-Type": "text/html"})
        await response.prepare(request)
        await response.write(b" " * 600_000)
        await asyncio.sleep(6)
        return response

    proxy.policy(f"hold = 10\n{BLOCK_GAMBLING}{NEVER}")
    builder = web.site(RECIPES)
    flood = [web.site(large_and_slow) for _ in range(40)]
    flood += [web.site(after(6, RECIPES), f"h{n}.{builder}") for n in range(40)]
    waiting = ask_for(proxy, flood, "127.0.5.2")
    eventually(lambda: all(map(web.fetches, flood)))
    late_words = web.site(b"<script>%s</script>%s" % (b"x" * 700_000, CASINO))
    tenant = web.site(CASINO, f"bets.{builder}")
    assert statuses(ask_for(proxy, [late_words, tenant], "127.0.5.3")) == [403, 403]
    for sock in waiting:
        sock.close()


def test_a_client_that_takes_its_whole_share_is_refused_and_others_are_not(new_proxy, web):
    proxy = new_proxy(policy=f"hold = 1\n{BLOCK_GAMBLING}{NEVER}")
    proxy.patch("from sitesieve.verdicts import scheduler; scheduler.MAX_JOBS = 40").start()
    for number, share in enumerate([20, 10, 5]):
        flood = [web.site(after(14, RECIPES)) for _ in range(30)]
        got = statuses(ask_for(proxy, flood, f"127.0.6.{number + 1}"))
        assert (got.count(200), got.count(429)) == (share, 30 - share)
    casino = web.site(CASINO)
    assert proxy.status(f"https://{casino}/", client="127.0.6.1") == 429
    assert proxy.status(f"https://{casino}/", client="127.0.6.9") == 403


def test_a_page_pays_hold_once_and_a_prompt_site_is_still_judged(proxy, web):
    proxy.policy(f"hold = 2\n{BLOCK_GAMBLING}{NEVER}")
    # The second and third would each be judged within a hold of their own.
    chain = [web.site(after(seconds, RECIPES)) for seconds in (6, 1.8, 1.8)]
    casino = web.site(CASINO)
    web.tls_for(casino)
    assert [proxy.status(f"http://{site}/a", client="127.0.5.4") for site in (*chain, casino)] == [
        200,
        200,
        200,
        403,
    ]
    assert proxy.status(f"https://{web.site(after(1, CASINO))}/", client="127.0.5.5") == 403
    assert [eventually(partial(proxy.logged, site))[0]["state"] for site in chain] == [
        "pending"
    ] * 3


def test_a_slow_casino_is_blocked_on_the_next_load_and_the_wait_is_logged(proxy, web):
    proxy.policy("hold = 0.5\n" + BLOCK_GAMBLING)
    site = web.site(after(1.5, CASINO))
    proxy.curl(f"https://{site}/", client="127.0.5.7")
    first = eventually(lambda: proxy.logged(site))[0]
    assert (first["state"], first["waited"] >= 0.5) == ("pending", True)
    assert "a site for gambling" in proxy.curl(f"https://{site}/", client="127.0.5.7").body


def test_a_well_known_service_is_never_fetched(proxy, web):
    proxy.policy()
    host = web.site(after(6, RECIPES), "scontent-1.xx.fbcdn.net")
    assert proxy.status(f"https://{host}/a") == 200
    assert web.fetches(host) == web.fetches("fbcdn.net") == []
    assert "waited" not in eventually(lambda: proxy.logged(host))[0]
