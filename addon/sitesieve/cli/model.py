"""sitesieve model info"""

from typing import TYPE_CHECKING, Any

import typer

from sitesieve.cli import output
from sitesieve.cli.options import Json, ModelDir, PolicyFile, State, StoreUrl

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
    from sitesieve.home import Home
    from sitesieve.models import model_in_use
    from sitesieve.store.database import Store
    from sitesieve_model.model import Model

    if model:
        facts = _facts(Model.load(model))
    else:
        home = Home.at(state, policy, store)
        facts = _facts(model_in_use(home, Store(home.database)))
    if json:
        output.json_line(facts)
    else:
        output.fields(_readable(facts))


def _facts(model: "Model") -> dict[str, Any]:
    from contextlib import suppress

    from sitesieve.promotion import BASE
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
