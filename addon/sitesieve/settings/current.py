"""The policy, the model and the lists, loaded together and replaced together."""

import os
from dataclasses import dataclass
from pathlib import Path

from sitesieve.fetch.routes import Routes
from sitesieve.home import Home
from sitesieve.lists.index import Lists
from sitesieve.lists.update import survey
from sitesieve.policy.check import policy_warnings
from sitesieve.policy.rules import Rulebook
from sitesieve.policy.schema import Policy
from sitesieve.tls.roots import Roots
from sitesieve.verdict import Verdict, gated
from sitesieve_model.model import Model

type FileStamps = tuple[tuple[int, int, int] | None, ...]


@dataclass(frozen=True, kw_only=True)
class Settings:
    text: str
    """The policy as it was written."""
    policy: Policy
    rulebook: Rulebook
    model: Model
    lists: Lists
    users: dict[str, bytes] | None
    """Each user's password hash, or None where nobody need log in."""
    routes: Routes
    roots: Roots
    """The certificates of the sites that we fetch are checked against these."""
    upstream: str | None
    """The URL of the proxy that traffic and fetches go through."""

    def gated(self, verdict: Verdict) -> Verdict:
        """The verdict at the policy's `accuracy`."""
        return gated(verdict, self.model, self.policy.accuracy)

    def warnings(self, home: Home) -> list[str]:
        """What is valid here but will not work as its author expects."""
        available = set(self.model.categories)
        for report in survey(self.policy.lists, home.lists):
            if report.summary:
                available.update(report.summary.counts)
        waiting = [f"{source} is not downloaded yet" for source in self.lists.missing]
        return policy_warnings(self.policy, available) + waiting

    def file_stamps(self, home: Home) -> FileStamps:
        """A value that changes when the policy, or a file that it names, is saved or removed."""
        network = self.policy.network
        files = (home.policy, network.htpasswd, network.ca_file)
        return tuple(_stamp(file) for file in files if file)


@dataclass(slots=True)
class CurrentSettings:
    """Shared by all parts of an engine, so that one assignment gives them all new settings."""

    settings: Settings


def _stamp(file: Path) -> tuple[int, int, int] | None:
    try:
        seen: os.stat_result = file.stat()
    except OSError:
        return None
    return seen.st_ino, seen.st_size, seen.st_ctime_ns
