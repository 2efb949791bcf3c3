"""From a first visit to a block, a pass or the queue, with curl through a real proxy."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.pages import CASINO, PUZZLING, RECIPES
from support.programs import free_port
from support.proxy import BLOCK_GAMBLING, eventually, gets_closed, json_lines
from support.web import html

schemes = pytest.mark.parametrize("scheme", ["http", "https"])


def slow(page, seconds):
    async def handler(request):
        if request.path == "/":
            await asyncio.sleep(seconds)
        return html(page)

    return handler


@schemes
def test_a_casino_is_blocked_on_its_first_visit(proxy, web, scheme):
    proxy.policy()
    site = web.site(CASINO)
    got = proxy.curl(f"{scheme}://{site}/lobby", "-H", "Cookie: mine=1")
    assert got.status == 403
    assert site in got.body
    assert "a site for gambling" in got.body
    assert web.visits(site) == []
    [fetch] = web.fetches(site)
    assert (fetch.target, fetch.headers.get("Cookie")) == ("/", None)
    assert web.handshakes.count(site) == 1  # the fetch's
    [entry] = eventually(lambda: proxy.logged(site))
    assert (entry["action"], entry["category"]) == ("block", "gambling")


@schemes
def test_an_ordinary_site_passes_untouched(proxy, web, scheme):
    proxy.policy()
    site = web.site(RECIPES)
    for _ in range(2):
        got = proxy.curl(f"{scheme}://{site}/")
        assert (got.status, got.body) == (200, RECIPES.decode())
        assert ("Origin CA" in got.issuer) == (scheme == "https")
    assert len(web.fetches(site)) == 1


@schemes
def test_a_rejected_site_is_allowed_and_queued_until_a_label_outranks_that(proxy, web, scheme):
    proxy.policy()
    site = web.site(PUZZLING)
    assert proxy.status(f"{scheme}://{site}/") == 200
    logged = json_lines((proxy.state / "review.jsonl").read_text())
    assert [entry["site"] for entry in logged].count(site) == 1
    eventually(
        lambda: (site, 1) in [(e["site"], e["requests"]) for e in proxy.records("review", "list")]
    )
    stream = proxy.events(site, secure=scheme == "https")
    proxy.cli("review", "label", site, "gambling")
    assert gets_closed(stream)
    assert "a site for gambling" in proxy.curl(f"{scheme}://{site}/").body
    eventually(lambda: "reviewer labelled it as gambling" in proxy.logged(site)[-1]["reason"])
    proxy.cli("review", "undo")
    eventually(lambda: proxy.status(f"{scheme}://{site}/") == 200)


def test_thirty_first_visits_cause_one_fetch(proxy, web):
    proxy.policy("hold = 20\n" + BLOCK_GAMBLING)
    site = web.site(slow(CASINO, 1))
    urls = [f"{scheme}://{site}/{n}" for n in range(15) for scheme in ("http", "https")]
    with ThreadPoolExecutor(30) as pool:
        assert set(pool.map(proxy.status, urls)) == {403}
    assert len(web.fetches(site)) == 1


def test_a_hanging_front_page_costs_a_bounded_wait_and_spares_other_sites(proxy, web):
    proxy.policy("hold = 2\n" + BLOCK_GAMBLING)
    release = asyncio.Event()

    async def hang(request):
        if request.path == "/":
            await release.wait()
        return html(CASINO)

    stuck, casino = web.site(hang), web.site(CASINO)
    with ThreadPoolExecutor(30) as pool:
        waiting = pool.map(proxy.status, [f"https://{stuck}/{n}" for n in range(30)])
        assert proxy.status(f"https://{casino}/") == 403
        assert set(waiting) == {200}  # and the page has still not come
    stream = proxy.events(stuck)
    web.loop.call_soon_threadsafe(release.set)
    assert gets_closed(stream)
    assert len(web.fetches(stuck)) == 1
    assert eventually(lambda: proxy.logged(stuck))[0]["state"] == "pending"


@pytest.mark.parametrize(("decrypt", "tunnel"), [("block-pages", 200), ("never", 403)])
def test_a_blocked_site_whose_origin_is_down_is_still_refused_and_logged(proxy, decrypt, tunnel):
    site = f"down-{decrypt}.test"
    proxy.policy(
        f'[default]\nblock_sites = ["{site}"]\ndecrypt = "{decrypt}"',
        hosts=f'"{site}" = "127.0.0.1:{free_port()}"',
    )
    got = proxy.curl(f"https://{site}/")
    assert (got.status, got.tunnel) == (403, tunnel)
    assert ("have chosen to block it" in got.body) == got.opened == (decrypt == "block-pages")
    assert [entry["action"] for entry in eventually(lambda: proxy.logged(site))] == ["block"]


def test_a_client_without_our_ca_is_blocked_all_the_same(proxy, web):
    proxy.policy()
    site = web.site(CASINO)
    assert proxy.status(f"https://{site}/", "--cacert", web.ca_file) == 0
    assert proxy.status(f"https://{site}/", "--insecure") == 403
    assert web.visits(site) == []


def test_an_allowed_page_does_not_vouch_for_what_it_embeds(proxy, web):
    page, cdn, casino = web.site(RECIPES), web.site(None), web.site(CASINO)
    proxy.policy(BLOCK_GAMBLING + 'unlabelled = "block"')
    for scheme in ("http", "https"):
        referer = ("-e", f"https://{page}/")
        assert proxy.status(f"{scheme}://img.{cdn}/logo.png", *referer) == 200
        assert proxy.status(f"{scheme}://{casino}/banner.js", *referer) == 403
    assert cdn not in [entry["site"] for entry in proxy.records("review", "list")]


def test_a_strict_policy_blocks_the_uncertain_and_the_pending(proxy, web):
    proxy.policy('hold = 0.5\n[default]\nunlabelled = "block"')
    pending = web.site(slow(RECIPES, 2))
    assert "not been checked yet" in proxy.curl(f"http://{pending}/a").body
    eventually(lambda: proxy.status(f"https://{pending}/a") == 200)
    puzzling = web.site(PUZZLING)
    eventually(lambda: "unsure" in proxy.curl(f"https://{puzzling}/").body)


def test_tenants_of_one_platform_get_their_own_verdicts(proxy, web, tmp_path):
    (listed := tmp_path / "platforms.txt").write_text("wordpress.com\n")
    proxy.policy(f'{BLOCK_GAMBLING}[[lists]]\nsource = "{listed}"\ncategory = "technology"')
    casino = web.site(CASINO, f"tenant1{proxy.kind}.wordpress.com")
    club = web.site(RECIPES, f"tenant2{proxy.kind}.wordpress.com")
    assert [proxy.status(f"https://{site}/") for site in (casino, club)] == [403, 200]


def test_a_list_blocks_without_a_fetch_and_follows_its_file(proxy, web, tmp_path):
    site, later = web.site(RECIPES), web.site(RECIPES)
    (listed := tmp_path / "hosts.txt").write_text(f"0.0.0.0 {site.upper()}\r\n")
    proxy.policy(f'{BLOCK_GAMBLING}[[lists]]\nsource = "{listed}"\ncategory = "gambling"')
    assert "a site for gambling" in proxy.curl(f"https://{site}/").body
    assert "list names it as gambling" in eventually(lambda: proxy.logged(site))[0]["reason"]
    assert web.fetches(site) == []
    stream = proxy.events(later)
    listed.write_text(f"0.0.0.0 {later}\n")
    assert gets_closed(stream)


def test_a_casino_on_a_forgotten_host_is_blocked_there_and_only_there(proxy, web):
    proxy.policy()
    site = web.site(RECIPES)
    forgotten = web.site(CASINO, f"old.{site}")
    assert "a site for gambling" in proxy.curl(f"https://{forgotten}/a").body
    assert web.visits(forgotten) == []
    for host in (site, f"www.{site}", f"other.{site}", f"below.{forgotten}"):
        assert proxy.status(f"https://{host}/a") == 200


def test_every_tenant_of_a_site_builder_is_judged_on_its_first_visit(proxy, web):
    proxy.policy()
    builder = web.site(RECIPES)
    proxy.curl(f"http://h[1-40].{builder}/a", "-w", "%{stderr}\n@@ 200 0 1 {}")
    casino = web.site(CASINO, f"late.{builder}")
    assert "a site for gambling" in proxy.curl(f"http://{casino}/").body
    assert len(web.fetches(f"h40.{builder}")) == len(web.fetches(casino)) == 1


@pytest.mark.parametrize(
    ("bare", "www", "statuses"), [(RECIPES, CASINO, [403, 200]), (CASINO, RECIPES, [200, 403])]
)
def test_www_gets_the_verdict_of_its_own_page(proxy, web, bare, www, statuses):
    proxy.policy()
    site = web.site(bare)
    assert [
        proxy.status(f"https://{host}/") for host in (web.site(www, f"www.{site}"), site)
    ] == statuses


def test_a_translated_site_gets_the_verdict_of_the_site_inside(proxy, web):
    proxy.policy()
    casino = web.site(CASINO, f"my-tables-{proxy.kind}.test")
    got = proxy.curl(f"https://my--tables--{proxy.kind}-test.translate.goog/")
    assert got.status == 403
    assert casino in got.body
    plain = web.site(RECIPES).replace(".", "-")
    assert proxy.status(f"https://{plain}.translate.goog/a") == 200


def test_a_page_seen_behind_a_bot_wall_can_only_restrict(proxy, web):
    def walled(page):
        async def handler(request):
            if request.headers["User-Agent"].endswith("sitesieve"):
                return html(b"<title>Just a moment...</title>", status=403)
            response = html(page)
            response.enable_compression()
            return response

        return handler

    proxy.policy(BLOCK_GAMBLING + 'decrypt = "all"')
    casino, harmless, victim = web.site(walled(CASINO)), web.site(walled(RECIPES)), web.site(None)
    proxy.curl(f"https://{victim}/", "-H", f"Host: {casino}")
    for site in (casino, harmless):
        assert proxy.status(f"https://{site}/", "--compressed") == 200
    eventually(lambda: proxy.status(f"https://{casino}/a") == 403)
    for site in (harmless, victim):
        assert proxy.records("explain", site)[0]["state"] == "no_content"
    eventually(lambda: proxy.records("explain", casino)[0]["action"] == "block")
    assert "Heron" not in proxy.cli("review", "show", casino).stdout
