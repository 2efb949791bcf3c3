"""The files that mitmproxy's TLS needs."""

import hashlib
from pathlib import Path

from mitmproxy.certs import CertStore
from mitmproxy.options import CONF_BASENAME, KEY_SIZE

from sitesieve.files.atomic import write_whole
from sitesieve.files.locks import locked
from sitesieve.home import Home
from sitesieve.tls import roots


def ensure_authority(home: Home) -> None:
    """Make this installation's own CA, unless it has one."""
    home.authority.mkdir(mode=0o700, exist_ok=True)
    with locked(home.authority / "lock"):
        if not (home.authority / f"{CONF_BASENAME}-ca.pem").exists():
            CertStore.create_store(
                home.authority, CONF_BASENAME, KEY_SIZE, organization="sitesieve", cn="sitesieve"
            )


def origin_roots(home: Home, ca_file: Path) -> Path:
    """One file with all trusted roots, named for its content since mitmproxy caches by name."""
    pem = roots.bundle(ca_file)
    file = home.authority / f"origin-roots-{hashlib.sha256(pem).hexdigest()[:12]}.pem"
    if not file.exists():
        write_whole(file, pem.decode(errors="replace"))
    return file
