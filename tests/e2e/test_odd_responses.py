"""Whatever Chromium shows without the filter, it shows through it."""

import asyncio
import gzip
import os
import ssl

import h2.config
import h2.connection
import h2.events
import pytest

from support.programs import need
from support.proxy import read_until

BODY = b"<html><title>Odd</title><p>The page</p></html>"
TYPE, LENGTH = b"Content-Type: text/html\r\n", b"Content-Length: %d\r\n" % len(BODY)
CHUNKED, CHUNKS = b"Transfer-Encoding: chunked\r\n", b"%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)


def reply(fields=LENGTH, body=BODY, status=b"HTTP/1.1 200 OK"):
    return status + b"\r\n" + TYPE + fields + b"\r\n" + body


HTTP1 = {
    "space-in-name": reply(b"X Frame: a\r\n" + LENGTH),
    "space-after-name": reply(LENGTH.replace(b":", b" :"), BODY + b"more"),
    "odd-names": reply(b": a\r\nX(\xe4): b\r\n" + LENGTH),
    "no-colon": reply(b"Warning in line 3\r\nHTTP/1.1 200 OK\r\n" + LENGTH),
    "folded": reply(b"X-A: b\r\n\tc\r\n" + LENGTH),
    "folded-first": reply(status=b"HTTP/1.1 200 OK\r\n X-A: b"),
    "control-bytes": reply(b"X-A: b\x01\x7f\xff\r\nX-B: c\rX-C: d\r\n" + LENGTH),
    "line-feeds": reply().replace(b"\r\n", b"\n"),
    "large-head": reply(b"X-A: " + b"b" * 150_000 + b"\r\n" + LENGTH),
    "equal-lengths": reply(LENGTH * 2),
    "listed-lengths": reply(b"Content-Length: %d, %d\r\n" % (len(BODY), len(BODY))),
    "zeros-in-length": reply(LENGTH.replace(b" ", b" 00")),
    "no-number": reply(b"Content-Length: many\r\n"),
    "signed-length": reply(b"Content-Length: +5\r\n"),
    "empty-length": reply(b"Content-Length:\r\n"),
    "past-the-length": reply(body=BODY + b"<p>More"),
    "length-and-chunks": reply(b"Content-Length: 5\r\n" + CHUNKED, CHUNKS),
    "lengths-and-chunks": reply(b"Content-Length: 5\r\n" + LENGTH + CHUNKED, CHUNKS),
    "chunked-twice": reply(CHUNKED * 2, CHUNKS),
    "other-coding": reply(b"Transfer-Encoding: binary\r\n" + LENGTH),
    "coding-and-chunks": reply(b"Transfer-Encoding: identity, Chunked\r\n", CHUNKS),
    "chunked-in-1.0": reply(CHUNKED, status=b"HTTP/1.0 200 OK"),
    "chunk-line-feeds": reply(CHUNKED, CHUNKS.replace(b"\r\n", b"\n")),
    "chunk-extension": reply(CHUNKED, CHUNKS.replace(b"\r\n", b" ;a=b \r\n", 1)),
    "faulty-trailer": reply(CHUNKED, CHUNKS[:-2] + b"no colon\r\n\r\n"),
    "after-gzip": reply(b"Content-Encoding: gzip\r\n", gzip.compress(BODY) + b"more"),
    "no-reason": reply(status=b"HTTP/1.1 200"),
    "no-code": reply(status=b"HTTP/1.1 OK"),
    "joined-reason": reply(status=b"HTTP/1.1 404Gone"),
    "high-code": reply(status=b"HTTP/1.1 999 No"),
    "no-version": reply(status=b"HTTP 200 OK"),
    "odd-version": reply(status=b"http/2  200 OK"),
    "letters-in-version": reply(status=b"HTTP/1.x 200 OK"),
    "before-the-status": reply(status=b"\xef\xbb\xbfHTTP/1.1 200 OK"),
    "blank-lines-first": reply(status=b"\r\n\r\nHTTP/1.1 200 OK"),
    "unasked-continue": b"HTTP/1.1 100 Continue\r\n\r\n" + reply(),
    "no-head": BODY,
}
PLAIN_ONLY = {"cut-head": b"HTTP/1.0 302 Found\r\nLocation: /no-reason\r\n"}
HTTP2 = {
    "space-at-the-end": [("x-a", "b ")],
    "space-at-the-start": [("x-a", "\tb")],
    "connection": [("connection", "keep-alive"), ("keep-alive", "5"), ("upgrade", "h2")],
    "te": [("te", "gzip")],
    "equal-lengths": [("content-length", str(len(BODY)))] * 2,
    "no-number": [("content-length", "many")],
    "short-length": [("content-length", "5")],
    "long-length": [("content-length", "500")],
    "two-lengths": [("content-length", "5"), ("content-length", str(len(BODY)))],
    "large-head": [("x-a", "b" * 100_000)],
}
CUT_SHORT = {
    "short-of-the-length": reply(b"Content-Length: 500\r\n"),
    "no-last-chunk": reply(CHUNKED, CHUNKS[:-5]),
}
REFUSED = {"two-lengths": reply(LENGTH + b"Content-Length: 5\r\n")}


async def serve(reader, writer):
    tls = writer.get_extra_info("ssl_object")
    try:
        if tls and tls.selected_alpn_protocol() == "h2":
            await serve_http2(reader, writer)
        else:
            case = (await reader.readuntil(b"\r\n\r\n")).split()[1][1:].decode()
            writer.write((HTTP1 | PLAIN_ONLY | CUT_SHORT | REFUSED).get(case, reply()))
    except (OSError, EOFError):
        pass
    writer.close()


