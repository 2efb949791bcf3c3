"""Bytes flow at once and whole, and the proxy's memory does not follow them."""

import asyncio
import hashlib
import os
import socket
import ssl
import subprocess
import time

import aiohttp
import pytest

from support import http2
from support.pages import CASINO, RECIPES
from support.proxy import BLOCK_GAMBLING, client_hello, gets_closed, read_until
from support.web import html

# SITESIEVE_FULL_SIZE=1 runs the slow ways of carrying at the size of the quick one.
FULL = bool(os.environ.get("SITESIEVE_FULL_SIZE"))
FLAT_MB = 40


def peak_growth(proxy, command):
    """Run a client to its end. Gives its output, and how far the proxy's memory rose meanwhile."""
    before = peak = proxy.megabytes()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        while client.poll() is None:
            peak = max(peak, proxy.megabytes())
            time.sleep(0.1)
        return client.stdout.read(), peak - before


@pytest.mark.parametrize(
    ("scheme", "decrypt"), [("https", "never"), ("http", "never"), ("https", "all")]
)
def test_a_large_download(proxy, web, scheme, decrypt):
    proxy.policy(f'[default]\ndecrypt = "{decrypt}"')
    relayed = (scheme, decrypt, proxy.kind) == ("https", "never", "run")
    megabytes = 1024 if FULL or relayed else 120
    url = f"{scheme}://{web.site(RECIPES)}/download?mb={megabytes}"
    size, growth = peak_growth(
        proxy, proxy.curl_command(url, "-o", os.devnull, "-w", "%{size_download}")
    )
    assert int(size) == megabytes << 20
    assert growth < FLAT_MB


@pytest.mark.parametrize("secure", [True, False])
def test_a_reader_that_stalls_holds_the_origin_back(proxy, web, secure):
    proxy.policy()
    site, before = web.site(RECIPES), proxy.megabytes()
    sock = proxy.tls(site) if secure else proxy.socket()
    target = "/download?mb=100" if secure else f"http://{site}/download?mb=100"
    sock.sendall(f"GET {target} HTTP/1.1\r\nHost: {site}\r\nConnection: close\r\n\r\n".encode())
    first = read_until(sock, b"\r\n\r\n").partition(b"\r\n\r\n")[2]
    time.sleep(1.5)
    assert proxy.megabytes() - before < FLAT_MB
    got = hashlib.file_digest(sock.makefile("rb"), lambda: hashlib.md5(first))
    assert got.digest() == hashlib.md5(bytes(range(256)) * 4096 * 100).digest()


@pytest.mark.parametrize("origin", ["http/1.1", "h2"])
def test_a_decrypted_http2_reader_that_stalls_holds_the_origin_back(proxy, web, origin):
    site = web.site(RECIPES)
    hosts = f'"{site}:443" = "127.0.0.1:{http2.origin_port(web, site)}"' if origin == "h2" else ""
    proxy.policy('[default]\ndecrypt = "all"', hosts=hosts)
    client, before = http2.Client(proxy.tls(site, alpn=["h2"]), site), proxy.megabytes()
    client.ask(f"/{80 << 20}" if origin == "h2" else "/download?mb=80")
    time.sleep(3)
    assert proxy.megabytes() - before < FLAT_MB / 2
    assert client.finish(1) == 80 << 20


@pytest.mark.parametrize(
    ("page", "answer"), [(RECIPES, str(150 << 20)), (CASINO, "blocked")], ids=["allowed", "refused"]
)
def test_a_large_upload(proxy, web, tmp_path, page, answer):
    proxy.policy()
    with (file := tmp_path / "upload").open("wb") as out:
        out.truncate(150 << 20)
    site = web.site(page)
    body, growth = peak_growth(proxy, proxy.curl_command(f"http://{site}/upload", "-T", file))
    assert answer in body
    assert growth < FLAT_MB
    assert len(web.visits(site)) == (page is RECIPES)


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("decrypt", "origin"), [("never", "h2"), ("all", "h2"), ("all", "http/1.1")]
)
def test_many_requests_on_one_http2_connection(proxy, web, decrypt, origin):
    site = web.site(RECIPES)
    hosts = f'"{site}:443" = "127.0.0.1:{http2.origin_port(web, site)}"' if origin == "h2" else ""
    proxy.policy(f'[default]\ndecrypt = "{decrypt}"', hosts=hosts)
    client = http2.Client(proxy.tls(site, alpn=["h2"]), site)
    size = 100 if origin == "h2" else len(f"from {site}")
    rounds = (2000 if FULL else 30) // (1 if origin == "h2" else 5)
    client.get("/100", 50)
    before = proxy.megabytes()
    for _ in range(rounds):
        assert client.get("/100", 50) == 50 * size
    print(f"grew by {proxy.megabytes() - before:.0f} MB")
    assert proxy.megabytes() - before < FLAT_MB


