"""Which part of the network an address is in."""

import ipaddress
import socket
from enum import Enum, auto
from functools import lru_cache

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_THIS_HOST = ipaddress.ip_network("0.0.0.0/8")
# Cloud metadata services that are not at a link-local address.
_METADATA = {ipaddress.ip_address(a) for a in ("fd00:ec2::254", "100.100.100.200")}


class AddressScope(Enum):
    LOOPBACK = auto()
    LINK_LOCAL = auto()
    PRIVATE = auto()
    PUBLIC = auto()


@lru_cache(maxsize=20_000)
def scope_of(text: str) -> AddressScope:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(address.packed[12:]) if address in _NAT64 else None
        address = address.ipv4_mapped or inner or address
    if address.is_loopback or address.is_unspecified or address in _THIS_HOST:
        return AddressScope.LOOPBACK
    if address.is_link_local or address in _METADATA:
        return AddressScope.LINK_LOCAL
    return (
        AddressScope.PUBLIC
        if address.is_global and not address.is_multicast
        else AddressScope.PRIVATE
    )


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def is_this_machine(address: str) -> bool:
    """Only an address of our own can be bound. Binding sends nothing."""
    try:
        with socket.socket(family_of(address), socket.SOCK_DGRAM) as probe:
            probe.bind((address, 0))
    except OSError:
        return False
    return True
