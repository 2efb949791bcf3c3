"""How origins' certificates are checked, and against which roots."""

import ssl
from pathlib import Path

import certifi

from sitesieve_model.errors import InputError

ANY_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""No better than plain HTTP: any certificate, and the old ciphers that browsers still speak."""
ANY_TLS.check_hostname = False
ANY_TLS.verify_mode = ssl.CERT_NONE
ANY_TLS.options |= ssl.OP_LEGACY_SERVER_CONNECT
ANY_TLS.set_ciphers("DEFAULT:@SECLEVEL=0")


def bundle(ca_file: Path | None) -> bytes:
    """Mozilla's roots and the policy's further ones, as PEM."""
    return Path(certifi.where()).read_bytes() + b"\n" + (ca_file.read_bytes() if ca_file else b"")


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