@pytest.mark.parametrize(
    ("scheme", "decrypt"), [("wss", "never"), ("wss", "all"), ("http", "never")]
)
def test_websockets(proxy, web, scheme, decrypt):
    proxy.policy(f'{BLOCK_GAMBLING}decrypt = "{decrypt}"')
    tls = ssl.create_default_context(cafile=proxy.trust)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT

    async def talk(site):
        async with aiohttp.ClientSession(proxy=f"http://127.0.0.1:{proxy.port}") as session:
            channel = await session.ws_connect(f"{scheme}://{site}/echo", ssl=tls)
            before = proxy.megabytes()
            for number in range(60):
                await channel.send_bytes(message := bytes([number]) * 500_000)
                assert await channel.receive_bytes() == message
            assert proxy.megabytes() - before < FLAT_MB
            await asyncio.to_thread(proxy.policy, f'[default]\nblock_sites = ["{site}"]')
            assert (await channel.receive(10)).type is not aiohttp.WSMsgType.BINARY

    async def refused(site):
        with pytest.raises(aiohttp.ClientResponseError, match="403"):
            await talk(site)

    web.run(refused(web.site(CASINO)))
    web.run(talk(web.site(RECIPES)))


def test_a_decrypted_http2_upload_goes_at_the_origins_pace(proxy, web, tmp_path):
    site = web.site(RECIPES)
    hosts = f'"{site}:443" = "127.0.0.1:{http2.origin_port(web, site)}"'
    proxy.policy('[default]\ndecrypt = "all"', hosts=hosts)
    with (file := tmp_path / "upload").open("wb") as out:
        out.truncate(20 << 20)
    report = ("-T", file, "-o", os.devnull, "-w", "%{http_code} %{size_upload}")
    whole, _ = peak_growth(proxy, proxy.curl_command(f"https://{site}/1", *report))
    assert whole == f"200 {20 << 20}"
    held, _ = peak_growth(proxy, proxy.curl_command(f"https://{site}/deaf", *report, "-m", "2"))
    assert int(held.split()[1]) < 5 << 20


