"""Which of the entries that match a host stand, once its list's exceptions have been applied."""

from collections.abc import Sequence
from typing import NamedTuple

from sitesieve.lists.entries import Modifiers
from sitesieve_model.hosts import parents


class Effect(NamedTuple):
    """What an entry does to the names that it covers."""

    category: str
    modifiers: Modifiers


type Match = tuple[Effect, str]  # and the entry's text


def standing(matches: Sequence[Match], host: str) -> list[Match]:
    applying = [(effect, entry) for effect, entry in matches if _applies(effect, host)]
    exceptions = [effect for effect, _ in applying if effect.modifiers.exception]
    if not exceptions:
        return applying
    return [
        (effect, entry)
        for effect, entry in applying
        if not effect.modifiers.exception
        and not any(_lifts(exception, effect) for exception in exceptions)
    ]


def _applies(effect: Effect, host: str) -> bool:
    spared = effect.modifiers.denyallow
    return not spared or not any(name in spared for name in parents(host))


def _lifts(exception: Effect, block: Effect) -> bool:
    """As in AdGuard, the kind of rule decides, and not which name is the longer."""
    if exception.category != block.category:
        return False
    if block.modifiers.important and not exception.modifiers.important:
        return False
    if block.modifiers.rewrite is None:
        return exception.modifiers.rewrite is None
    return exception.modifiers.rewrite in ("", block.modifiers.rewrite)
