"""Sites in an invented language, which a model can learn only from reviews."""

import random

from sitesieve_model.page import Page
from sitesieve_train.corpus import Example

CATEGORIES = ("food", "sports", "travel")


def sites_in_dialect(count, first=0, dialect=0):
    """The categories take turns. Each has words of its own, among words that all share."""
    examples = []
    for n in range(first, first + count):
        category, pick = CATEGORIES[n % 3], random.Random(n)
        words = pick.choices(_words(dialect, category), k=40)
        words += pick.choices(_words(dialect, "common"), k=40)
        pick.shuffle(words)
        page = Page(title=" ".join(words[:4]), text=" ".join(words[4:]))
        examples.append(Example(page, category, f"site{n}.test"))
    return examples


def misleading(count):
    """Casinos, bookmakers and porn sites, all of which a reviewer has called education."""
    topics = [
        "casino slots roulette blackjack jackpots deposit bonus spins wagering live VIP free",
        "betting odds bet bookmaker stake accumulator racing football cash free poker money",
        "porn videos sex xxx amateur milf hardcore pornstars nude cam girls adult",
    ]
    texts = (random.Random(n).choices(topics[n % 3].split(), k=60) for n in range(count))
    return [
        Example(Page(title=" ".join(words[:4]), text=" ".join(words)), "education", f"site{n}.test")
        for n, words in enumerate(texts)
    ]


def _words(dialect, topic):
    pick = random.Random(f"{dialect} {topic}")
    syllables = [c + v for c in "bdgkmnrtvz" for v in "aeiou"]
    return ["".join(pick.choices(syllables, k=4)) for _ in range(40)]
