"""Rebuild the shipped model: python train/recipe.py DATA VECTORS [OUT]

DATA holds sites/*.jsonl.gz and hosts.tsv.gz. VECTORS is the file that embed.py wrote.
The recipe itself is in sitesieve_train/shipped/recipe.py.
"""

import sys
from pathlib import Path

import numpy as np

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.model import SHIPPED
from sitesieve_model.scorer import Scorer
from sitesieve_train import export
from sitesieve_train.corpus import read_corpus
from sitesieve_train.fit import TrainedModel, TrainingOptions, fit
from sitesieve_train.progress import bars
from sitesieve_train.shipped import names
from sitesieve_train.shipped.recipe import ShippedRecipe
from sitesieve_train.shipped.vectors import read_term_vectors

SEED_TEXT = Path(__file__).parent / "seed"
# The file of vectors opens with at least this many English words.
ENGLISH_WORDS = 75_000


def fit_name_scorer(data: Path, vectors: Path) -> Scorer:
    lists = names.read_lists(data / "hosts.tsv.gz")
    sites = read_corpus(sorted(data.glob("sites/*.gz")))
    ordinary = names.names_of(site.host for site in sites if site.category not in RESTRICTED)
    english = np.load(vectors)["words"][:ENGLISH_WORDS].tolist()
    invented = names.invented_names(SEED_TEXT / "names.toml", english)
    return names.fit_names(lists, ordinary | names.listed_ordinary(lists), invented)


def build(data: Path, vectors: Path, name_scorer: Scorer | None) -> TrainedModel:
    corpora = [*sorted(data.glob("sites/*.gz")), *sorted(SEED_TEXT.glob("*.jsonl"))]
    recipe = ShippedRecipe(read_term_vectors(vectors), name_scorer)
    return fit(read_corpus(corpora), TrainingOptions(jobs=1), bars, recipe)


def main(data: Path, vectors: Path, out: Path = SHIPPED) -> None:
    trained = build(data, vectors, fit_name_scorer(data, vectors))
    export.save(trained.files, out)
    print(f"model {trained.model.id} is in {out}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
