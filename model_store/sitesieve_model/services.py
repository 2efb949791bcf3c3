"""Well-known services whose front page, a login or a shell, does not show what they are."""

import tomllib
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from sitesieve_model.hosts import parents, site_of


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    category: str


@cache
def table() -> dict[str, Service | None]:
    """Each listed name's service, or None for a host that serves strangers' pages."""
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    found: dict[str, Service | None] = dict.fromkeys(listed.pop("user_content").split())
    for category, services in listed.items():
        for name, domains in services.items():
            found |= dict.fromkeys(domains.split(), Service(name, category))
    return found


@lru_cache(maxsize=20_000)
def service_of(host: str) -> Service | None:
    """The service that a normalised host is part of."""
    known, site = table(), site_of(host)
    for name in parents(host):
        # Stop at the host's own site: a hosting platform's category is not that of its tenants.
        if name in known or name == site:
            return known.get(name)
    return None
