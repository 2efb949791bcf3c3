"""What the addon keeps about each client connection that mitmproxy carries."""

from dataclasses import dataclass, field

from sitesieve.fetch.routes import Address
from sitesieve.proxy.access import Tunnel
from sitesieve.proxy.login import Credentials
from sitesieve.proxy.mitm_compat.connections import ConnectionControl
from sitesieve.proxy.replies import Reply
from sitesieve.proxy.watchlist import Watch


@dataclass
class Session:
    connection: ConnectionControl
    client: str
    credentials: Credentials | None = None
    """From SOCKS, which sends them before anything else."""
    tunnel: Tunnel | None = None
    page_only: bool = False
    """Its TLS was opened only to show our page, and nothing in it may be passed on."""
    failure: Reply | None = None
    """That page, where the site cannot be reached."""
    addresses: list[Address] | None = None
    """Where the last allowed request may go. Nothing else is ever dialled."""
    reroute: str | None = None
    watches: dict[str, Watch] = field(default_factory=dict)
    """By flow id, or by "" for the tunnel."""
