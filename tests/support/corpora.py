"""Generated corpora: each category has its own words, among words that all share."""

import json
import random

from sitesieve_model.page import Page
from sitesieve_train.corpus import Example

CATEGORIES = ("food", "games", "sports", "travel")


def made_up(size=400, categories=CATEGORIES, noise=0.3, seed=0):
    """`noise` is the share of sites with nothing to tell their category by."""
    rng = random.Random(seed)
    examples = []
    for n in range(size):
        category = categories[n % len(categories)]
        words = [f"common{rng.randrange(200)}" for _ in range(10)]
        if rng.random() >= noise:
            words += [f"{category}{rng.randrange(12)}" for _ in range(6)]
        page = Page(title=words[-1], text=" ".join(words))
        examples.append(Example(page, category, host=f"site{seed}-{n}.test"))
    return examples


def write_corpus(path, examples):
    rows = (
        {"host": e.host, "category": e.category, "title": e.page.title, "text": e.page.text}
        for e in examples
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
