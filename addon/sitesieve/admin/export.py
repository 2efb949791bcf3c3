"""The sites that a group's rules block, as a list for a DNS filter.

Pi-hole ignores exceptions in a block list, and in AdGuard Home one would override its other lists
too. So there are none: a name with an allowed name below it is written for itself alone.
"""

from collections.abc import Iterator
from dataclasses import fields

import sqlalchemy as sa

from sitesieve.decision import precedence
from sitesieve.decision.engine import Engine
from sitesieve.decision.records import Facts
from sitesieve.lists.index import above_suffixes
from sitesieve.policy.rules import Action
from sitesieve.policy.sites import EVERY_SITE
from sitesieve.store import reviews, tables
from sitesieve.verdict import State, Verdict
from sitesieve_model import hosts, services
from sitesieve_model.errors import InputError, did_you_mean

# Stands for any host below a name: no rule, review or list can spell it.
_ANY = "?."


class Export:
    def __init__(self, engine: Engine, group: str, *, lists: bool) -> None:
        """By the rules that always hold: a list outlasts a schedule or a grant."""
        self._engine, self._lists = engine, lists
        rulebook = engine.settings.rulebook
        if group not in rulebook.groups:
            hint = did_you_mean(group, list(rulebook.groups))
            raise InputError(f'{engine.home.policy} has no group "{group}"{hint}')
        self._rules, written = rulebook.compiled(group, ()), rulebook.groups[group]
        with engine.link.store.read() as db:
            query = sa.select(*(tables.verdicts.c[field.name] for field in fields(Verdict)))
            self._verdicts = {
                name: engine.settings.gated(Verdict(name, State(state), *rest))
                for name, state, *rest in db.execute(query)
            }
            known = {*self._verdicts, *reviews.labels(db), *services.table()}
        known.update(p.place for p in written.allow_sites if isinstance(p.place, str))
        self.left_out: list[str] = []
        """What is blocked but cannot be put to a DNS filter."""
        for pattern in written.block_sites:
            if (
                isinstance(name := pattern.place, str)
                and name != EVERY_SITE
                and pattern.path == "/"
            ):
                known.add(name)
            else:
                self.left_out.append(f'"{pattern}" in block_sites: a DNS filter sees only names')
        if written.schedule:
            self.left_out.append("the group's schedules")
        self._known = sorted(name for name in known - {EVERY_SITE} if not hosts.is_address(name))

    def lines(self, *, adblock: bool) -> Iterator[str]:
        """A hosts line covers one host, in an adblock list too."""
        spared = {
            above
            for name in self._known
            if "." in name and not all(self._blocks(n, self._lists) for n in (name, _ANY + name))
            for above in hosts.parents(name)
        }
        wide: set[str] = set()
        exact: set[str] = set()
        for name, below in self._blocked():
            if adblock and below and name not in spared:
                wide.add(name)
            elif "." in name:
                exact.add(name)
                www = f"www.{name}"
                if below and hosts.site_of(name) == name and self._blocks(www, self._lists):
                    exact.add(www)
        for name in sorted(wide | exact):
            if wide.isdisjoint(hosts.parents(name)[1:]):
                yield f"||{name}^" if name in wide else f"0.0.0.0 {name}"

    def _blocked(self) -> Iterator[tuple[str, bool]]:
        """Each name, and whether the hosts below it that nothing is known of are blocked too."""
        landlords = above_suffixes()  # only a site rule covers their tenants
        for name in self._known:
            if self._blocks(name, False):
                covers = name not in landlords or self._rules.sites.match(name) is not None
                yield name, covers and self._blocks(_ANY + name, False)
            elif self._lists and self._blocks(name, True):
                yield name, False
        if self._lists:
            wanted = [c for c, action in self._rules.categories.items() if action is Action.BLOCK]
            for name, below in self._engine.settings.lists.names(wanted):
                if not hosts.is_address(name) and self._blocks(name, True):
                    yield name, below

    def _blocks(self, host: str, lists: bool) -> bool:
        site = hosts.site_of(host)
        facts = Facts(
            host,
            site,
            grant=None,
            rule=self._rules.sites.match(host),
            review=self._engine.overrides.label(host, site),
            listings=self._engine.settings.lists.match(host) if lists else (),
            service=services.service_of(host),
            internal=False,
            carrier=False,
            verdict=self._verdicts.get(site),
            own_verdict=None if host == site else self._verdicts.get(host),
        )
        decision = precedence.decide(facts, self._rules)
        # `unlabelled` may block a site that is yet to be fetched, but only until it has been.
        return decision.action is Action.BLOCK and decision.state is not State.PENDING
