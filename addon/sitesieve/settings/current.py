"""The policy, the model and the lists, loaded together and replaced together."""

import os
from dataclasses import dataclass
from pathlib import Path

from sitesieve.fetch.dns import Dns
from sitesieve.fetch.routes import Routes
from sitesieve.home import Home
from sitesieve.lists.index import Lists
from sitesieve.lists.update import survey
from sitesieve.policy.check import doubts
from sitesieve.policy.load import check_accuracy, load_users, parse_policy
from sitesieve.policy.rules import Rulebook, within
from sitesieve.policy.schema import Policy
from sitesieve.tls.roots import tls_context
from sitesieve.verdict import Verdict, gated
from sitesieve.verdicts.site_classifier import Inspector
from sitesieve_model.model import Model

type Stamp = tuple[tuple[int, int, int] | None, ...]


@dataclass(frozen=True)
class Settings:
    text: str
    policy: Policy
    rulebook: Rulebook
    model: Model
    lists: Lists
    users: dict[str, bytes] | None
    """None where nobody need log in."""
    routes: Routes
    inspector: Inspector

    @classmethod
    def load(
        cls, home: Home, text: str, model: Model, dns: Dns, upstream: str | None = None
    ) -> "Settings":
        """All of it or an InputError. `upstream` overrides the policy's."""
        policy = parse_policy(text, home.policy, model.categories)
        check_accuracy(policy, home.policy, model.manifest.curve)
        network = policy.network
        routes = Routes(network, dns)
        return cls(
            text=text,
            policy=policy,
            rulebook=Rulebook(policy),
            model=model,
            lists=Lists.open(policy.lists, home.lists),
            users=load_users(network.htpasswd) if network.htpasswd else None,
            routes=routes,
            inspector=Inspector(
                model, routes, tls_context(network.ca_file), upstream or network.upstream
            ),
        )

    def gated(self, verdict: Verdict) -> Verdict:
        return gated(verdict, self.model, self.policy.accuracy)

    def welcomes(self, client: str, user: str | None) -> bool:
        """Whether a client that is logged in as `user`, or as nobody, may use the proxy."""
        known = self.users is None or user in self.users
        return self.rulebook.admits(client) and (
            known or within(client, self.policy.network.no_login)
        )

    def doubts(self, home: Home) -> list[str]:
        """What is valid here but will not work as its author expects."""
        reports = survey(self.policy.lists, home.lists)
        available = {*self.model.categories}.union(
            *(r.summary.counts for r in reports if r.summary)
        )
        waiting = [f"{source} is not downloaded yet" for source in self.lists.missing]
        return doubts(self.policy, available) + waiting

    def stamp(self, home: Home) -> Stamp:
        """Changes when a file behind these settings is saved, replaced or removed."""
        network = self.policy.network
        return tuple(_stat(f) for f in (home.policy, network.htpasswd, network.ca_file) if f)


def _stat(file: Path) -> tuple[int, int, int] | None:
    try:
        seen: os.stat_result = file.stat()
    except OSError:
        return None
    return seen.st_ino, seen.st_size, seen.st_ctime_ns
