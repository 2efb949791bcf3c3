"""No spelling of a name, and no second name, gets a request past a rule."""

import ssl

import pytest

from support.pages import RECIPES
from support.proxy import gets_closed, read_until

POLICY = """[default]
block_sites = ["barred.test", "bücher.test", "straße.test", "127.0.9.0/24"]
"""


def ask(sock, text):
    sock.sendall(text.encode())
    return int(read_until(sock, b"\r\n").split()[1])


@pytest.mark.parametrize(
    "host",
    [
        "BARRED.test",
        "barred.test.",
        "a_b.barred.test",
        "xn--bcher-kva.test",
        "xn--strae-oqa.test",
        "2130708743",
        "0x7f.0.9.7",
    ],
)
def test_spellings(proxy, host):
    proxy.policy(POLICY + 'decrypt = "never"')
    assert ask(proxy.socket(), f"CONNECT {host}:443 HTTP/1.1\r\n\r\n") == 403
    assert ask(proxy.socket(), f"GET http://{host}/ HTTP/1.1\r\nHost: {host}\r\n\r\n") == 403


@pytest.mark.parametrize("decrypt", ["never", "all"])
def test_international_names_reach_their_sites(proxy, web, decrypt):
    proxy.policy(f'[default]\ndecrypt = "{decrypt}"')
    for name in ("xn--fu-hia.test", "xn--nxasmm1c.test", "xn--mnchen-3ya.test"):  # ß, ς and ü
        for scheme in ("http", "https"):
            assert proxy.curl(f"{scheme}://{web.site(RECIPES, name)}/a").body == f"from {name}"


def test_a_blocked_name_in_the_host_header(proxy, web):
    proxy.policy(POLICY)
    site = web.site(RECIPES)
    for headers in ("Host: Barred.test.:80", f"Host: {site}\r\nHost: barred.test"):
        assert ask(proxy.socket(), f"GET http://{site}/ HTTP/1.1\r\n{headers}\r\n\r\n") in (
            400,
            403,
        )
    assert web.visits("barred.test") == web.visits(site) == []


def test_plain_http_inside_a_tunnel_is_judged_too(proxy, web):
    site = web.site(RECIPES)
    proxy.policy(POLICY)
    assert ask(proxy.tunnel(f"{site}:80"), "GET / HTTP/1.1\r\nHost: barred.test\r\n\r\n") == 403
    absolute = f"GET http://barred.test/ HTTP/1.1\r\nHost: {site}\r\n\r\n"
    assert ask(proxy.tunnel(f"{site}:80"), absolute) == 403
    assert ask(proxy.tunnel(f"{site}:80"), f"GET / HTTP/1.1\r\nHost: {site}\r\n\r\n") == 200
    raw = proxy.tunnel(f"{site}:80")
    raw.sendall(b"SSH-2.0-anything\r\n\r\n")
    assert gets_closed(raw)
    assert len(web.visits(site)) == 1


def test_a_blocked_name_in_sni(proxy, web):
    site = web.site(RECIPES)
    proxy.policy(POLICY)
    assert ask(proxy.tls(site, "barred.test"), "GET / HTTP/1.1\r\nHost: barred.test\r\n\r\n") == 403
    proxy.policy(POLICY + 'decrypt = "never"')
    with pytest.raises((ssl.SSLError, ConnectionError)):
        proxy.tls(site, "barred.test")
    assert "barred.test" not in web.handshakes


def test_an_allowed_name_does_not_shield_a_blocked_target(proxy, web):
    site = web.site(RECIPES)
    proxy.policy(POLICY + f'allow_sites = ["{site}"]')
    assert ask(proxy.tls("barred.test", site), f"GET / HTTP/1.1\r\nHost: {site}\r\n\r\n") == 403
    assert web.visits(site) == []


def test_a_mismatch_alone_is_no_fault(proxy, web):
    proxy.policy(POLICY)
    site, outer = web.site(RECIPES), web.site(None)
    assert ask(proxy.tls(site, outer), f"GET / HTTP/1.1\r\nHost: {site}\r\n\r\n") == 200


def test_a_blocked_host_header_inside_decrypted_tls(proxy, web):
    proxy.policy(POLICY + 'decrypt = "all"')
    site = web.site(RECIPES)
    for version in ("--http1.1", "--http2"):
        assert proxy.status(f"https://{site}/", version, "-H", "Host: barred.test") == 403


@pytest.mark.parametrize("host", ["<b>x", "a..b", "1.2.3.4.5", "[::g]"])
def test_what_is_no_name_is_refused(proxy, host):
    proxy.policy(POLICY)
    assert ask(proxy.socket(), f"CONNECT {host}:443 HTTP/1.1\r\n\r\n") == 400


def test_any_port_is_open_that_a_browser_would_dial(proxy, web):
    proxy.policy(POLICY)
    site = web.site(RECIPES)
    assert proxy.status(f"https://{site}:{web.https}/") == 200
    for port in (80, 8080, 8443):
        assert ask(proxy.socket(), f"CONNECT {site}:{port} HTTP/1.1\r\n\r\n") == 200
    for port in (22, 25, 465, 587, 853, 993):
        assert ask(proxy.socket(), f"CONNECT {site}:{port} HTTP/1.1\r\n\r\n") == 403
        assert proxy.status(f"http://{site}:{port}/") == 403


def test_connect_ports_lists_all_the_ports_for_tunnels(proxy, web):
    proxy.policy(POLICY, extra="connect_ports = [443, 993]")
    site = web.site(RECIPES)
    assert proxy.curl(f"https://{site}:{web.https}/").tunnel == 403
    assert ask(proxy.socket(), f"CONNECT {site}:80 HTTP/1.1\r\n\r\n") == 403
    assert web.fetches(site) == []
    assert ask(proxy.socket(), f"CONNECT {site}:993 HTTP/1.1\r\n\r\n") == 200
    assert proxy.status(f"http://{site}:{web.http}/") == 200


def test_path_rules(proxy, web):
    site = web.site(RECIPES)
    rules = f'[default]\nallow_sites = ["{site}"]\nblock_sites = ["{site}/view/arcade"]\n'
    proxy.policy(rules + 'decrypt = "all"')
    for scheme in ("http", "https"):
        for path, status in {
            "/view/%61rcade": 403,
            "/x/../VIEW//arcade/pong?a=1": 403,
            "/view/arcade/..%2f..%2fx": 403,
            "/view/arcade-history": 200,
        }.items():
            assert proxy.status(f"{scheme}://{site}{path}") == status, path


def test_an_allowed_path_on_a_blocked_site_needs_decryption(proxy, web):
    site = web.site(RECIPES)
    rules = f'[default]\nblock_sites = ["{site}"]\nallow_sites = ["{site}/help"]\n'
    proxy.policy(rules)
    assert [proxy.status(f"{s}://{site}/help") for s in ("http", "https")] == [200, 403]
    proxy.policy(rules + 'decrypt = "all"')
    assert [proxy.status(f"https://{site}/{path}") for path in ("help", "play")] == [200, 403]