async def serve_http2(reader, writer):
    anything = {"validate_outbound_headers": False, "normalize_outbound_headers": False}
    origin = h2.connection.H2Connection(h2.config.H2Configuration(False, **anything))
    origin.initiate_connection()
    while data := await reader.read(65_536):
        for event in origin.receive_data(data):
            if isinstance(event, h2.events.RequestReceived):
                fields = HTTP2.get(dict(event.headers)[b":path"][1:].decode(), [])
                head = [(":status", "200"), ("content-type", "text/html"), *fields]
                origin.send_headers(event.stream_id, head)
                origin.send_data(event.stream_id, BODY, end_stream=True)
        writer.write(origin.data_to_send())


@pytest.fixture(scope="module")
def origins(web):
    """The port of each site."""

    async def start(name, alpn):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        web.authority.issue_cert(name).configure_cert(tls)
        tls.set_alpn_protocols([alpn] if alpn else [])
        return await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls if alpn else None)

    sites = {"plain.test": None, "one.test": "http/1.1", "two.test": "h2"}
    servers = {name: web.run(start(name, alpn)) for name, alpn in sites.items()}
    yield {name: server.sockets[0].getsockname()[1] for name, server in servers.items()}
    for server in servers.values():
        web.loop.call_soon_threadsafe(server.close)


@pytest.fixture(scope="module")
def browser(chromium, origins):
    """A Chromium that can also reach the sites directly, under the same URLs."""
    rules = [f"MAP {name} 127.0.0.1:{port}" for name, port in origins.items()]
    rules += ["MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1"]
    program = need(os.environ.get("SITESIEVE_CHROMIUM", "chromium"))
    args = ["--disable-quic", f"--host-resolver-rules={', '.join(rules)}"]
    with chromium.browser_type.launch(executable_path=program, args=args) as launched:
        yield launched


@pytest.fixture
def decrypting(proxy, origins):
    hosts = "\n".join(f'"{name}" = "127.0.0.1:{port}"' for name, port in origins.items())
    proxy.policy('[default]\nallow_sites = ["*"]\ndecrypt = "all"\n', hosts=hosts)
    return proxy


# Fetching takes the same path through Chromium's network code as opening a page, and is quicker.
FETCH_EACH = """async cases => {
    const got = {};
    for (const name of cases) {
        try {
            const answer = await fetch("/" + name, {signal: AbortSignal.timeout(20000)});
            got[name] = [answer.status, answer.headers.get("content-type"), await answer.text()];
        } catch (error) { got[name] = null; }
    }
    return got;
}"""


@pytest.mark.parametrize(
    ("site", "cases"),
    [
        ("http://plain.test", [*HTTP1, *PLAIN_ONLY]),
        ("https://one.test", [*HTTP1]),
        ("https://two.test", [*HTTP2]),
    ],
    ids=["plain", "decrypted HTTP/1", "decrypted HTTP/2"],
)
def test_chromium_gets_the_same_with_and_without_the_filter(browser, decrypting, site, cases):
    def results(**route):
        with browser.new_context(ignore_https_errors=True, **route) as context:
            page = context.new_page()
            page.goto(f"{site}/{cases[0]}")
            assert page.inner_text("p") == "The page"
            return page.evaluate(FETCH_EACH, cases)

    direct = results()
    assert [name for name in cases if not direct[name]] == []
    assert results(proxy={"server": f"http://127.0.0.1:{decrypting.port}"}) == direct
    assert decrypting.curl(f"{site}/{cases[0]}").body == BODY.decode()


@pytest.mark.parametrize("site", ["http://plain.test", "https://one.test"])
def test_a_body_that_is_cut_short_is_shown_but_does_not_pass_for_whole(browser, decrypting, site):
    route = {"server": f"http://127.0.0.1:{decrypting.port}"}
    with browser.new_context(ignore_https_errors=True, proxy=route) as context:
        for case in CUT_SHORT:
            page = context.new_page()
            page.goto(f"{site}/{case}", wait_until="commit")
            assert page.inner_text("p") == "The page"
        assert page.evaluate(FETCH_EACH, [*CUT_SHORT]) == dict.fromkeys(CUT_SHORT)


@pytest.mark.parametrize(
    ("case", "clean"),
    [
        ("space-in-name", reply()),
        ("space-after-name", reply()),
        ("equal-lengths", reply()),
        ("length-and-chunks", reply(CHUNKED, CHUNKS)),
    ],
)
def test_the_client_gets_a_clean_head(decrypting, case, clean):
    with decrypting.socket() as sock:
        sock.sendall(f"GET http://plain.test/{case} HTTP/1.1\r\nHost: plain.test\r\n\r\n".encode())
        assert read_until(sock, clean[-12:]) == clean


def test_lengths_that_differ_are_refused_as_chromium_refuses_them(decrypting):
    assert decrypting.status("http://plain.test/two-lengths") == 502


@pytest.mark.parametrize(
    "fields", [b"X Frame: a\r\n", b"X-A : b\r\n", b"no colon\r\n", LENGTH * 2, LENGTH + CHUNKED]
)
def test_requests_stay_strict(decrypting, fields):
    with decrypting.socket() as sock:
        sock.sendall(b"POST http://plain.test/ HTTP/1.1\r\nHost: plain.test\r\n" + fields + b"\r\n")
        assert read_until(sock, b"\r\n").startswith(b"HTTP/1.1 400")
