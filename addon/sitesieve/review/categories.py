"""The categories that a reviewer may give."""

from sitesieve.policy.values import known_category
from sitesieve_model.categories import STANDARD
from sitesieve_model.errors import InputError
from sitesieve_model.model import Model


def categories(model: Model) -> frozenset[str]:
    return STANDARD.union(model.categories)


def category_of(text: str, model: Model) -> str:
    try:
        return known_category(text, categories(model))
    except ValueError as error:
        raise InputError(str(error)) from None
