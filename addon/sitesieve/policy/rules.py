"""The rules that hold for one client at one moment."""

import datetime
import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from sitesieve.policy.actions import Action
from sitesieve.policy.schema import Decrypt, Default, Policy, Restrictions, YouTube
from sitesieve.policy.sites import Range, SiteTable


@dataclass(frozen=True)
class Rules:
    group: str
    categories: dict[str, Action]
    sites: SiteTable[Action]
    unlabelled: Action
    decrypt: Decrypt
    exempt_categories: frozenset[str]
    exempt_sites: SiteTable[bool]
    safe_search: bool
    youtube: YouTube
    schedules: tuple[int, ...]
    """Which of the group's schedules are in force, counting from 0."""

    def action_for(self, category: str) -> Action:
        return self.categories.get(category, Action.ALLOW)


def within(address: str, ranges: Iterable[Range]) -> bool:
    parsed = ipaddress.ip_address(address)
    return any(parsed in block for block in ranges)


class Rulebook:
    """A policy, arranged for look-ups. A reload makes a new one."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.groups: dict[str, Default] = {
            name: policy.default.model_copy(
                update={key: getattr(group, key) for key in group.model_fields_set}
            )
            for name, group in policy.groups.items()
        } | {"default": policy.default}
        self.group_of = lru_cache(maxsize=20_000)(self._group_of)
        self.admits = lru_cache(maxsize=20_000)(self._admits)
        self.compiled = cache(self._compile)

    def rules_for(self, client: str, user: str | None, now: float) -> Rules:
        group = self.group_of(client, user)
        return self.compiled(group, self.in_force(group, now))

    def in_force(self, group: str, now: float) -> tuple[int, ...]:
        if not (schedules := self.groups[group].schedule):
            return ()
        local = datetime.datetime.fromtimestamp(now, self.policy.timezone)
        return tuple(i for i, schedule in enumerate(schedules) if schedule.lasts(local))

    def restricted_categories(self) -> set[str]:
        """The categories that some group blocks or warns of at some time."""
        tables: list[Restrictions] = []
        for group in self.groups.values():
            tables += [group, *group.schedule]
        return {category for table in tables for category in table.block + table.warn}

    def _admits(self, client: str) -> bool:
        return within(client, self.policy.network.clients)

    def _group_of(self, client: str, user: str | None) -> str:
        for name, group in self.policy.groups.items():
            if user in group.users or within(client, group.clients):
                return name
        return "default"

    def _compile(self, name: str, in_force: tuple[int, ...]) -> Rules:
        group = self.groups[name]
        schedules = [group.schedule[i] for i in in_force]
        tables: list[Restrictions] = [group, *schedules]
        # Of two equal site entries the later wins: a group's own over an inherited one, and a
        # schedule's over both.
        own = self.policy.groups[name].model_fields_set if name != "default" else set()
        keys = sorted(_SITE_KEYS, key=lambda key: key in own)
        lists = [(group, key) for key in keys] + [(s, key) for key in _SITE_KEYS for s in schedules]
        return Rules(
            group=name,
            categories={c: Action.WARN for table in tables for c in table.warn}
            | {c: Action.BLOCK for table in tables for c in table.block},
            sites=SiteTable((p, _SITE_KEYS[key]) for t, key in lists for p in getattr(t, key)),
            unlabelled=Action(group.unlabelled),
            decrypt=group.decrypt,
            exempt_categories=frozenset(group.decrypt_exempt),
            exempt_sites=SiteTable((pattern, True) for pattern in group.decrypt_exempt_sites),
            safe_search=group.safe_search,
            youtube=group.youtube,
            schedules=in_force,
        )


_SITE_KEYS = {"allow_sites": Action.ALLOW, "block_sites": Action.BLOCK}
