"""Making a certificate authority in the files that mitmproxy reads."""

from mitmproxy.certs import CertStore
from mitmproxy.options import CONF_BASENAME, KEY_SIZE

from sitesieve.files.locks import locked
from sitesieve.home import Home


def ensure_authority(home: Home) -> None:
    """Make this installation's own CA, unless it has one.

    mitmproxy would name it after itself, and workers that start together would each make one.
    """
    home.authority.mkdir(mode=0o700, exist_ok=True)
    with locked(home.authority / "lock"):
        if not (home.authority / f"{CONF_BASENAME}-ca.pem").exists():
            CertStore.create_store(
                home.authority, CONF_BASENAME, KEY_SIZE, organization="sitesieve", cn="sitesieve"
            )
