"""Rebuild the shipped model: python train/recipe.py DATA, where DATA holds sites/*.jsonl.gz."""

import random
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from sitesieve_model.model import SHIPPED
from sitesieve_train.corpus import Example, read_corpus
from sitesieve_train.export import save
from sitesieve_train.fit import Settings, fit

# Each source has its own style, and a category that one source fills comes to mean that style.
CAP = 300


def capped(examples: Sequence[Example]) -> list[Example]:
    """At most `CAP` examples of each category from each source."""
    cells = defaultdict(list)
    for example in examples:
        cells[example.source, example.category].append(example)
    pick = random.Random(0)
    return [
        example for cell in cells.values() for example in pick.sample(cell, min(CAP, len(cell)))
    ]


def main(data: Path) -> None:
    examples = capped(read_corpus(sorted(data.glob("sites/*.jsonl.gz"))))
    trained = fit(examples, Settings(target_accuracy=0.9))
    save(trained.files, SHIPPED)
    print(f"model {trained.model.id}: {len(examples)} examples")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
