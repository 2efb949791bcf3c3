"""Options that many commands share, and who gave the command."""

import getpass
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sitesieve.home import Home
    from sitesieve.store.database import Store

State = Annotated[
    Path | None,
    typer.Option(
        "--state",
        envvar="SITESIEVE_STATE",
        metavar="DIR",
        help="Folder for the store, logs and certificates.",
        show_default="your user data folder",
    ),
]
PolicyFile = Annotated[
    Path | None,
    typer.Option(
        "--policy", metavar="FILE", help="The policy file.", show_default="policy.toml in --state"
    ),
]
StoreUrl = Annotated[
    str | None,
    typer.Option(
        "--store",
        envvar="SITESIEVE_STORE",
        metavar="URL",
        help="A postgresql:// URL, to share a store between machines.",
        show_default="SQLite in --state",
    ),
]
ModelDir = Annotated[
    Path | None,
    typer.Option("--model", metavar="DIR", help="A model folder.", show_default="the one in use"),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines and nothing else.")]


def open_store(state: Path | None, policy: Path | None, url: str | None) -> tuple["Home", "Store"]:
    from sitesieve.home import Home
    from sitesieve.store.database import Store

    home = Home.at(state, policy, url)
    return home, Store(home.database)


def actor() -> str:
    """The name for the audit trail."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (OSError, KeyError):  # a container's user may have no name
        return f"uid {os.getuid()}"
