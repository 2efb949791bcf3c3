"""Which of the listed sites to visit, and in what order."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sitesieve_model.categories import LIST_ONLY
from sitesieve_model.errors import InputError, did_you_mean
from sitesieve_model.hosts import site_of


@dataclass(frozen=True)
class Seeds:
    hosts: dict[str, list[str]]
    """By category. Lists are sorted by name, so the order is scrambled, the same way each time."""
    ambiguous: int
    """How many hosts were left out for being listed under two categories."""
    passed_over: list[str]
    """The categories that were left out because a front page does not show them."""


def choose(listed: Iterable[tuple[str, str]], wanted: Collection[str] = ()) -> Seeds:
    """`listed` holds categories with normalised hosts. Any that are `wanted` exclude the rest."""
    labels: dict[str, str | None] = {}
    categories: set[str] = set()
    for category, host in listed:
        categories.add(category)
        if category in wanted or category not in LIST_ONLY:
            if host.startswith("www.") and host[4:] == site_of(host):
                host = host[4:]
            labels[host] = category if labels.get(host, category) == category else None
    for name in wanted:
        if name not in categories:
            raise InputError(f'--category: no list has "{name}"{did_you_mean(name, categories)}')
    hosts: dict[str, list[str]] = defaultdict(list)
    ambiguous = 0
    for host, label in labels.items():
        if label is None:
            ambiguous += 1
        elif not wanted or label in wanted:
            hosts[label].append(host)
    for group in hosts.values():
        group.sort(key=lambda host: zlib.crc32(host.encode()))
    passed_over = [] if wanted else sorted(categories & LIST_ONLY)
    return Seeds(dict(sorted(hosts.items())), ambiguous, passed_over)
