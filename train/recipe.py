"""Rebuild the shipped model: python train/recipe.py DATA VECTORS [OUT]

DATA holds sites/*.jsonl.gz and hosts.tsv.gz. VECTORS is the file that embed.py wrote.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.folder import Manifest, pack
from sitesieve_model.gate import after_vetoes, gate_input
from sitesieve_model.model import SHIPPED, Model
from sitesieve_model.scorer import Indices, Scorer
from sitesieve_model.terms import count_terms
from sitesieve_train import export
from sitesieve_train.corpus import Example, read_corpus
from sitesieve_train.curves import measure_curve, measure_point
from sitesieve_train.estimator import site_folds
from sitesieve_train.progress import bars
from sitesieve_train.shipped import names, sources
from sitesieve_train.shipped.gate import HarmAwareGate, favour_restricted
from sitesieve_train.shipped.table import Design
from sitesieve_train.shipped.vectors import term_vectors

SEED_TEXT = Path(__file__).parent / "seed"
FOLDS = 10
# The gate is set to label this share of held-out real pages.
COVERAGE = 0.925
# In nearly every source, 99% of rows have a greater share of known terms.
LEAST_KNOWN = 0.45
# Under 1% of real restricted rows reach any of these scores when they are held out.
VETOES = {"health": -0.5, "news": -0.65, "society": -0.5}


def believable_rows(examples: Sequence[Example], design: Design) -> Indices:
    rows = np.arange(len(examples))
    scores = design.scores(rows[[sources.is_trusted(example) for example in examples]], rows)
    named = (dict(zip(design.categories, row, strict=True)) for row in scores)
    return rows[list(map(sources.believable, examples, named))]


def name_table(data: Path, vectors: Path) -> Scorer:
    lists = names.read_lists(data / "hosts.tsv.gz")
    sites = read_corpus(sorted(data.glob("sites/*.gz")))
    ordinary = names.names_of(site.host for site in sites if site.category not in RESTRICTED)
    english = np.load(vectors)["words"][:75_000].tolist()
    invented = names.invented_names(SEED_TEXT / "names.toml", english)
    return names.fit_names(lists, ordinary | names.listed_ordinary(lists), invented)


def build(data: Path, vectors: Path, name_scorer: Scorer) -> dict[str, bytes]:
    examples = sources.read_sources(data, SEED_TEXT)
    design = Design.of(examples, term_vectors(vectors))
    rows = believable_rows(examples, design)
    examples, design = [examples[row] for row in rows], design.only(rows)
    restricted = np.isin(design.categories, list(RESTRICTED))

    scores = np.empty(design.truth.shape)
    folds = site_folds([example.site for example in examples], FOLDS, 0)
    for train, test in bars(folds, "Fitting the SVM", FOLDS):
        weights, bias = favour_restricted(*design.fit(train), restricted)
        scores[test] = design.matrix[test] @ weights + bias
    guesses = [design.categories[column] for column in scores.argmax(axis=1)]
    terms = np.c_[np.diff(design.matrix.indptr), [len(count_terms(e.page)) for e in examples]]
    gate = HarmAwareGate.fit(examples, guesses, gate_input(scores, restricted, terms))

    # Blurbs and seed text are not what the filter will see, so its promises rest on real pages.
    real = np.isin([example.source for example in examples], sources.REAL_PAGES)
    right = np.array([g in (e.category, e.also) for e, g in zip(examples, guesses, strict=True)])
    votes = zip(gate.confidence[real], scores[real], strict=True)
    confidence = np.array([after_vetoes(*vote, design.categories, VETOES) for vote in votes])
    right = right[real]
    threshold = float(np.quantile(confidence, 1 - COVERAGE))
    coverage, accuracy = measure_point(confidence >= threshold, right)
    manifest = Manifest(
        categories=design.categories,
        threshold=threshold,
        coverage=coverage,
        accuracy=accuracy,
        curve=measure_curve(confidence, right),
        least_known=LEAST_KNOWN,
        vetoes=VETOES,
        name_categories=tuple(names.LEARNT),
        training={
            "licence": "CC BY-SA 4.0",
            "measured_on": int(real.sum()),
            "svm_accuracy": float(right.mean()),
            "examples": dict(sorted(Counter(e.category for e in examples).items())),
            "sources": dict(sorted(Counter(e.source for e in examples).items())),
        },
    )
    weights, bias = favour_restricted(*design.fit(np.arange(len(examples))), restricted)
    scorer = export.tabulate(design.vectorizer.terms_, design.vectorizer.idf_, weights, bias)
    files = pack(manifest, scorer, gate.forest, name_scorer)
    sample = slice(None, None, 50)
    pages = [example.page for example in examples[sample]]
    export.check_scores(Model(files), pages, design.matrix[sample] @ weights + bias)
    return files


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    data, vectors, out, *_ = *map(Path, sys.argv[1:]), SHIPPED
    export.save(build(data, vectors, name_table(data, vectors)), out)
    print(f"model {Model.load(out).id} is in {out}")