def test_an_http2_client_may_send_all_that_the_first_settings_allow(proxy, web):
    site = web.site(RECIPES)
    hosts = f'"{site}:443" = "127.0.0.1:{http2.origin_port(web, site)}"'
    proxy.policy('[default]\ndecrypt = "all"', hosts=hosts)
    client = http2.Client(proxy.tls(site, alpn=["h2"]), site)
    client.sock.sendall(client.h2.data_to_send())
    for _ in ("the first settings", "the connection's window"):
        head = client.sock.recv(9)
        client.h2.receive_data(head + client.sock.recv(int.from_bytes(head[:3])))
    assert client.h2.remote_settings.initial_window_size > 65_535
    client.ask("/7", "PUT")
    for _ in range(min(client.h2.local_flow_control_window(1), 2 << 20) // len(http2.BLOCK)):
        client.h2.send_data(1, http2.BLOCK)
    client.h2.end_stream(1)
    client.sock.sendall(client.h2.data_to_send())
    assert client.finish(1) == 7


def test_many_plain_requests_reuse_one_connection_to_the_origin(proxy, web):
    proxy.policy()
    site, sock = web.site(RECIPES), proxy.socket()
    for _ in range(12):
        sock.sendall(f"GET http://{site}/a HTTP/1.1\r\nHost: {site}\r\n\r\n".encode())
        read_until(sock, b"from site")
    assert len({hit.peer for hit in web.visits(site)}) == 1


@pytest.fixture
def raw_origin(proxy):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        hosts = f'"raw.test" = "127.0.0.1:{server.getsockname()[1]}"'
        proxy.policy('[default]\nallow_sites = ["raw.test"]', hosts=hosts)
        yield server


@pytest.mark.parametrize(
    ("sent", "ending"),
    [
        (b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi", b"\r\n\r\nhi"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nSum: 1\r\n\r\n", b"hi\r\n0\r\n\r\n"),
        (b"HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked\r\n\r\n", b"204 No Content\r\n\r\n"),
        (b"HTTP/1.1 304 Not Modified\r\nTransfer-Encoding: chunked\r\n\r\n", b"304 Not Modified\r\n\r\n"),
    ],
    ids=["early hints", "trailers", "204", "304"],
)  # fmt: skip
def test_answers_that_mitmproxy_alone_would_spoil(proxy, raw_origin, sent, ending):
    (sock := proxy.socket()).sendall(b"GET http://raw.test/ HTTP/1.1\r\nHost: raw.test\r\n\r\n")
    with raw_origin.accept()[0] as origin:
        read_until(origin, b"\r\n\r\n")
        origin.sendall(sent)
        assert read_until(sock, ending).endswith(ending)


def test_an_answer_that_comes_before_the_upload_has_ended_is_whole(proxy, raw_origin):
    head = b"PUT http://raw.test/ HTTP/1.1\r\nHost: raw.test\r\nContent-Length: 8\r\n\r\n"
    refusal = b"HTTP/1.1 413 Too Large\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nno\r\n0\r\n\r\n"
    (sock := proxy.socket()).sendall(head + b"half")
    with raw_origin.accept()[0] as origin:
        for _ in range(2):  # the connection serves on, and the answer does not end twice
            read_until(origin, b"half")
            origin.sendall(refusal)
            assert read_until(sock, b"no\r\n0\r\n\r\n") == refusal
            sock.sendall(b"rest")
            read_until(origin, b"rest")
            sock.sendall(head + b"half")


def test_an_early_answer_ends_its_http2_stream(proxy, web):
    proxy.policy('[default]\ndecrypt = "all"')
    site = web.site(RECIPES)
    client = http2.Client(proxy.tls(site, alpn=["h2"]), site)
    client.ask("/", "PUT")
    assert client.finish(1) == len(RECIPES)
    assert client.get("/", 1) == len(RECIPES)


def test_neither_an_upload_that_waits_nor_a_head_with_no_end_piles_up(proxy, web):
    async def slow(request):
        await asyncio.sleep(3)
        return html(RECIPES)

    proxy.policy()
    site, before = web.site(slow), proxy.megabytes()
    for head in (
        f"POST http://{site}/upload HTTP/1.1\r\nContent-Length: {1 << 30}\r\n\r\n",
        "GET /",
    ):
        with proxy.socket() as sock:
            sock.settimeout(1)
            with pytest.raises(OSError, match=r"timed out|reset|pipe"):
                sock.sendall(head.encode() + b"a" * (100 << 20))
            assert proxy.megabytes() - before < FLAT_MB


def test_a_client_hello_in_pieces_reaches_the_origin_unchanged(proxy, raw_origin):
    hello, sock = client_hello("raw.test"), proxy.tunnel("raw.test:443")
    for piece in (hello[:1], hello[1:40], hello[40:] + b"and more"):
        sock.sendall(piece)
        time.sleep(0.05)
    assert read_until(raw_origin.accept()[0], b"and more") == hello + b"and more"


@pytest.mark.parametrize("_running_proxy", ["run"], indirect=True)  # mitmproxy closes both ways
def test_half_close(proxy, raw_origin):
    sock = proxy.tunnel("raw.test:443")
    sock.sendall(hello := client_hello("raw.test"))
    sock.shutdown(socket.SHUT_WR)
    with raw_origin.accept()[0] as origin:
        assert origin.makefile("rb").read() == hello
        origin.sendall(b"an answer after the end")
    assert sock.makefile("rb").read() == b"an answer after the end"


@pytest.mark.parametrize("kind", ["run", "mitmdump"])
def test_an_idle_tunnel_is_closed_and_a_busy_one_is_not(new_proxy, web, kind):
    proxy, site = new_proxy(kind, extra="idle_timeout = 2").start(), web.site(RECIPES)
    busy, idle = proxy.events(site), proxy.tls(site)
    assert gets_closed(idle)
    assert not gets_closed(busy, 1)


def full_server(address, port=0):
    """A listener whose queue is full, so that a connection to it hangs as one to a far host does."""
    server = socket.create_server((address, port), backlog=0)
    server.settimeout(20)
    return server, socket.create_connection(server.getsockname())


def test_the_relay_waits_for_a_slow_address_and_moves_on_from_dead_ones(new_proxy):
    slow, in_its_queue = full_server("127.0.0.13")
    port = slow.getsockname()[1]
    silent = full_server("127.0.0.12", port)
    proxy = new_proxy().patch(
        "from sitesieve.fetch import dns\n"
        "async def look_up(host): return ('127.0.0.11', '127.0.0.12', '127.0.0.13'), 60\n"
        "dns.look_up = look_up"
    )
    proxy.policy_file.write_text(
        f'[default]\nallow_sites = ["*"]\n[network]\nconnect_ports = [{port}]'
    )
    sock = proxy.start().tunnel(f"far.test:{port}")
    sock.sendall(hello := client_hello("far.test"))
    time.sleep(2.5)
    with slow, in_its_queue, silent[0], silent[1], slow.accept()[0], slow.accept()[0] as origin:
        assert read_until(origin, hello) == hello
        origin.sendall(b"an answer")
        assert read_until(sock, b"an answer")
        sock.sendall(b"and more")
        assert read_until(origin, b"and more") == b"and more"
