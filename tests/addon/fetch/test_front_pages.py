import asyncio
import gzip
import ssl
import zlib
from pathlib import Path

import brotli
import pytest
import uvloop

from sitesieve.fetch.addresses import AddressScope, scope_of
from sitesieve.fetch.dns import Dns
from sitesieve.fetch.routes import Routes
from sitesieve.policy.load import parse_policy
from sitesieve.proxy.dialer import Dialer
from sitesieve.tls.roots import Roots
from sitesieve.verdict import DAY, HOUR
from sitesieve.verdicts.site_classifier import SiteClassifier
from sitesieve_model.model import Model
from support.pages import CASINO, RECIPES
from support.programs import free_port
from support.web import html


@pytest.fixture(scope="module")
def model():
    return Model.load()


def inspect(model, web, name, routes=Routes, **network):
    policy = parse_policy("[default]\n" + web.network(**network), Path("policy.toml"))
    inspector = SiteClassifier(model, routes(policy.network, Dns()), Roots.load(web.ca_file), None)
    return uvloop.run(inspector.front_page(name))


def pages(**by_path):
    async def handler(request):
        return html(by_path[request.path.strip("/") or "front"])

    return handler


@pytest.mark.parametrize(
    ("address", "scope"),
    [
        ("127.8.8.8", AddressScope.LOOPBACK),
        ("0.0.0.0", AddressScope.LOOPBACK),
        ("::", AddressScope.LOOPBACK),
        ("::ffff:127.0.0.1", AddressScope.LOOPBACK),
        ("169.254.1.1", AddressScope.LINK_LOCAL),
        ("fe80::1", AddressScope.LINK_LOCAL),
        ("64:ff9b::a00:1", AddressScope.PRIVATE),
        ("100.64.0.1", AddressScope.PRIVATE),
        ("224.0.0.1", AddressScope.PRIVATE),
        ("fd12::1", AddressScope.PRIVATE),
        ("9.9.9.9", AddressScope.PUBLIC),
    ],
)
def test_scopes(address, scope):
    assert scope_of(address) is scope


@pytest.mark.parametrize(
    "front",
    [
        b'<meta http-equiv="refresh" content="0; url=/main">',
        b'<title>Welcome</title><frameset><frame src="menu"><frame src="/main"></frameset>',
        b'<script>location.replace("/main")</script>',
        b'<body><iframe src="/main"></iframe>',
    ],
)
def test_refresh_and_frames_lead_to_the_real_page(model, web, front):
    site = web.site(pages(front=front, menu=b"Home", main=CASINO))
    verdict, _ = inspect(model, web, site)
    assert verdict.category == "gambling"
    assert verdict.expires_at - verdict.judged_at == 30 * DAY


def test_a_page_that_refreshes_for_ever_is_followed_a_few_steps(model, web):
    async def onward(request):
        return html(f'<meta http-equiv=refresh content="0;url={request.path}x">'.encode())

    assert inspect(model, web, site := web.site(onward))[0].state == "no_content"
    assert len(web.fetches(site)) == 3


def test_plain_http_and_www_are_tried(model, web):
    site = web.site(None)
    web.site(RECIPES, f"www.{site}")
    closed = f'"www.{site}:443" = "127.0.0.1:{free_port()}"'
    assert inspect(model, web, site, hosts=closed)[0].category == "food"


def test_an_empty_www_does_not_settle_a_site_whose_own_page_failed(model, web):
    site = web.site(CASINO)
    verdict, _ = inspect(model, web, site, hosts=f'"{site}" = "127.0.0.1:{free_port()}"')
    assert verdict.state == "no_content"
    assert verdict.expires_at - verdict.judged_at < HOUR


def test_a_page_under_the_wrong_certificate_is_not_believed(model, web):
    async def by_scheme(request):
        return html(CASINO if request.secure else RECIPES)

    site = web.site(by_scheme)
    web._contexts[site] = web.tls_for("another.test")
    assert inspect(model, web, site)[0].category == "food"


def test_a_page_that_is_only_to_be_had_under_a_bad_certificate_is_read(model, web):
    async def https_only(request):
        away = html(b"", status=301, headers={"Location": f"https://{site}/"})
        return html(CASINO) if request.secure else away

    site = web.site(https_only)
    web._contexts[site] = web.tls_for("another.test")
    assert inspect(model, web, site)[0].category == "gambling"


