"""sitesieve run, and the two commands that set up its clients and stock mitmproxy."""

from pathlib import Path
from typing import Annotated

import typer

from sitesieve.cli import output
from sitesieve.cli.options import PolicyFile, State, StoreUrl

app = typer.Typer()


@app.command()
def run(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="0.0.0.0:8080 serves other machines too.")
    ] = "127.0.0.1:8080",
    workers: Annotated[int, typer.Option(min=1, max=256, help="Proxy processes.")] = 1,
    console: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help='Where the review console listens, or "off".',
            show_default="127.0.0.1:8081, or a free port",
        ),
    ] = None,
    console_name: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="A name by which browsers reach it. May be repeated."),
    ] = None,
    metrics: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help='Where /metrics and /health are served, or "off".',
            show_default="127.0.0.1:8082, or a free port",
        ),
    ] = None,
    state: State = None,
    policy: PolicyFile = None,
    store: StoreUrl = None,
) -> None:
    """Run the filtering proxy and the review console."""
    from sitesieve.proxy.mitm_compat.imports import skip_stock_addons

    skip_stock_addons()
    from sitesieve.home import Home
    from sitesieve.runtime.service import serve

    home = Home.at(state, policy, store)
    serve(home, listen, workers, console, console_name or (), metrics, output.say)


@app.command()
def ca(
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it here.")] = None,
    state: State = None,
) -> None:
    """Print the CA certificate for clients to trust. Its key is never printed."""
    from sitesieve.home import Home
    from sitesieve.proxy.mitm_compat.certificates import ensure_authority
    from sitesieve.tls import authority

    ensure_authority(home := Home.at(state))
    if out:
        out.write_bytes(authority.certificate_pem(home))
        out.chmod(0o644)
    else:
        print(authority.certificate_pem(home).decode(), end="")
    if warning := authority.expiry_warning(home):
        output.warn(warning)


@app.command()
def script() -> None:
    """Print the addon's path. Use it so: mitmdump -s "$(sitesieve script)"."""
    print(Path(__file__).parents[1] / "runtime" / "mitmproxy_script.py")
