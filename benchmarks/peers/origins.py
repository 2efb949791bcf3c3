"""Any number of sites on loopback: nginx for pages, and the far end of tunnels."""

import itertools
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import trustme
from benchmarks.peers import pages
from benchmarks.peers.programs import LOOPBACK, find, free_port, running

# e2guardian and mitmdump cannot be given a hosts file, so to them a site is an address.
BLOCKED_ADDRESS, UNSCANNED_ADDRESS = "127.0.0.66", "127.0.0.77"
BLOCKED_SITE = "listed.test"
FILES = {
    "small.bin": bytes(range(250)) * 4,
    "100k.html": pages.harmless(100_000),
    "front.html": pages.harmless(10_000),
    "casino.html": pages.casino(),
    "late-casino.html": pages.harmless(90_000) + pages.casino(),
}
_NAMES_PER_CERTIFICATE = 25

_NGINX = """
daemon off; master_process off; pid {folder}/{port}.pid; error_log stderr;
events {{ worker_connections 16384; }}
http {{
    access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000;
    types {{ text/html html; text/javascript js; application/octet-stream bin; }}
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    map $host $front {{ "~^(?:www[.]|cdn[.])?([a-z0-9]+)-" $1; default front; }}
    map $ssl_server_name $batch {{ "~-([0-9]+)-" $1; }}
    server {{
        {listen}
        ssl_protocols TLSv1.3;
        ssl_certificate {folder}/$batch.pem; ssl_certificate_key {folder}/$batch.pem;
        root {folder}/www;
        location = / {{
            if ($front ~ ^wait) {{ rewrite ^ /delayed/$front last; }}
            try_files /$front.html =404;
        }}
        location /delayed/ {{ proxy_pass http://{delays}; proxy_read_timeout 120s; }}
    }}
}}
"""


class Origins:
    def __init__(
        self, stack: ExitStack, folder: Path, real_pages: list[bytes], *, idle: bool = True
    ) -> None:
        """If `idle`, the HTTPS server gives way, as a distant one takes none of our CPU."""
        self.http, self.https, self.handshakes, self.downloads = (free_port() for _ in range(4))
        self.closed, delays = free_port(), free_port()
        self.ca_file = folder / "ca.pem"
        self._folder, self._authority, self._batches = folder, trustme.CA(), itertools.count()
        (folder / "www").mkdir(parents=True)
        self._authority.cert_pem.write_to_path(self.ca_file)
        numbered = {f"{number}.html": page for number, page in enumerate(real_pages)}
        for name, body in (FILES | numbered).items():
            (folder / "www" / name).write_bytes(body)

        addresses = (LOOPBACK, BLOCKED_ADDRESS, UNSCANNED_ADDRESS)
        listen = " ".join(f"listen {address}:{self.http} backlog=4096;" for address in addresses)
        secure = f"listen {LOOPBACK}:{self.https} ssl backlog=4096;"
        # New sites have a server of their own, so that judged ones do not queue behind them.
        https_rank = "--idle" if idle else "--other"
        for port, lines, rank in ((self.http, listen, "--other"), (self.https, secure, https_rank)):
            config = folder / f"nginx-{port}.conf"
            config.write_text(
                _NGINX.format(folder=folder, listen=lines, port=port, delays=f"{LOOPBACK}:{delays}")
            )
            command = [find("chrt"), rank, 0, find("nginx"), "-c", config]
            stack.enter_context(running(command, port, folder))
        far_end = [
            sys.executable,
            "-m",
            f"{__package__}.far_end",
            self.handshakes,
            self.downloads,
            delays,
        ]
        (folder / "far-end").mkdir()
        stack.enter_context(running(far_end, self.handshakes, folder / "far-end"))

    def new_sites(self, fronts: Iterable[str], *, with_subdomains: bool = False) -> list[str]:
        """A name that nobody has seen for each front page, which is named without its .html.

        "wait2000front" is front.html after 2,000 ms. Subdomains are `cdn.` and `www.`.
        """
        sites = []
        for some in itertools.batched(fronts, _NAMES_PER_CERTIFICATE):
            batch = next(self._batches)
            names = [f"{front}-{batch}-{number}.test" for number, front in enumerate(some)]
            hosts = [f"*.{name}" for name in names] if with_subdomains else []
            certificate = self._authority.issue_cert(*names, *hosts).private_key_and_cert_chain_pem
            certificate.write_to_path(self._folder / f"{batch}.pem")
            sites += names
        return sites

    def add_page(self, name: str, html: str) -> None:
        (self._folder / "www" / name).write_text(html)