@pytest.mark.parametrize(("status", "header"), [(302, "Location"), (200, "Refresh")])
def test_a_cookie_that_is_set_on_the_way_is_sent_back_as_it_came(model, web, status, header):
    async def gate(request):
        if request.headers.get("Cookie") == "s=YWJj/ZA==":
            return html(CASINO)
        onward = {header: "/in" if status == 302 else "0; url=/in", "Set-Cookie": "s=YWJj/ZA=="}
        return html(b"", status=status, headers=onward)

    assert inspect(model, web, web.site(gate))[0].category == "gambling"


def sized(body, fields=b"", status=b"HTTP/1.1 200 OK"):
    return b"%s\r\n%sContent-Length: %d\r\n\r\n%s" % (status, fields, len(body), body)


def chunked(body, fields=b"", end=b"0\r\n\r\n"):
    parts = (body[at : at + 4000] for at in range(0, len(body), 4000))
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n%s\r\n" % fields
    return head + b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts) + end


def verbatim(replies):
    """A site that sends these bytes for these targets, and hangs up."""

    async def handler(request):
        request.transport.write(replies.get(request.raw_path, sized(b"", status=b"HTTP/1.1 404")))
        request.transport.close()
        return html(b"")

    return handler


GZIP, PACKED = b"Content-Encoding: gzip\r\n", gzip.compress(CASINO)
LATE = b"<script>%s</script>%s" % (b"x" * 700_000, CASINO)
WHOLE = {
    "bytes past the length": sized(CASINO) + b"<!-- cached -->",
    "bytes past the last chunk": chunked(CASINO) + b"<!-- cached -->",
    "two lengths": sized(CASINO, b"Content-Length: %d\r\n" % len(CASINO)),
    "a length and chunks": chunked(CASINO, b"Content-Length: 5\r\n"),
    "a length that is no number": b"HTTP/1.0 200 OK\nContent-Length: -1\n\n" + CASINO,
    "stray lines in the head": sized(CASINO, b"X Frame: a\r\nwarning\r\nHTTP/1.1 200 OK\r\n"),
    "an odd status line": sized(CASINO, status=b"\r\n\r\nhttp/2 200"),
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + sized(CASINO),
    "a type that is none": sized(CASINO, b"Content-Type: charset=utf-8\r\n"),
    "bytes after gzip": sized(PACKED + b"<!-- 0.2 s -->", GZIP),
    "a wrong checksum": sized(PACKED[:-8] + bytes(8), GZIP),
    "a file name in gzip": sized(PACKED[:3] + b"\x08" + PACKED[4:10] + b"a\0" + PACKED[10:], GZIP),
    "gzip twice": sized(gzip.compress(PACKED), GZIP * 2),
    "brotli": sized(brotli.compress(CASINO), b"Content-Encoding: br\r\n"),
    "deflate": sized(zlib.compress(CASINO), b"Content-Encoding: deflate\r\n"),
    "bare deflate": sized(zlib.compress(CASINO)[2:-4], b"Content-Encoding: deflate\r\n"),
    "an unknown coding": sized(CASINO, b"Content-Encoding: UTF-8\r\n"),
    "an unknown transfer coding": sized(CASINO, b"Transfer-Encoding: none\r\n"),
    "a very long field": sized(CASINO, b"Link: %s\r\n" % (b"a" * 150_000)),
    "a folded field": sized(CASINO, b"Content-Type:\r\n text/html\r\n"),
    "a null in a field": sized(CASINO, b"Server: a\0b\r\n"),
    "a stray line, and large": sized(LATE, b"warning\r\n"),
    "a stray line, and chunks": chunked(CASINO, b"warning\r\n"),
    "large, in chunks": chunked(LATE),
    "large, to the end": b"HTTP/1.0 200 OK\r\n\r\n" + LATE,
}
CUT = {
    "short of the length": sized(CASINO + b" " * 99)[:-99],
    "large, and short of the length": sized(LATE + b" " * 99)[:-99],
    "a stray line, and short": sized(CASINO + b" " * 99, b"warning\r\n")[:-99],
    "no last chunk": chunked(CASINO, end=b""),
    "large, and no last chunk": chunked(LATE, end=b""),
    "too many chunks": chunked(CASINO, end=b"1\r\n \r\n" * 30_000 + b"0\r\n\r\n"),
    "a bad chunk": chunked(CASINO, end=b"Fatal error\r\n"),
}


@pytest.mark.parametrize("secure", [True, False])
@pytest.mark.parametrize("case", WHOLE | CUT)
def test_faulty_http_is_read_as_far_as_it_goes(model, web, case, secure):
    site = web.site(verbatim({"/": (WHOLE | CUT)[case]}))
    closed = f'"{site}:{80 if secure else 443}" = "127.0.0.1:{free_port()}"'
    verdict, _ = inspect(model, web, site, hosts=closed)
    assert (verdict.category, verdict.failures) == ("gambling", case in CUT)


