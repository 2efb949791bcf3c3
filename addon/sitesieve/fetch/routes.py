"""From a host and port to the addresses to dial, by the policy's [network] table."""

from functools import lru_cache

from sitesieve.fetch.addresses import AddressScope, scope_of
from sitesieve.fetch.dns import Dns
from sitesieve.policy.rules import within
from sitesieve.policy.schema import Network
from sitesieve_model import hosts

type Address = tuple[str, int]


class Routes:
    def __init__(self, network: Network, dns: Dns) -> None:
        self.network = network
        self._dns = dns
        self.may_fetch = lru_cache(maxsize=20_000)(self._may_fetch)
        self.fixed = lru_cache(maxsize=4_000)(self._fixed)

    async def resolve(self, host: str, port: int) -> list[Address]:
        return self.fixed(host, port) or [(a, port) for a in await self._dns.resolve(host)]

    def known(self, host: str, port: int) -> list[Address] | None:
        """As `resolve`, from memory. None if the name has never been looked up."""
        if fixed := self.fixed(host, port):
            return fixed
        addresses = self._dns.known(host)
        return None if addresses is None else [(a, port) for a in addresses]

    def is_internal(self, addresses: list[Address]) -> bool:
        if not addresses or self.may_fetch(addresses[0][0]):
            return False
        return not any(self.may_fetch(address) for address, _ in addresses)

    def _may_fetch(self, address: str) -> bool:
        return scope_of(address) is AddressScope.PUBLIC or within(
            address, self.network.fetch_private
        )

    def _fixed(self, host: str, port: int) -> list[Address]:
        """The address that needs no look-up: a mapped name's, or the host itself."""
        literal = hosts.is_address(host)
        wildcards = [] if literal else [*(f"*.{name}" for name in hosts.parents(host)[1:]), "*"]
        mapped = self.network.hosts
        for name in (host, *wildcards):
            if target := mapped.get((name, port)) or mapped.get((name, None)):
                return [(target[0], target[1] or port)]
        return [(host, port)] if literal else []
