"""sitesieve evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitesieve.cli import output
from sitesieve.cli.options import Json
from sitesieve.cli.train import (
    Corpora,
    Cost,
    Encoding,
    Jobs,
    Seed,
    SkipBad,
    TargetAccuracy,
    load_examples,
    note,
    percent,
)
from sitesieve_model.errors import InputError

if TYPE_CHECKING:
    from sitesieve_train.evaluation import Answers
    from sitesieve_train.recipe import Recipe

app = typer.Typer()


@app.command()
def evaluate(
    corpora: Corpora,
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Measure this model on the whole corpus; train nothing."),
    ] = None,
    shipped_recipe: Annotated[
        Path | None,
        typer.Option(
            metavar="VECTORS",
            help="Measure the shipped model's recipe, with this file from train/embed.py, "
            "in place of the default recipe.",
        ),
    ] = None,
    target_accuracy: TargetAccuracy = None,
    cost: Cost = None,
    seed: Seed = 0,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="Average over this many seeds, from --seed up.")
    ] = 1,
    recipe_only: Annotated[
        bool, typer.Option("--recipe-only", help="Leave out the paper's methods, to save time.")
    ] = False,
    plots: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw curves.png and confusion.png here.")
    ] = None,
    jobs: Jobs = None,
    encoding: Encoding = None,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Measure methods or a model on a corpus. Methods are trained on 90% of its sites."""
    from dataclasses import replace

    from sitesieve_model.model import Model
    from sitesieve_train.comparison import MARGIN_CONTROL, compare
    from sitesieve_train.default_recipe import DEFAULT_ACCURACY
    from sitesieve_train.evaluation import Answers, judge_all
    from sitesieve_train.fit import TrainingOptions
    from sitesieve_train.paper import PAPER_COST
    from sitesieve_train.progress import bars

    if model and (cost is not None or repeats > 1):
        raise InputError("--cost and --repeats are for training, and --model trains nothing")
    if model and shipped_recipe:
        raise InputError("--shipped-recipe is for training, and --model trains nothing")
    options = TrainingOptions(cost=cost, jobs=jobs or -1)
    if target_accuracy is not None or shipped_recipe:
        # The cost is then for the paper's methods alone.
        options = replace(options, cost=None, target_accuracy=target_accuracy)
    if plots:
        _prepare_plots(plots)
    loaded = Model.load(model) if model else None
    recipe = _recipe(shipped_recipe)
    examples = load_examples(corpora, encoding, skip_bad)

    runs: list[dict[str, Answers]] = []
    if loaded:
        unknown = {example.category for example in examples} - set(loaded.categories)
        if unknown:
            note(f"the model can never give these categories: {', '.join(sorted(unknown))}")
        gated, margin = judge_all(loaded, examples, target_accuracy, bars)
        runs.append({MARGIN_CONTROL: margin, f"model {loaded.id}": gated})
        heading = f"{len(examples)} examples. Any that the model was trained on will flatter it."
    else:
        paper_cost = None if recipe_only else cost or PAPER_COST
        for run_seed in range(seed, seed + repeats):
            run_options = replace(options, seed=run_seed)
            run, notes = compare(examples, recipe, run_options, paper_cost, bars)
            runs.append(run)
            for text in notes:
                note(text)
        seeds = f"seed {seed}" if repeats == 1 else f"mean of seeds {seed} to {seed + repeats - 1}"
        costing = f", cost {paper_cost:g}" if paper_cost else ""
        heading = f"{len(examples)} examples, a tenth of the sites held out, {seeds}{costing}."
        if shipped_recipe:
            measured = sum(len(run[recipe.name].truth) for run in runs)
            heading += f" Only the {measured} held-out real pages are measured."

    results = {name: [run[name] for run in runs] for name in runs[0]}
    accuracy = target_accuracy or DEFAULT_ACCURACY
    _report(heading, results, accuracy, as_json)
    if plots:
        from sitesieve_train.plots import draw_confusions, draw_curves

        pooled = {name: Answers.pooled(each) for name, each in results.items()}
        draw_curves(pooled, accuracy, plots / "curves.png")
        draw_confusions([*pooled.values()][-1], plots / "confusion.png")
        note(f"drew {plots / 'curves.png'} and {plots / 'confusion.png'}")
    elif not as_json:
        output.say("\nAdd --plots DIR to draw the curves and the confusion matrix.")


def _recipe(vectors: Path | None) -> "Recipe":
    from sitesieve_train.default_recipe import DefaultRecipe
    from sitesieve_train.shipped.recipe import ShippedRecipe
    from sitesieve_train.shipped.vectors import read_term_vectors

    return ShippedRecipe(read_term_vectors(vectors)) if vectors else DefaultRecipe()


def _prepare_plots(folder: Path) -> None:
    """Fail now if drawing would fail after the long work."""
    from importlib.util import find_spec

    if not find_spec("matplotlib"):
        raise InputError("--plots needs matplotlib: install sitesieve with its `plots` extra")
    folder.mkdir(parents=True, exist_ok=True)


def _report(
    heading: str, results: "dict[str, list[Answers]]", accuracy: float, as_json: bool
) -> None:
    """Every method's figures, and the detail of the last, which is the one in use."""
    from dataclasses import asdict

    from sitesieve_train.evaluation import Answers, by_category, by_method

    methods = [by_method(name, runs, accuracy) for name, runs in results.items()]
    ours = Answers.pooled(results[methods[-1].method])
    categories = by_category(ours)
    if as_json:
        for record in (*map(asdict, methods), *map(asdict, categories)):
            output.json_line(record)
        return
    output.say(f"{heading}\n")
    output.table(
        ["method", "coverage", "accuracy", f"best coverage at {accuracy * 100:g}%"],
        [(m.method, *map(percent, (m.coverage, m.accuracy, m.best_coverage))) for m in methods],
    )
    output.say(f"\nBy category, for the {methods[-1].method}:\n")
    output.table(
        ["category", "sites", "labelled", "precision", "recall"],
        [
            (c.category, c.sites, c.labelled, *map(percent, (c.precision, c.recall)))
            for c in categories
        ],
    )
