"""What 300 reviews teach a model: python benchmarks/retraining.py DATA VECTORS [SOURCE]

DATA and VECTORS are as for train/recipe.py. The base model is that recipe without one source,
whose own labels then stand in for a reviewer's. Models are compared on content alone.
"""

import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from accuracy import pages

from sitesieve_model.categories import RESTRICTED
from sitesieve_model.model import Model
from sitesieve_model.page import read_page
from sitesieve_train.corpus import Example, read_corpus
from sitesieve_train.curves import measure_point
from sitesieve_train.evaluation import judge_all
from sitesieve_train.retraining.trial import try_out, why_unusable

REVIEWS = 300
DRAWS = 5


def base_without(source, data, vectors):
    """The model, and the sites that the other sources hold."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "train"))
    import recipe

    others = [file for file in data.glob("sites/*.gz") if file != source]
    with tempfile.TemporaryDirectory() as folder:
        (sites := Path(folder, "sites")).mkdir()
        for file in others:
            (sites / file.name).symlink_to(file.absolute())
        model = recipe.build(Path(folder), vectors, Model.load().names).model
    return model, {example.site for example in read_corpus(others)}


def at_random(_base, examples):
    return examples[:REVIEWS], examples[REVIEWS:]


def most_doubted(base, examples):
    """As a queue offers them. The rest is a half from which none was taken, and so is no easier."""
    half = len(examples) // 2
    by_confidence = sorted(examples[:half], key=lambda e: base.judge(e.page).confidence)
    return by_confidence[:REVIEWS], examples[half:]


def figures(model, rest, test, accuracy):
    on_rest, on_test = (judge_all(model, examples)[0] for examples in (rest, test))
    blocked = on_test.accepted & np.isin(on_test.guess, list(RESTRICTED))
    harmless = [not {e.category, e.also} & RESTRICTED for e in test]
    shares = {
        "rest: coverage at the base's accuracy": on_rest.best_coverage(accuracy),
        "rest: coverage at 90% accuracy": on_rest.best_coverage(0.9),
    }
    for name, answers in {"rest": on_rest, "test pages": on_test}.items():
        point = measure_point(answers.accepted, answers.right)
        shares[f"{name}: coverage"], shares[f"{name}: accuracy"] = point
    return {name: 100 * share for name, share in shares.items()} | {
        "test pages: caught": blocked[np.isin(on_test.truth, list(RESTRICTED))].sum(),
        "test pages: false blocks": blocked[harmless].sum(),
    }


def measure(choose, base, examples, test):
    before, after, promoted, seconds = [], [], 0, 0.0
    for draw in range(DRAWS):
        reviews, rest = choose(base, random.Random(draw).sample(examples, len(examples)))
        start = time.process_time()
        trial = try_out(base, base, [], reviews)
        seconds += time.process_time() - start
        promoted += trial.passed
        own = judge_all(base, rest)[0]
        accuracy = own.right[own.accepted].mean()
        before.append(figures(base, rest, test, accuracy))
        after.append(figures(trial.model, rest, test, accuracy))
    print(f"\n{len(reviews)} reviews, {choose.__name__}; the rest is {len(rest)} sites")
    print(f"promoted {promoted} of {DRAWS} times, in {seconds / DRAWS:.1f} s of CPU each")
    print(f"{'mean of all draws':<40}  base   new   change in a draw")
    for name in before[0]:
        old, new = (np.array([run[name] for run in runs], float) for runs in (before, after))
        span = f"{min(new - old):+.1f} to {max(new - old):+.1f}"
        print(f"{name:<40} {old.mean():5.1f} {new.mean():5.1f}   {span}")


def main(data, vectors, name="kaggle"):
    source = Path(data, "sites", f"{name}.jsonl.gz")
    base, known = base_without(source, Path(data), Path(vectors))
    by_site = {e.site: e for e in read_corpus([source]) if e.site not in known}
    examples = [replace(e, host="") for e in by_site.values() if not why_unusable(base, e)]
    test = [
        Example(read_page(body), row["category"], also=row["also"])
        for row, body in pages(Path(data, "test-pages.tar.xz"), "labels.tsv")
    ]
    print(f"base model {base.id}, without {name}; {len(test)} test pages")
    for choose in (at_random, most_doubted):
        measure(choose, base, examples, test)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
