"""What an administrator and a monitoring system ask of a running sitesieve."""

import re
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from benchmarks.peers.programs import LOOPBACK, Failure

PASSWORD = "only for the benchmark"
_PAGES = ("/", "/queue", "/spot-check", "/models", "/audit", "/labels.csv", "/static/console.css")


def read_console(port: int, site: str) -> None:
    """Log in, open every page, and look up `site`."""
    console = f"http://{LOOPBACK}:{port}"
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    with browser.open(f"{console}/login") as form:
        (token,) = re.findall(r'name="csrf" value="([^"]+)"', form.read().decode())
    fields = urlencode({"csrf": token, "password": PASSWORD})
    browser.open(f"{console}/login", fields.encode()).close()
    for path in (*_PAGES, f"/site?q={site}"):
        with browser.open(console + path) as page:
            page.read()
            if page.url != console + path:
                raise Failure(f"the console sent {path} on to {page.url}")


def read_metrics(port: int) -> None:
    client = build_opener(ProxyHandler({}))
    for path in ("/metrics", "/health"):
        with client.open(f"http://{LOOPBACK}:{port}{path}") as answer:
            answer.read()
