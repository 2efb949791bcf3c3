"""sitesieve grant"""

import re
import time
from typing import Annotated

import typer

from sitesieve.cli import output
from sitesieve.cli.options import (
    Json,
    PolicyFile,
    State,
    StoreUrl,
    actor,
    check_group,
    policy_in_force,
)
from sitesieve_model.errors import InputError

_UNITS = {"seconds": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600, "days": 86_400}
_LONGEST = 366 * 86_400

app = typer.Typer()


@app.command()
def grant(
    site: Annotated[
        str | None, typer.Argument(metavar="SITE", help="A name; it covers its subdomains.")
    ] = None,
    client: Annotated[str | None, typer.Option(metavar="IP", help="For this client.")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="For this proxy user.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="For this group.")] = None,
    length: Annotated[str, typer.Option("--for", metavar="TIME", help="As 10m, 2h or 1d.")] = "1h",
    show: Annotated[bool, typer.Option("--list", help="Show the grants in force.")] = False,
    revoke: Annotated[int | None, typer.Option(metavar="ID", help="End a grant now.")] = None,
    state: State = None,
    policy: PolicyFile = None,
    store: StoreUrl = None,
    json: Json = False,
) -> None:
    """Allow a site for a while, for a client, a user or a group."""
    from sitesieve.home import Home
    from sitesieve.logs.accesslog import timestamp
    from sitesieve.store import grants
    from sitesieve.store.database import Store

    if sum((site is not None, show, revoke is not None)) != 1:
        raise InputError("give one of SITE, --list and --revoke")
    if site and not (client or user or group):
        raise InputError("say whom it is for: --client, --user or --group (default is a group too)")
    home, now = Home.at(state, policy, store), time.time()
    if group:
        check_group(group, home, policy_in_force(home))
    with Store(home.database).write() as db:
        if site:
            new = grants.Grant(_name(site), now + _seconds(length), _address(client), user, group)
            found = [grants.add(db, new, actor())]
        elif revoke is not None:
            found = [grants.revoke(db, revoke, actor())]
        else:
            found = [held for held in grants.live(db, now) if not held.past_warning]
    for held in found:
        if json:
            whom = {"client": held.client, "user": held.user, "group": held.group}
            output.json_line(
                {"id": held.id, "site": held.site, **whom, "until": timestamp(held.until)}
            )
        else:
            end = "revoked" if revoke is not None else f"until {timestamp(held.until)}"
            output.say(f"grant {held.id}: {held.site} for {held.holder}, {end}")
    if not found:
        output.warn("No grants are in force.")


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+)", text.strip().lower())
    unit = next((n for word, n in _UNITS.items() if match and word.startswith(match[2])), 0)
    if not (match and 0 < float(match[1]) * unit <= _LONGEST):
        raise InputError(f'--for: "{text}" is not a time such as 10m, 2h or 1d, of a year at most')
    return float(match[1]) * unit


def _name(text: str) -> str:
    from sitesieve_model import hosts

    host = hosts.name_of(text)
    if hosts.is_suffix(host) and "." in host:
        raise InputError(f'"{host}" is shared by many sites; name one of them')
    return host


def _address(text: str | None) -> str | None:
    from sitesieve_model import hosts

    return text and hosts.address(text)
