"""sitesieve explain"""

from typing import Annotated

import typer

from sitesieve.cli import output
from sitesieve.cli.options import Json, PolicyFile, State, StoreUrl, open_store, settings_in_force

app = typer.Typer()


@app.command()
def explain(
    url: Annotated[str, typer.Argument(metavar="URL", help="A web address or a host name.")],
    client: Annotated[str, typer.Option(metavar="IP", help="Who asks.")] = "127.0.0.1",
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Their proxy login.")] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="ISO-TIME", help="When; in the policy's time zone unless it says."),
    ] = None,
    fetch: Annotated[
        bool, typer.Option(help="Resolve the name, and fetch an unknown site's front page.")
    ] = True,
    state: State = None,
    policy: PolicyFile = None,
    store: StoreUrl = None,
    json: Json = False,
) -> None:
    """Show each step of the decision that the proxy would take. Nothing is stored."""
    import asyncio

    from sitesieve.decision import explain as explaining
    from sitesieve.runtime.wiring import read_only_engine

    request = explaining.request_for(url, client, user)
    home, opened = open_store(state, policy, store)
    engine = read_only_engine(opened, settings_in_force(home, opened))
    now = explaining.parse_time(at, engine.settings.policy) if at else None
    found = asyncio.run(explaining.explain(engine, request, now, fetch=fetch))
    if json:
        keys = ("action", "site", "group", "state", "category", "reason", "would")
        fields = {key: getattr(found.decision, key) for key in keys}
        output.json_line(fields | {"steps": dict(found.steps)})
    else:
        output.fields(dict(found.steps))
