"""A site that cannot be reached gets our page, and a client that stalls is closed."""

import asyncio
import datetime
import socket
import ssl
import time

import pytest
import trustme

from support.pages import RECIPES
from support.programs import free_port
from support.proxy import Proxy, client_hello, eventually, gets_closed, read_until

NO_ANSWER, NOT_FOUND, NOT_SAFE = "is not answering", "was not found", "is not safe to open"
# Shorter time-outs, and a resolver that asks nobody.
QUICK = """
import asyncio
from sitesieve.fetch import dns, resolver
from sitesieve.proxy import dialer
dialer.CONNECT_SECONDS, dialer.ANSWER_SECONDS = 1, 1.5
from sitesieve.proxy import addon
from sitesieve.proxy.tunnel import listener
listener._TICK_SECONDS = 0.5
addon.HEAD_SECONDS, resolver.GIVE_UP_SECONDS = 2, 0.5
async def ask(host):
    await asyncio.sleep(60 * host.startswith("no-dns."))
async def look_up(host):
    several = host.startswith("several.")
    return (("127.0.0.21", "127.0.0.22"), 60) if several else await resolver.look_up(host)
assert dns.look_up and resolver._on_free_channel
dns.look_up, resolver._on_free_channel = look_up, ask
"""


@pytest.fixture(scope="module")
def ports(web):
    """Where each broken site is."""

    async def hang_up(reader, writer):
        await reader.read(65_536)
        writer.close()

    closing = web.run(asyncio.start_server(hang_up, "127.0.0.1", 0))
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
        socket.create_server(("127.0.0.1", 0)) as mute,
    ):
        servers = {"dropping": full, "mute": mute, "closing": closing.sockets[0]}
        yield {"down": free_port()} | {name: s.getsockname()[1] for name, s in servers.items()}
    web.loop.call_soon_threadsafe(closing.close)


class Broken:
    """Stands in for Web in a proxy's policy, so that other names are left to the resolver."""

    def __init__(self, web, ports):
        self.ca_file = web.ca_file
        self.hosts = {f"{name}.test": port for name, port in ports.items()}
        self.hosts |= {"*.good.test:80": web.http, "*.good.test:443": web.https}

    def network(self):
        lines = [f'"{name}" = "127.0.0.1:{port}"' for name, port in self.hosts.items()]
        network = f'[network]\nfetch_private = ["127.0.0.0/8"]\nca_file = "{self.ca_file}"'
        return "\n".join([network, "[network.hosts]", *lines])


@pytest.fixture(scope="module", params=["run", "mitmdump"])
def _quick_proxy(request, web, ports, tmp_path_factory):
    proxy = Proxy(tmp_path_factory.mktemp("quick"), Broken(web, ports), request.param)
    yield proxy.patch(QUICK).start()
    proxy.stop()


@pytest.fixture
def quick(_quick_proxy):
    before = len(_quick_proxy.log)
    yield _quick_proxy
    assert "Traceback" not in (said := _quick_proxy.log[before:]), said


def allow_all(proxy, decrypt, top=""):
    rules = f'allow_sites = ["*"]\ndecrypt = "{decrypt}"\ndecrypt_exempt = []'
    proxy.policy(f"hold = 0\n{top}\n[default]\n{rules}")


@pytest.mark.parametrize(
    ("scheme", "decrypt"), [("http", "never"), ("https", "block-pages"), ("https", "all")]
)
def test_our_page_says_why(quick, scheme, decrypt):
    allow_all(quick, decrypt)
    for host, words in {
        "down.test": NO_ANSWER,
        "dropping.test": NO_ANSWER,
        f"several.test:{free_port()}": NO_ANSWER,
        "absent.test": NOT_FOUND,
        "no-dns.test": NOT_FOUND,
    }.items():
        got = quick.curl(f"{scheme}://{host}/")
        assert (got.status, got.exit_code, words in got.body) == (502, 0, True), host
        assert "Errno" not in got.body


@pytest.mark.parametrize(("decrypt", "top"), [("never", ""), ("all", 'mode = "monitor"')])
def test_tls_is_not_opened_for_it_where_the_policy_forbids(quick, decrypt, top):
    allow_all(quick, decrypt, top)
    for host, status in {"down.test": 0, "dropping.test": 0, "absent.test": 502}.items():
        got = quick.curl(f"https://{host}/")
        assert (got.status, got.opened) == (status, False)


