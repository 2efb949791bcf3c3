"""Holding sites out for testing."""

from collections.abc import Sequence

import numpy as np

from sitesieve_train.corpus import Example

HELD_OUT = 0.1


def split(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Training and test examples, nine sites to one, with no site on both sides."""
    sites = sorted({example.site for example in examples})
    order = np.random.default_rng(seed).permutation(len(sites))
    held = {sites[i] for i in order[: max(1, round(HELD_OUT * len(sites)))]}
    return [e for e in examples if e.site not in held], [e for e in examples if e.site in held]
