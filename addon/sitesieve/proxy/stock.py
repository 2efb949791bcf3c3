"""The filter inside a stock mitmproxy, which this sets up for filtering instead of debugging."""

import logging
import os
from pathlib import Path

from mitmproxy import addonmanager, connection, ctx
from mitmproxy.proxy.mode_specs import ProxyMode, UpstreamMode
from yarl import URL

from sitesieve.decision.engine import Engine
from sitesieve.home import Home
from sitesieve.proxy.access import Doorman
from sitesieve.proxy.addon import Filter
from sitesieve.proxy.mitm_compat import certificates
from sitesieve.runtime.jobs import Upkeep
from sitesieve_model.errors import InputError

SAFE_OPTIONS = {
    "connection_strategy": "lazy",  # or a blocked origin still sees TCP and TLS
    "rawtcp": False,
    "stream_large_bodies": None,  # it would deliver a refused upload
    "store_streamed_bodies": False,
    "validate_inbound_headers": True,
}
_MODES = ("regular", "upstream", "socks5", "transparent")

log = logging.getLogger(__name__)


def hush() -> None:
    """mitmproxy logs each connection, and a malformed request line whole, with its query."""
    logging.getLogger("mitmproxy.proxy.server").setLevel(logging.ERROR)


class Stock:
    name = "sitesieve-setup"

    def __init__(self) -> None:
        self.addons: list[Filter] = []
        self._upkeep: Upkeep | None = None
        self._doorman: Doorman | None = None
        self._tried = False

    def load(self, loader: addonmanager.Loader) -> None:
        state = os.environ.get("SITESIEVE_STATE", "")
        loader.add_option("sitesieve_state", str, state, "Folder for the store, logs and CA.")
        loader.add_option("sitesieve_policy", str, "", "The policy file.")
        store = os.environ.get("SITESIEVE_STORE", "")
        loader.add_option("sitesieve_store", str, store, "A postgresql:// URL for a shared store.")

    def configure(self, _: set[str]) -> None:
        if not self._tried:
            self._tried = True
            try:
                self._start()
            except (InputError, OSError) as error:
                log.error("%s", error)  # an error at start-up stops mitmproxy
        unsafe = {k: safe for k, safe in SAFE_OPTIONS.items() if getattr(ctx.options, k) != safe}
        if unsafe:
            ctx.options.update(**unsafe)

    def client_connected(self, client: connection.Client) -> None:
        if not self.addons:
            client.error = "sitesieve has not started"

    async def running(self) -> None:
        if not self._doorman:
            return
        proxyserver = ctx.master.addons.get("proxyserver")
        # A script is loaded only after mitmproxy has begun to listen, by default on all interfaces.
        for server in proxyserver.servers:
            if ctx.options.listen_host and server.is_running:
                await server.stop()
                await server.start()
        self._doorman.own_ports.update(address[1] for address in proxyserver.listen_addrs())
        self.addons = [ctx.master.addons.register(Filter(self._doorman))]

    def done(self) -> None:
        """Also called when the script is reloaded or removed, which must leave no open proxy."""
        if self._upkeep:
            self._upkeep.stop()
        ctx.options.update(server=False)
        ctx.master.shutdown()

    def _start(self) -> None:
        hush()
        options = ctx.options
        modes = [ProxyMode.parse(spec) for spec in options.mode]
        for mode in modes:
            if mode.type_name not in _MODES:
                raise InputError(f"sitesieve filters in these modes only: {', '.join(_MODES)}")
        state, policy = (
            Path(p) if p else None for p in (options.sitesieve_state, options.sitesieve_policy)
        )
        home = Home.at(state, policy, options.sitesieve_store or None)
        engine = Engine(home, live=True, upstream=_upstream(modes, options.upstream_auth))
        certificates.ensure_authority(home)
        # The policy admits clients; mitmdump's own log would print query strings.
        defaults = {
            "listen_host": "127.0.0.1",
            "confdir": str(home.authority),
            "block_global": False,
            "flow_detail": 0,
            "tcp_timeout": engine.settings.policy.network.idle_timeout,
        }
        options.update(
            **{k: v for k, v in defaults.items() if k in options and not options.has_changed(k)}
        )
        self._upkeep = Upkeep(engine)
        self._doorman = Doorman(engine)
        log.info("sitesieve is filtering by %s", home.policy)


def _upstream(modes: list[ProxyMode], credentials: str | None) -> str | None:
    for mode in modes:
        if isinstance(mode, UpstreamMode):
            user, _, password = (credentials or "").partition(":")
            host, port = mode.address
            url = URL.build(scheme=mode.scheme, host=host, port=port)
            return str(url.with_user(user).with_password(password) if user else url)
    return None