def test_an_upload_and_a_head_request_get_it_and_the_connection_serves_on(quick, web):
    allow_all(quick, "never")
    site, sock = web.site(RECIPES, "a.good.test"), quick.socket()
    sock.sendall(b"HEAD http://down.test/ HTTP/1.1\r\nHost: down.test\r\n\r\n")
    assert read_until(sock, b"\r\n\r\n").endswith(b"\r\n\r\n")
    for host, ending in (("down.test", b"</html>"), (site, b"2000000")):
        head = (
            f"PUT http://{host}/upload HTTP/1.1\r\nHost: {host}\r\nContent-Length: 2000000\r\n\r\n"
        )
        sock.sendall(head.encode() + bytes(2_000_000))
        read_until(sock, ending)


@pytest.mark.parametrize("decrypt", ["block-pages", "all"])
def test_an_origin_that_accepts_and_then_says_nothing_or_hangs_up(quick, decrypt):
    allow_all(quick, decrypt)
    for host in ("mute.test", "closing.test"):
        assert NO_ANSWER in quick.curl(f"https://{host}/").body


def test_a_bad_certificate(quick, web):
    expired = datetime.datetime(2020, 1, 1)
    leaves = {
        "other-name.good.test": web.authority.issue_cert("another.test"),
        "expired.good.test": web.authority.issue_cert("expired.good.test", not_after=expired),
        "unknown-ca.good.test": trustme.CA().issue_cert("unknown-ca.good.test"),
    }
    allow_all(quick, "all")
    for host, leaf in leaves.items():
        web._contexts[host] = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        leaf.configure_cert(web._contexts[host])
        for version in ("--http1.1", "--http2"):
            assert NOT_SAFE in quick.curl(f"https://{host}/secret", version).body
        assert "/secret" not in [hit.target for hit in web.visits(host)]
    allow_all(quick, "block-pages")
    assert "Origin CA" in quick.curl("https://expired.good.test/", "--insecure").issuer


def test_chromium_shows_the_pages_and_then_the_site_once_it_is_back(chromium, quick, web):
    allow_all(quick, "block-pages")
    route = {"server": f"http://127.0.0.1:{quick.port}"}
    with chromium.new_context(proxy=route, ignore_https_errors=True) as context:
        page = context.new_page()
        for url, words in {
            "http://absent.test/": NOT_FOUND,
            "https://absent.test/": NOT_FOUND,
            "https://dropping.test/": NO_ANSWER,
            "https://down.test/a": NO_ANSWER,
        }.items():
            assert page.goto(url).status == 502
            assert words in page.inner_text("h1")
        down = quick.web.hosts["down.test"]
        quick.web.hosts["down.test"] = web.https
        allow_all(quick, "block-pages")
        quick.web.hosts["down.test"] = down
        assert eventually(lambda: page.reload().status == 200)
        assert page.inner_text("body") == "from down.test"


def test_half_sent_heads_are_closed_and_idle_connections_are_not(quick, web):
    allow_all(quick, "all")
    site = web.site(RECIPES, "b.good.test")
    whole = f"GET http://{site}/a HTTP/1.1\r\nHost: {site}\r\n\r\n".encode()

    def used(sock):
        sock.sendall(whole)
        read_until(sock, b"from " + site.encode())
        return sock

    idle = [used(quick.socket()), quick.tls(site, alpn=["http/1.1"]), quick.tls(site)]
    stalled = []
    for sock, half in [
        *((quick.socket(), whole[:-2]) for _ in range(100)),
        (used(quick.socket()), whole[:-2]),
        (quick.tunnel(f"{site}:80"), b"GE"),
        (quick.tunnel(f"{site}:80"), whole[:-2]),
        (quick.tunnel(f"{site}:443"), client_hello(site)),
        (quick.tls(site), b"GET /"),
        (quick.tls(site, alpn=["http/1.1"]), whole[:-2]),
        (quick.tls(site, alpn=["h2"]), b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x40\1\0\0\0\0\1\x82"),
    ]:
        sock.sendall(half)
        stalled.append(sock)
    dripping = quick.socket()
    with pytest.raises(ConnectionError):
        for byte in b"GET /" + b"a" * 300:
            dripping.sendall(bytes([byte]))
            time.sleep(0.1)
    assert [number for number, sock in enumerate(stalled) if not gets_closed(sock)] == []
    for sock in idle:
        used(sock)
