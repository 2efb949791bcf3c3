"""Chromium, through the proxy, to the block and warning pages over HTTPS."""

import os
import re

import pytest

from support.pages import CASINO, FOOTBALL, RECIPES
from support.proxy import BLOCK_GAMBLING, eventually


@pytest.fixture
def page(chromium, proxy):
    context = chromium.new_context(
        proxy={"server": f"http://127.0.0.1:{proxy.port}"}, ignore_https_errors=True
    )
    yield context.new_page()
    context.close()


def photograph(page, name):
    if folder := os.environ.get("SITESIEVE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def test_the_block_page_and_its_form(page, proxy, web):
    proxy.policy()
    site = web.site(CASINO)
    assert page.goto(f'https://{site}/?q="><script>document.title=1</script>').status == 403
    assert page.title() == page.inner_text("h1") == "This site is blocked"
    assert page.locator("p").all_inner_texts()[:2] == [site, "This looks like a site for gambling."]
    assert not page.get_by_text("Go on").count()
    page.get_by_text("This is wrong").click()
    page.fill("textarea", "Needed for a statistics lesson, größer als <b>")
    photograph(page, "block")
    page.get_by_text("Ask for a review").click()
    page.get_by_text("Thank you").wait_for()
    assert "größer als <b>" in proxy.cli("review", "show", site).stdout
    assert web.visits(site) == []


def test_the_warning_page_leads_on_to_the_real_site(page, proxy, web):
    proxy.policy(BLOCK_GAMBLING + 'warn = ["sports"]')
    site = web.site(FOOTBALL)
    assert page.goto(f"https://{site}/table?year=2&q=a%20b").status == 403
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 700})
    photograph(page, "warn")
    with page.expect_response(lambda response: response.status == 200) as arrival:
        page.get_by_text("Go on to the site").click()
    page.get_by_text(f"from {site}").wait_for()
    assert page.url == f"https://{site}/table?year=2&q=a%20b"
    assert "sitesieve" not in arrival.value.security_details()["issuer"]


def test_a_browser_is_not_left_on_the_block_page_once_a_site_is_allowed(page, proxy, web):
    proxy.policy('[default]\nblock = ["food"]')
    url = f"https://{web.site(RECIPES)}/"
    assert page.goto(url).status == 403
    proxy.policy()
    assert eventually(page.reload).status == 200
    assert "Copper Ladle" in page.title()


def only_own_pages_reached(web, site, target):
    seen = {(hit.method, hit.target) for hit in web.visits(site) if hit.target != "/favicon.ico"}
    assert seen == {("GET", target)}
    assert not re.search(
        r"\.sitesieve|invalid|token", str([hit.headers for hit in web.visits(site)])
    )


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_reload_after_a_mend_leads_to_the_page_and_sends_the_site_nothing(
    page, proxy, web, scheme
):
    proxy.policy()
    url = f"{scheme}://{(site := web.site(CASINO))}/odds?q=1#table"
    page.goto(url)
    page.get_by_text("This is wrong").click()
    page.fill("textarea", f"A private note on {site}")
    page.get_by_text("Ask for a review").dblclick()
    page.get_by_text("Thank you").wait_for()
    for _ in range(6):
        assert page.reload().status == 200
    assert len(proxy.records("review", "show", site)[0]["disputes"]) == 1
    proxy.cli("review", "label", site, "education")
    eventually(lambda: page.reload().url.startswith(f"{scheme}://{site}"))
    assert page.url == url
    only_own_pages_reached(web, site, "/odds?q=1")


def test_going_on_twice_or_in_a_second_tab_sends_the_site_nothing(page, proxy, web):
    proxy.policy(BLOCK_GAMBLING + 'warn = ["sports"]')
    url = f"https://{(site := web.site(FOOTBALL))}/table#row-9"
    tabs = [page, page.context.new_page()]
    for tab in tabs:
        assert tab.goto(url).status == 403
    for tab in tabs:
        tab.get_by_text("Go on to the site").dblclick()
        tab.get_by_text(f"from {site}").wait_for()
        assert tab.url == url
    only_own_pages_reached(web, site, "/table")
