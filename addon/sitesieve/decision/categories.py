"""Which categories a host has, given its verdicts, lists, service and reviewer's label."""

from collections.abc import Collection

from sitesieve.decision.records import Facts
from sitesieve.lists.index import Listing
from sitesieve.policy.actions import Action
from sitesieve.policy.rules import Rules
from sitesieve.store.reviews import Label, LabelScope
from sitesieve.verdict import Verdict
from sitesieve_model.services import service_of

MALWARE = "malware_phishing"
BY_LIST = "a list names"

type SourcedCategory = tuple[str, str]
"""A category, and the start of a sentence that says who gave it."""


def categories_of(facts: Facts, rules: Rules) -> list[SourcedCategory]:
    """Of equally strict ones, the first is reported."""
    review = facts.review
    if review:
        found = [(review.category, "a reviewer labelled"), *_of_subdomain(facts, rules, review)]
    elif facts.service:
        found = [_of_service(facts.service.category)]
    else:
        own = distinct_own_verdict(facts)
        found = _of_verdict(own, rules) if own else []
        # A subdomain shares its site's restrictions, but www is a front page in its own right.
        if not (own and own.category and is_www(facts)):
            found += _of_verdict(facts.verdict, rules)
    for listing in facts.listings:
        if not (review and _is_lifted(listing, facts, rules, review)):
            found.append((listing.category, BY_LIST))
    return found


def is_www(facts: Facts) -> bool:
    return facts.host == f"www.{facts.site}"


def distinct_own_verdict(facts: Facts) -> Verdict | None:
    """The verdict on the host's own page, unless the host is www and reads as the site does."""
    own, site = facts.own_verdict, facts.verdict
    if own and site and is_www(facts) and (own.category, own.seen) == (site.category, site.seen):
        return None
    return own


def label_is_final(facts: Facts) -> bool:
    """Whether a reviewer's label leaves no verdict any say on this host."""
    review = facts.review
    return review is not None and (review.name == facts.host or review.scope == LabelScope.ALL)


def can_be_lifted(category: str, locked: Collection[str]) -> bool:
    """Whether a reviewer may lift a list's entry of this category."""
    return category != MALWARE and category not in locked


def _of_subdomain(facts: Facts, rules: Rules, review: Label) -> list[SourcedCategory]:
    """What a host has of its own, and its site's label therefore leaves standing."""
    if label_is_final(facts):
        return []
    if facts.service:
        is_own = facts.service != service_of(review.name)
        return [_of_service(facts.service.category)] if is_own else []
    return _of_verdict(distinct_own_verdict(facts), rules)


def _of_service(category: str) -> SourcedCategory:
    return category, "the table of well-known services names"


def _of_verdict(verdict: Verdict | None, rules: Rules) -> list[SourcedCategory]:
    if verdict is None:
        return []
    if category := verdict.category:
        return [(category, "the model labelled")]
    if verdict.seen and rules.action_for(verdict.seen) is not Action.ALLOW:
        return [(verdict.seen, "the model, from a user's view, labelled")]
    return []


def _is_lifted(listing: Listing, facts: Facts, rules: Rules, review: Label) -> bool:
    if not can_be_lifted(listing.category, rules.locked):
        return False
    if review.scope == LabelScope.ALL:
        return True
    on_labelled_name = review.name == facts.host or is_www(facts)
    names_a_path = "/" in listing.entry
    return on_labelled_name and not names_a_path and listing.category in review.lifted
