"""How origins' certificates are checked, and against which roots."""

import hashlib
import ssl
from pathlib import Path

import certifi

from sitesieve.files.atomic import write_whole
from sitesieve_model.errors import InputError

ANY_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""No better than plain HTTP: any certificate, and the old ciphers that browsers still speak."""
ANY_TLS.check_hostname = False
ANY_TLS.verify_mode = ssl.CERT_NONE
ANY_TLS.options |= ssl.OP_LEGACY_SERVER_CONNECT
ANY_TLS.set_ciphers("DEFAULT:@SECLEVEL=0")


def bundle_file(ca_file: Path, folder: Path) -> Path:
    """Mozilla's roots and those of `ca_file`, in one PEM file in `folder`.

    It is named for its content, since mitmproxy caches roots by the name of their file.
    """
    pem = Path(certifi.where()).read_bytes() + b"\n" + ca_file.read_bytes()
    file = folder / f"origin-roots-{hashlib.sha256(pem).hexdigest()[:12]}.pem"
    if not file.exists():
        write_whole(file, pem.decode(errors="replace"))
    return file


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=certifi.where())
    # Browsers accept private CAs that omit the extensions which strict mode demands.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except ssl.SSLError:
        raise InputError(f"network.ca_file: {ca_file} holds no certificate in PEM form") from None
    return context
