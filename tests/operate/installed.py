"""Parts of an installation, made without running a proxy."""

import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def write_authority(home, days):
    """A CA that has so many whole days left."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=sitesieve")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1)
        .not_valid_before(now - datetime.timedelta(days=3000))
        .not_valid_after(now + datetime.timedelta(days=days, hours=12))
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    home.authority.mkdir(mode=0o700, exist_ok=True)
    for file, data in (("ca", secret + certificate), ("ca-cert", certificate)):
        (path := home.authority / f"mitmproxy-{file}.pem").touch(mode=0o600)
        path.write_bytes(data)
