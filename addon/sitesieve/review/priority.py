"""Which labels a reviewer may give, and which of them would change what happens to a request."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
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


@dataclass(frozen=True)
class InForce:
    text: str
    rulebook: Rulebook
    fault: str | None = None
    """What is wrong with the policy file, where this is the last good copy of it."""


def policy_in_force(home: Home, model: Model) -> InForce:
    """A proxy filters on through a slip in the policy file, and so reviewing goes on too."""

    def read(file: Path, fault: str | None = None) -> InForce:
        text = read_text(file)
        return InForce(text, Rulebook(parse_policy(text, home.policy, model.categories)), fault)

    try:
        return read(home.policy)
    except PolicyError as error:
        with suppress(PolicyError):
            return read(home.last_good_policy, str(error))
        raise


def categories(model: Model) -> frozenset[str]:
    return STANDARD.union(model.categories)


def category_of(text: str, model: Model) -> str:
    try:
        return known_category(text, categories(model))
    except ValueError as error:
        raise InputError(str(error)) from None
