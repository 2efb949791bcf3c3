"""Which labels a reviewer may give, and which of them would change what happens to a request."""

from dataclasses import dataclass
from typing import Self

from sitesieve.home import Home
from sitesieve.policy.load import PolicyError, parse_policy, read_text
from sitesieve.policy.rules import Rulebook
from sitesieve.policy.values import known_category
from sitesieve_model.categories import STANDARD
from sitesieve_model.errors import InputError
from sitesieve_model.model import Model


@dataclass(frozen=True)
class Stakes:
    restricted: frozenset[str]
    """The categories that some group blocks or warns of."""
    strict: bool = False
    """Some group holds back unlabelled sites, so that a harmless label changes an action too."""

    @classmethod
    def of(cls, rulebook: Rulebook) -> Self:
        strict = any(group.unlabelled != "allow" for group in rulebook.groups.values())
        return cls(frozenset(rulebook.restricted_categories()), strict)


def rulebook_in_force(home: Home, model: Model) -> tuple[Rulebook, str | None]:
    """The policy, or else the last good one and what is wrong with the file.

    A proxy filters on through a slip in the file, and so reviewing goes on too.
    """
    try:
        return Rulebook(parse_policy(read_text(home.policy), home.policy, model.categories)), None
    except PolicyError as error:
        try:
            good = parse_policy(read_text(home.last_good_policy), home.policy, model.categories)
        except PolicyError:
            raise error from None
        return Rulebook(good), str(error)


def categories(model: Model) -> frozenset[str]:
    return STANDARD.union(model.categories)


def category_of(text: str, model: Model) -> str:
    try:
        return known_category(text, categories(model))
    except ValueError as error:
        raise InputError(str(error)) from None
