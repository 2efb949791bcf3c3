"""sitesieve retrain, and sitesieve model list, use and rollback"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitesieve.cli import model, output
from sitesieve.cli.options import Json, PolicyFile, State, StoreUrl, actor

if TYPE_CHECKING:
    from sitesieve.home import Home
    from sitesieve.store.database import Store

app = typer.Typer()


@app.command()
def retrain(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the result, and leave the model as it is.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save the new model, passed or not.")
    ] = None,
    show: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many changed verdicts to list.")
    ] = 20,
    state: State = None,
    policy: PolicyFile = None,
    store: StoreUrl = None,
    json: Json = False,
) -> None:
    """Adapt the model to the reviews, and use it if no worse."""
    from sitesieve.cli import retrain_output, retraining

    report = retraining.retrain(*_open(state, policy, store), actor(), dry_run=dry_run, out=out)
    if json:
        retrain_output.as_json(report)
    else:
        retrain_output.as_text(report, show)


@model.app.command("list")
def list_models(
    state: State = None, policy: PolicyFile = None, store: StoreUrl = None, json: Json = False
) -> None:
    """List the models, newest first."""
    from datetime import datetime

    from sitesieve.models import catalogue
    from sitesieve.promotion import BASE

    rows = []
    for entry in catalogue(*_open(state, policy, store)):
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


@model.app.command()
def use(
    choice: Annotated[
        str,
        typer.Argument(metavar="MODEL", help='A folder, an id from `model list`, or "shipped".'),
    ],
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What `model list` says of a new model.")
    ] = None,
    state: State = None,
    policy: PolicyFile = None,
    store: StoreUrl = None,
    json: Json = False,
) -> None:
    """Put a model in use, on every machine that shares the store."""
    from sitesieve import promotion

    _announce(promotion.use(*_open(state, policy, store), choice, actor(), note).id, json)


@model.app.command()
def rollback(
    state: State = None, policy: PolicyFile = None, store: StoreUrl = None, json: Json = False
) -> None:
    """Return to the model that was in use before this one."""
    from sitesieve import promotion

    _announce(promotion.rollback(*_open(state, policy, store), actor()).id, json)


def _open(state: Path | None, policy: Path | None, url: str | None) -> tuple["Home", "Store"]:
    from sitesieve.home import Home
    from sitesieve.store.database import Store

    home = Home.at(state, policy, url)
    return home, Store(home.database)


def _announce(model_id: str, json: bool) -> None:
    if json:
        output.json_line({"model": model_id})
    else:
        output.say(f"Model {model_id} is in use. Running proxies change to it by themselves.")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