@pytest.mark.parametrize("filler", [b"\n", b"a", b"HTTP/1.1 103 Early Hints\r\n\r\n"])
def test_a_head_is_not_waited_for_without_end(model, web, filler):
    site = web.site(
        verbatim({"/": filler * (300_000 // len(filler)) + sized(CASINO)}), "a.long.test"
    )
    verdict, why = inspect(model, web, site)
    assert (verdict.state, why.reason) == ("unreachable", f"{site} gave no valid answer")


@pytest.mark.parametrize(
    ("field", "target"),
    [
        (b"Location: /caf\xe9", "/caf%E9"),
        ("Location: /café au lait?a b".encode(), "/caf%C3%A9%20au%20lait?a%20b"),
        (b"Location: /?signed=%2F%3a&list[]=1#part", "/?signed=%2F%3a&list[]=1"),
        (b"Location: \\en\\home", "/en/home"),
        (b"Refresh: 0;/in", "/in"),
    ],
)
def test_a_link_is_spelt_as_a_browser_spells_it(model, web, field, target):
    away = sized(b"", field + b"\r\n", b"HTTP/1.1 302") + b"Moved"
    site = web.site(verbatim({"/": away, target: sized(CASINO)}))
    assert inspect(model, web, site)[0].category == "gambling"


def test_a_url_that_hangs_leaves_time_for_the_next(model, web, monkeypatch):
    async def hangs_on_https(request):
        await asyncio.sleep(60 if request.secure else 0)
        return html(CASINO)

    monkeypatch.setattr("sitesieve.verdicts.site_classifier.FETCH_SECONDS", 2.4)
    assert inspect(model, web, web.site(hangs_on_https))[0].category == "gambling"


def test_a_server_with_only_old_ciphers_is_read(model, web):
    old = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    old.set_ciphers("ECDHE-ECDSA-AES128-SHA")
    web.authority.issue_cert(site := web.site(CASINO)).configure_cert(old)
    _, port = web.run(web._listen("127.0.0.1", 0, 0, old))
    only = f'"{site}:443" = "127.0.0.1:{port}"\n"{site}:80" = "127.0.0.1:{free_port()}"'
    assert inspect(model, web, site, hosts=only)[0].category == "gambling"


@pytest.mark.parametrize(
    "front", [b'<frameset><frame src="http://{}/">', b'<meta http-equiv=refresh content="0;//{}">']
)
def test_a_page_that_leads_to_one_that_is_down_is_tried_again_soon(model, web, front):
    site = web.site(front.replace(b"{}", b"down.test"))
    verdict, _ = inspect(model, web, site, hosts=f'"down.test" = "127.0.0.1:{free_port()}"')
    assert verdict.expires_at - verdict.judged_at < HOUR


def test_a_dead_address_is_passed_over(web):
    dead, alive = ("127.0.0.1", free_port()), ("127.0.0.77", web.http)
    assert asyncio.run(Dialer().choose([dead, alive])) == alive


def test_an_address_that_turns_private_after_the_check_is_not_dialled(model, web):
    class Rebinding(Routes):
        """The engine has seen an address that may be fetched. The fetch is given another."""

        def known(self, host, port):
            return [("127.0.0.1", web.https if port == 443 else web.http)]

        async def resolve(self, host, port):
            return [("127.0.0.77", web.https if port == 443 else web.http)]

    site = web.site(CASINO)
    verdict, _ = inspect(model, web, site, Rebinding, fetch_private="127.0.0.1/32")
    assert (verdict.state, web.fetches(site)) == ("unreachable", [])


def test_only_the_checked_addresses_of_a_name_are_dialled(model, web):
    class Changing(Routes):
        answers = iter([["127.0.0.77", "127.0.0.2", "127.0.0.1"]])

        async def resolve(self, host, port):
            return [(address, web.https) for address in next(self.answers, ["127.0.0.77"])]

    site = web.site(CASINO)
    inspect(model, web, site, Changing, fetch_private="127.0.0.0/30")
    assert [hit.address for hit in web.fetches(site)] == ["127.0.0.1"]


def test_the_resolver_asks_once_for_many():
    async def ask():
        dns = Dns()
        assert dns.known("localhost") is None
        answers = await asyncio.gather(*(dns.resolve("localhost") for _ in range(20)))
        return answers, dns.known("localhost")

    answers, known = asyncio.run(ask())
    assert "127.0.0.1" in known
    assert all(answer is known for answer in answers)
