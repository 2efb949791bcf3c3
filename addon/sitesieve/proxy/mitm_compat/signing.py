"""mitmproxy's options that would have it show certificates which are not from our CA."""

from collections.abc import Mapping
from pathlib import Path

from mitmproxy.options import CONF_BASENAME

# The first two sign with the stolen key of a public CA, which mitmproxy's package holds. `certs`
# shows the certificates in the files that it names.
_FORBIDDEN = ("emudhra", "emudhra_old", "certs")
SIGNING_OPTIONS = (*_FORBIDDEN, "confdir")


def signing_fault(values: Mapping[str, object], authority: Path) -> str | None:
    """What is wrong with these values of SIGNING_OPTIONS. `authority` is our CA's folder."""
    for name in _FORBIDDEN:
        if values.get(name):
            return (
                f"mitmproxy's option {name} would show certificates that are not from this "
                "installation's CA; remove it from the command line and from config.yaml"
            )
    confdir = values.get("confdir")
    if confdir and _ca_in(Path(str(confdir)).expanduser()) != _ca_in(authority):
        return (
            f"mitmproxy's option confdir names {confdir}, which does not hold this installation's "
            f"CA; remove the option, or copy {CONF_BASENAME}-ca.pem there from {authority}"
        )
    return None


def _ca_in(folder: Path) -> bytes | None:
    try:
        return (folder / f"{CONF_BASENAME}-ca.pem").read_bytes()
    except OSError:
        return None
