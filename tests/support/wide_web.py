"""A loopback web of any number of sites. The first word of a name says how the site behaves."""

import asyncio
import ssl
import threading
import time
import zlib
from dataclasses import dataclass

import trustme

from support.pages import page

TOPICS = {
    "bees": "hive honey queen swarm nectar pollen drone comb wax smoker apiary brood",
    "kites": "wind string sail tail spar reel bridle launch gust stunt delta parafoil",
}
ROBOTS = {
    "private": "User-agent: *\nDisallow: /",
    "picky": "User-agent: sitesieve\nDisallow: /\n\nUser-agent: *\nAllow: /",
    "frontonly": "\ufeffUser-agent: *\nDisallow: /\nAllow: /$",
    "inner": "User-agent: *\nDisallow: /home",
    "leisurely": "User-agent: *\nCrawl-delay: 0.5",
    "glacial": "User-agent: *\nCrawl-delay: 86400",
}


@dataclass(frozen=True)
class Request:
    host: str
    path: str
    at: float


def front_page(host):
    """A page of the site's own, about the topic in its name."""
    words = TOPICS["kites" if "kites" in host else "bees"].split()
    order = sorted(range(60), key=lambda n: zlib.crc32(f"{host}{n}".encode()))
    text = " ".join(f"Our members write about the {words[n % len(words)]}." for n in order)
    return page(f"The {words[0]} club, branch {zlib.crc32(host.encode())}", text)


def reply(status, body=b"", headers=""):
    head = f"HTTP/1.1 {status} -\r\nContent-Length: {len(body)}\r\nConnection: close\r\n{headers}"
    return f"{head}\r\n".encode() + body


def answer(kind, host, path):
    if kind == "garbled":
        return b"\x00\xff not HTTP\r\n\r\n"
    if kind == "mute" or (kind == "wwwonly" and not host.startswith("www.")):
        return b""
    if path == "/robots.txt":
        if kind in ROBOTS:
            return reply(200, ROBOTS[kind].encode(), "Content-Type: text/plain\r\n")
        return reply(503 if kind == "shaky" else 404)
    moves = {
        "moved": "/home",
        "inner": "/home",
        "sold": "http://ok-market.test/",
        "leads": "http://private-target.test/",
        "mailto": "mailto:nobody@example.test",
    }
    if kind == "loop" or (kind in moves and path == "/"):
        return reply(302, headers=f"Location: {moves.get(kind, path + 'x')}\r\n")
    special = {
        "gone": reply(404, front_page(host)),
        "rated": reply(403, front_page(host), "Rating: RTA-5042-1996-1400-1577-RTA\r\n"),
        "walled": reply(200, page("Just a moment...", "Checking your browser before accessing")),
        "failing": reply(500, front_page(host)),
        "empty": reply(200, b"<html><body><div id=app></div><script src=a.js></script>"),
        "cut": reply(200, front_page(host))[:-300],
    }
    return special.get(kind) or reply(200, front_page(host), "Content-Type: text/html\r\n")


class WideWeb:
    """Sites under secure.test speak only HTTPS, and all others only HTTP."""

    def __init__(self, folder):
        self.requests = []
        self.mended = False
        self.ca_file = folder / "wide-web-ca.pem"
        authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.cert_pem.write_to_path(self.ca_file)
        authority.issue_cert("*.secure.test").configure_cert(tls)
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(tls, ready)])
        self._thread.start()
        assert ready.wait(10)

    def policy(self):
        """Every name is mapped, so that none is ever looked up."""
        plain, secure, rude = (f"127.0.0.1:{port}" for port in self._ports)
        return f"""[default]
[network]
fetch_private = ["127.0.0.0/8"]
ca_file = '{self.ca_file}'
[network.hosts]
"*.secure.test:443" = "{secure}"
"*.secure.test" = "{rude}"
"*:80" = "{plain}"
"*" = "{rude}"
"""

    def close(self):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def _serve(self, tls, ready):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        ways = [(self._handle, None), (self._handle, tls), (lambda _, out: out.close(), None)]
        servers = [
            await asyncio.start_server(handler, "127.0.0.1", ssl=context, backlog=1024)
            for handler, context in ways
        ]
        self._ports = [server.sockets[0].getsockname()[1] for server in servers]
        ready.set()
        await self._closing.wait()
        for server in servers:
            server.close()

    async def _handle(self, reader, writer):
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            host, path = head.partition("Host: ")[2].split()[0], head.split()[1]
            self.requests.append(Request(host, path, time.monotonic()))
            kind = "ok" if self.mended else host.removeprefix("www.").partition("-")[0]
            if kind == "hung":
                await reader.read()
            await asyncio.sleep(0.4 if kind == "slow" else 0)
            writer.write(answer(kind, host, path))
            await writer.drain()
        except (OSError, asyncio.IncompleteReadError):
            pass
        finally:
            writer.close()
