"""Sites seen through a translator or a cache, with curl through a real proxy."""

import pytest

from support.pages import CASINO, RECIPES


@pytest.mark.parametrize(
    "url",
    [
        "https://1-{label}.translate.goog/a?_x_tr_enc=1",
        "https://{label}.cdn.ampproject.org/c/s/{host}/a",
        "https://0-{label}-0.www.bing-amp.com/c/s/{host}/a",
        "https://{label}.turbopages.org/{host}/s/a",
        "http://www.google.com/amp/s/{host}/a",
        "http://translate.google.com/translate?u=https://{host}/",
    ],
)
def test_a_wrapped_site_gets_the_decision_of_the_site_inside(proxy, web, url):
    def wrapped(host):
        return url.format(host=host, label=host.replace(".", "-"))

    proxy.policy()
    casino = web.site(CASINO)
    got = proxy.curl(wrapped(casino))
    assert got.status == 403
    assert casino in got.body
    assert proxy.status(wrapped(web.site(RECIPES))) == 200


def test_an_international_name_is_recovered(proxy, web):
    proxy.policy()
    web.site(CASINO, "xn--bcher-kva.test")
    cached = "xn--" + "bücher-test".encode("punycode").decode()
    assert proxy.status("https://0-bcher--kva-test.translate.goog/a") == 403
    assert proxy.status(f"https://{cached}.cdn.ampproject.org/a") == 403


def test_a_wrapper_that_hides_its_site_is_circumvention(proxy, web):
    proxy.policy('[default]\nblock = ["circumvention"]\n')
    label = web.site(RECIPES).replace(".", "-")
    assert proxy.status(f"https://{'a' * 52}.cdn.ampproject.org/a") == 403
    assert proxy.status("https://translated.turbopages.org/a") == 403
    assert proxy.status(f"https://{label}.cdn.ampproject.org/a") == 200
    assert proxy.status("https://cdn.ampproject.org/v0.js") == 200


def test_a_rule_on_a_path_holds_inside_a_wrapper(proxy, web):
    site = web.site(RECIPES)
    proxy.policy(f'[default]\nblock_sites = ["{site}/arcade"]\n')
    assert proxy.status(f"http://cdn.ampproject.org/c/s/{site}/arcade/1") == 403
    assert proxy.status(f"http://cdn.ampproject.org/c/s/{site}/soup") == 200


def test_explain_reads_the_query(proxy, web):
    proxy.policy()
    url = f"http://translate.google.com/translate?u={web.site(CASINO)}"
    assert proxy.status(url) == 403
    assert "gambling, which is blocked" in proxy.cli("explain", url, check=False).stdout
