"""Other ways for traffic to arrive and to leave: SOCKS5, an upstream proxy, transparent mode."""

import socket

import pytest

from support.pages import CASINO, RECIPES
from support.programs import free_port
from support.proxy import BLOCK_GAMBLING, eventually, read_until


def filters(proxy, web, **options):
    for scheme in ("http", "https"):
        casino, food = web.site(CASINO), web.site(RECIPES)
        assert "gambling" in proxy.curl(f"{scheme}://{casino}/", **options).body
        got = proxy.curl(f"{scheme}://{food}/a", **options)
        assert (got.status, got.body, got.opened) == (200, f"from {food}", False)
        assert web.visits(casino) == []


def test_socks5(new_proxy, web):
    proxy = new_proxy("mitmdump", args=["--mode", "socks5"]).start()
    filters(proxy, web, scheme="socks5h")
    casino, food = web.site(CASINO), web.site(RECIPES)
    for scheme, port in (("http", 80), ("https", 443)):
        for site, status in ((casino, 403), (food, 200)):  # by address, so by Host and SNI alone
            by_address = ("--resolve", f"{site}:{port}:127.0.0.1")
            assert proxy.status(f"{scheme}://{site}/", *by_address, scheme="socks5") == status
    assert proxy.status(f"https://{food}:{web.https}/", scheme="socks5h") == 200
    proxy.policy(extra="connect_ports = [443]")
    assert proxy.status(f"https://{food}:{web.https}/", scheme="socks5h") == 0


def test_mitmproxys_own_login_names_the_user_and_keeps_its_407(new_proxy, web):
    policy = '[default]\n[groups.kiosks]\nusers = ["kiosk"]\nblock = ["food"]'
    proxy = new_proxy("mitmdump", policy, args=["--proxyauth", "kiosk:word"]).start()
    for scheme in ("http", "https"):
        url = f"{scheme}://{(site := web.site(RECIPES))}/"
        assert (proxy.status(url), web.fetches(site)) == (407, [])
        assert proxy.status(url, "-U", "kiosk:word") == 403


@pytest.mark.parametrize("kind", ["run", "mitmdump"])
def test_traffic_and_fetches_go_through_an_upstream_proxy(new_proxy, web, kind):
    enforcer = f'"forcesafesearch.google.com:443" = "127.0.0.77:{web.https}"'
    upstream = new_proxy(
        "mitmdump",
        'hold = 0\nmode = "monitor"\n[default]',
        ["--proxyauth", "me:a@b"],
        hosts=enforcer,
    ).start()
    address, policy = f"127.0.0.1:{upstream.port}", BLOCK_GAMBLING + "safe_search = true"
    if kind == "run":
        proxy = new_proxy(kind, policy, extra=f'upstream = "http://me:a%40b@{address}"')
    else:
        proxy = new_proxy(
            kind, policy, ["--mode", f"upstream:http://{address}", "--upstream-auth", "me:a@b"]
        )
    filters(proxy.start(), web)

    site = web.site(RECIPES)
    assert proxy.status(f"https://{site}/") == 200
    eventually(lambda: [entry["user"] for entry in upstream.logged(site)] == ["me", "me"])
    sock = proxy.tunnel(f"{site}:443")
    sock.sendall(f"GET /a HTTP/1.1\r\nHost: {site}\r\n\r\n".encode())
    read_until(sock, b"HTTP/1.1")
    assert not any("Proxy-Authorization" in hit.headers for hit in web.hits)

    assert proxy.status("https://www.google.com/search") == 200
    assert web.visits("www.google.com")[-1].address == "127.0.0.77"


@pytest.mark.parametrize("way", ["socks5", "upstream"])
def test_own_protocols_and_sites_that_are_down(new_proxy, way):
    server = socket.create_server(("127.0.0.1", 0))
    server.settimeout(20)
    ports = {"app.test": server.getsockname()[1], "down.test": free_port()}
    hosts = "\n".join(f'"{name}" = "127.0.0.1:{port}"' for name, port in ports.items())
    policy = '[default]\nallow_sites = ["app.test", "down.test"]\n'
    if way == "socks5":
        proxy = new_proxy("mitmdump", policy, ["--mode", "socks5"], hosts=hosts).start()
        client = proxy.socket()
        client.sendall(b"\5\1\0" + b"\5\1\0\3\x08app.test" + (443).to_bytes(2))
    else:
        upstream = new_proxy("run", policy + 'decrypt = "never"', hosts=hosts).start()
        proxy = new_proxy("run", policy, extra=f'upstream = "http://127.0.0.1:{upstream.port}"')
        client = proxy.start().tunnel("app.test:443")
    with server, client, server.accept()[0] as origin:
        origin.sendall(b"hello")
        read_until(client, b"hello")
        client.sendall(b"\0more")
        assert read_until(origin, b"more") == b"\0more"
    got = proxy.curl("https://down.test/", scheme="socks5h" if way == "socks5" else "http")
    assert "is not answering" in got.body
    assert "Traceback" not in proxy.log
