"""Holding sites out for testing."""

from collections.abc import Sequence

import numpy as np

from sitesieve_model.errors import InputError
from sitesieve_train.corpus import Example

HELD_OUT = 0.1
_LEAST_SITES = 10


def split(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Training and test examples, nine sites to one, with no site on both sides."""
    sites = sorted({example.site for example in examples})
    if len(sites) < _LEAST_SITES:
        raise InputError(
            f"a 90/10 split needs at least {_LEAST_SITES} different sites, "
            f"and the corpus has {len(sites)}"
        )
    order = np.random.default_rng(seed).permutation(len(sites))
    held_out = {sites[i] for i in order[: round(HELD_OUT * len(sites))]}
    train = [example for example in examples if example.site not in held_out]
    test = [example for example in examples if example.site in held_out]
    return train, test


def site_numbers(examples: Sequence[Example]) -> list[int]:
    """For each example, a number that it shares with the others of its site."""
    numbers: dict[str, int] = {}
    return [numbers.setdefault(example.site, len(numbers)) for example in examples]
