"""Where the console listens, and the names that it goes by."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

from sitesieve.policy.values import parse_endpoint
from sitesieve_model.errors import InputError
from sitesieve_model.hosts import normalise


def own_names(listen: str, others: Iterable[str], option: str) -> list[str]:
    """What may stand in the Host header: the host in `listen`, and the names given to `option`."""
    try:
        names = [_host(text) for text in others]
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
    with suppress(ValueError):  # it may be a port alone
        names.append(_host(listen))
    return names


def exposure_warning(listener: socket.socket) -> str | None:
    if ip_address(listener.getsockname()[0]).is_loopback:
        return None
    return "The console speaks plain HTTP: others on the network can read its password."


def _host(text: str) -> str:
    return normalise(parse_endpoint(text)[0])
