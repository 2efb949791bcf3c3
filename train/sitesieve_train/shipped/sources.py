"""Which rows the shipped model learns from, and how far each is trusted."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.notices import AGE_GATE, notice_in
from sitesieve_model.scorer import Floats
from sitesieve_train.corpus import Example, read_corpus

SEED = "model-written"
# The only sources whose rows are whole, recent pages, labelled by our own definitions.
REAL_PAGES = ("wcxb", "formasaurus")

# Each source has its own style, and a category that one source fills comes to mean that style.
_CAP = 120
_CAPS = {"ukwa": 40, "zh33": 80}
_TRUSTED = (*REAL_PAGES, SEED)
# Sport shooting, addiction help, lapsed domains and freight, under names that we use otherwise.
_MISMAPPED = {
    ("dmoz-2015", "weapons"),
    ("dmoz-2015", "drugs"),
    ("dmoz-2023", "adult"),
    ("zh33", "vehicles"),
}
# Cyrillic in UTF-8 that was read as Windows-1251.
_GARBLED = re.compile(r"(?:[РС]\S){6}")


def read_sources(data: Path, seed: Path) -> list[Example]:
    """The seed text, all real pages, and a fair share of each other source."""
    cells = defaultdict(list)
    for example in read_corpus([*sorted(data.glob("sites/*.gz")), *sorted(seed.glob("*.jsonl"))]):
        cells[example.source, example.category].append(example)
    chosen = []
    for (source, category), cell in cells.items():
        if source not in _TRUSTED and (source, category) not in _MISMAPPED:
            cell = [example for example in cell if notice_in(example.page) in (None, AGE_GATE)]
            chosen += random.Random(0).sample(cell, min(len(cell), _CAPS.get(source, _CAP)))
        elif source in _TRUSTED:
            chosen += [example for example in cell if not _GARBLED.search(example.words)]
    return chosen


def is_trusted(example: Example) -> bool:
    return example.source in _TRUSTED


def costs(examples: Sequence[Example]) -> Floats:
    """What the SVM pays for getting each row wrong. Real restricted text is scarce and dear."""
    return np.array(
        [2 if is_trusted(e) else 0.3 if e.category in RESTRICTED else 0.06 for e in examples]
    )


def believable(example: Example, scores: dict[str, float]) -> bool:
    """Whether to keep a row, given its scores from an SVM that learnt from trusted rows alone.

    Old directories list domains that are casinos now, and restricted sites that have lapsed.
    Both would blur the one line that a filter must draw well.
    """
    if is_trusted(example):
        return True
    if example.category in RESTRICTED:
        return scores[example.category] > -0.9
    best = max(scores, key=scores.__getitem__)
    return best not in RESTRICTED or scores[best] < -0.25
