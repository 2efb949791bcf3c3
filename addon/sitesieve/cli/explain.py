"""sitesieve explain"""

from typing import Annotated

import typer

from sitesieve.cli import output
from sitesieve.cli.options import Json, PolicyFile, State, StoreUrl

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
    fetch: Annotated[bool, typer.Option(help="Fetch an unknown site's front page.")] = True,
    state: State = None,
    policy: PolicyFile = None,
    store: StoreUrl = None,
    json: Json = False,
) -> None:
    """Show each step of the decision that the proxy would take. Nothing is stored."""
    import asyncio

    from sitesieve.decision import explain as telling
    from sitesieve.decision.engine import Engine
    from sitesieve.home import Home

    request = telling.request_for(url, client, user)
    engine = Engine(Home.at(state, policy, store), live=False)
    now = telling.moment(at, engine.settings.policy) if at else None
    request, decision = asyncio.run(telling.rehearse(engine, request, now, fetch=fetch))
    steps = telling.steps(engine, request, decision)
    if json:
        keys = ("action", "site", "group", "state", "category", "reason", "would")
        output.json_line({key: getattr(decision, key) for key in keys} | {"steps": dict(steps)})
    else:
        output.fields(dict(steps))
