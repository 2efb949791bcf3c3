"""Which labels would change what happens to a request, and so are reviewed first."""

from sitesieve.policy.rules import Rulebook
from sitesieve.store.queue import ReviewPriority


def priority_under(rulebook: Rulebook) -> ReviewPriority:
    strict = any(group.unlabelled != "allow" for group in rulebook.groups.values())
    return ReviewPriority(frozenset(rulebook.restricted_categories()), strict)
