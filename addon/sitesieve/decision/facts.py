"""Gathering all that is known of one name, from memory."""

from collections.abc import Mapping

from sitesieve.decision.overrides import Overrides
from sitesieve.decision.records import Facts
from sitesieve.policy.rules import Rules
from sitesieve.settings.current import Settings
from sitesieve.store.grants import Grant
from sitesieve.verdict import Verdict
from sitesieve_model.hosts import site_of
from sitesieve_model.services import service_of


def gather_facts(
    host: str,
    path: str | None,
    *,
    settings: Settings,
    rules: Rules,
    overrides: Overrides,
    verdicts: Mapping[str, Verdict],
    grant: Grant | None = None,
    internal: bool = False,
    carrier: bool = False,
) -> Facts:
    """`verdicts` holds, by name, at least those on the host's site."""
    site, site_verdict, own_verdict = site_of(host), None, None
    if not (internal or carrier):
        site_verdict = verdicts.get(site)
        own_verdict = None if host == site else verdicts.get(host)
    return Facts(
        host=host,
        site=site,
        grant=grant,
        rule=rules.sites.match(host, path),
        review=overrides.label(host, site),
        listings=settings.lists.match(host, path),
        service=None if carrier else service_of(host),
        internal=internal,
        carrier=carrier,
        verdict=site_verdict and settings.gated(site_verdict),
        own_verdict=own_verdict and settings.gated(own_verdict),
    )
