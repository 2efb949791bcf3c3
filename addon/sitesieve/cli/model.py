"""sitesieve model"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from sitesieve.cli import output
from sitesieve.cli.options import Json, ModelDir, PolicyFile, State, StoreUrl, actor, open_store

if TYPE_CHECKING:
    from sitesieve_model.model import Model

app = typer.Typer(name="model", help="Describe, list and change models.", no_args_is_help=True)

_ACCURACIES = (0.9, 0.95, 0.97)


@app.command()
def info(
    model: ModelDir = None,
    state: State = None,
    policy: PolicyFile = None,
    store: StoreUrl = None,
    json: Json = False,
) -> None:
    """Describe a model: its categories, its data and what its gate gives."""
    from sitesieve.registry.models import model_in_use
    from sitesieve_model.model import Model

    facts = _facts(Model.load(model) if model else model_in_use(*open_store(state, policy, store)))
    if json:
        output.json_line(facts)
    else:
        output.fields(_readable(facts))


@app.command("list")
def list_models(
    state: State = None, policy: PolicyFile = None, store: StoreUrl = None, json: Json = False
) -> None:
    """List the models, newest first."""
    from datetime import datetime

    from sitesieve.registry.models import catalogue
    from sitesieve.registry.promotion import BASE

    rows = []
    for entry in catalogue(*open_store(state, policy, store)):
        manifest = entry.manifest
        added = datetime.fromtimestamp(entry.added_at).astimezone() if entry.added_at else None
        # A retrained model carries its base's figures, which were not measured on it.
        own = manifest is not None and BASE not in manifest.training
        figures = (manifest.coverage, manifest.accuracy) if manifest and own else (None, None)
        if json:
            output.json_line(
                {
                    "id": entry.id,
                    "in_use": entry.in_use,
                    "shipped": added is None,
                    "added": added and added.isoformat(timespec="seconds"),
                    "note": entry.note,
                    "readable": manifest is not None,
                    "categories": manifest.categories if manifest else None,
                    "coverage": figures[0],
                    "accuracy": figures[1],
                }
            )
        note = entry.note if manifest else f"unreadable by this release; {entry.note}"
        mark, when = "*" * entry.in_use, added and f"{added:%Y-%m-%d %H:%M}"
        rows.append([mark, entry.id, when, *map(_percent, figures), note])
    if not json:
        output.table(["in use", "id", "added", "coverage", "accuracy", "note"], rows)


@app.command()
def use(
    choice: Annotated[
        str,
        typer.Argument(metavar="MODEL", help='A folder, an id from `model list`, or "shipped".'),
    ],
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What `model list` says of a new model.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it lacks categories that the policy restricts.")
    ] = False,
    state: State = None,
    policy: PolicyFile = None,
    store: StoreUrl = None,
    json: Json = False,
) -> None:
    """Put a model in use, on every machine that shares the store."""
    from sitesieve.registry import promotion

    home, opened = open_store(state, policy, store)
    _announce(promotion.use(home, opened, choice, actor(), note, force=force).id, json)


@app.command()
def rollback(
    state: State = None, policy: PolicyFile = None, store: StoreUrl = None, json: Json = False
) -> None:
    """Return to the model that was in use before this one."""
    from sitesieve.registry import promotion

    _announce(promotion.rollback(*open_store(state, policy, store), actor()).id, json)
    if not json:
        output.say("The labels stay. Correct any wrong ones, or `retrain` will learn them again.")


def _announce(model_id: str, json: bool) -> None:
    if json:
        output.json_line({"model": model_id})
    else:
        output.say(f"Model {model_id} is in use. Running proxies change to it by themselves.")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _facts(model: "Model") -> dict[str, Any]:
    from contextlib import suppress

    from sitesieve.registry.promotion import BASE
    from sitesieve_model.categories import RESTRICTED
    from sitesieve_model.curve import Unreachable, point_for

    manifest = model.manifest
    coverage_at = {}
    for accuracy in _ACCURACIES:
        with suppress(Unreachable):
            coverage_at[accuracy] = point_for(manifest.curve, accuracy).coverage
    return {
        "id": model.id,
        "format": manifest.format,
        "base": manifest.training.get(BASE),
        "licence": manifest.training.get("licence"),
        "categories": model.categories,
        "restricted": [name for name in model.categories if name in RESTRICTED],
        "name_categories": manifest.name_categories,
        "terms": len(model.scorer.terms),
        "trees": len(model.forest.roots),
        "threshold": manifest.threshold,
        "coverage": manifest.coverage,
        "accuracy": manifest.accuracy,
        "coverage_at": coverage_at,
        "training": manifest.training,
    }


def _readable(facts: dict[str, Any]) -> dict[str, str]:
    training = facts["training"]
    measured = f"{facts['coverage']:.1%} labelled"
    if facts["accuracy"] is not None:
        measured += f", {facts['accuracy']:.1%} of those rightly"
    if "measured_on" in training:
        measured += f" ({training['measured_on']} real pages, cross-validated)"
    if facts["base"]:
        measured += "; measured before retraining"
    examples, sources = training.get("examples"), training.get("sources")
    lines = {
        "model": f"{facts['id']} (format {facts['format']})",
        "retrained from": facts["base"],
        "licence": facts["licence"],
        "restricted": " ".join(facts["restricted"]),
        "categories": " ".join(c for c in facts["categories"] if c not in facts["restricted"]),
        "by name alone": " ".join(facts["name_categories"]),
        "size": f"{facts['terms']:,} terms, {facts['trees']} trees",
        "examples": examples and f"{sum(examples.values()):,}",
        "sources": sources and " ".join(sources),
        "gate": f"accepts a confidence of {facts['threshold']:.2f} or more",
        "held-out sites": measured,
    }
    for accuracy, coverage in facts["coverage_at"].items():
        lines[f"accuracy = {accuracy}"] = f"{coverage:.1%} labelled"
    return {name: text for name, text in lines.items() if text}
