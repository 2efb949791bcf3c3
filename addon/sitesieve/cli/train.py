"""sitesieve train"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitesieve.cli import output
from sitesieve.cli.options import Json

if TYPE_CHECKING:
    from sitesieve_model.model import Model
    from sitesieve_train.corpus import Example

app = typer.Typer()

Corpora = Annotated[
    list[Path],
    typer.Argument(
        metavar="CORPUS...",
        help="JSON Lines or CSV files, gzipped or not, or folders with a subfolder of HTML files "
        "for each category.",
    ),
]
Cost = Annotated[
    float | None,
    typer.Option(metavar="N", help="Count a wrong label as N needless rejections."),
]
TargetAccuracy = Annotated[
    float | None,
    typer.Option(
        metavar="A",
        help="Set the gate so that this share of labels is right, such as 0.95.",
        show_default="0.9 if the data allows",
    ),
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**31 - 1, help="The same corpus and seed give the same result.")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, help="Processes to use.", show_default="one for each core")
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The corpus files' encoding.", show_default="UTF-8"),
]
SkipBad = Annotated[
    bool, typer.Option("--skip-bad-rows", help="Report bad rows and go on without them.")
]

_CHOICES = (0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


@app.command()
def train(
    corpora: Corpora,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    target_accuracy: TargetAccuracy = None,
    cost: Cost = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    encoding: Encoding = None,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Train a model on labelled sites."""
    from sitesieve_train import export
    from sitesieve_train.fit import TrainingOptions, fit
    from sitesieve_train.progress import bars

    options = TrainingOptions(
        cost=cost, target_accuracy=target_accuracy, seed=seed, jobs=jobs or -1
    )
    export.check_destination(out)
    examples = load_examples(corpora, encoding, skip_bad)
    trained = fit(examples, options, bars)
    export.save(trained.files, out)
    for text in trained.notes:
        note(text)

    model, manifest = trained.model, trained.model.manifest
    record = {
        "model": model.id,
        "folder": str(out),
        "examples": len(examples),
        "categories": len(model.categories),
    }
    if as_json:
        figures = {"coverage": manifest.coverage, "accuracy": manifest.accuracy}
        output.json_line(record | figures | {"notes": trained.notes})
        return
    shares = {"coverage": percent(manifest.coverage), "accuracy": percent(manifest.accuracy)}
    output.fields(record | shares)
    output.say("\nCoverage and accuracy were measured on sites while they were held out.")
    _show_choices(model)


def _show_choices(model: "Model") -> None:
    from sitesieve_model.curve import Unreachable, point_for

    def coverage(accuracy: float) -> str:
        try:
            return percent(point_for(model.manifest.curve, accuracy).coverage)
        except Unreachable:
            return "out of reach"

    output.say("The policy file can ask for another accuracy without retraining:\n")
    output.table(
        ["accuracy", "coverage"], [(accuracy, coverage(accuracy)) for accuracy in _CHOICES]
    )


def load_examples(corpora: list[Path], encoding: str | None, skip_bad: bool) -> "list[Example]":
    from sitesieve_train.corpus import read_corpus, without_repeats
    from sitesieve_train.progress import bars

    examples = read_corpus(corpora, encoding=encoding, skip_bad=skip_bad, note=note, progress=bars)
    return without_repeats(examples, note)


def note(text: str) -> None:
    output.warn(f"note: {text}")


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
