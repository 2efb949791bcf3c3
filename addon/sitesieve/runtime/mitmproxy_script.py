"""For a stock mitmproxy: mitmdump -s "$(sitesieve script)"."""

from sitesieve.home import Home
from sitesieve.proxy.access import AccessControl
from sitesieve.proxy.addon import FilterAddon
from sitesieve.proxy.dialer import Dialer
from sitesieve.proxy.stock import StartedFilter, StockSetup
from sitesieve.runtime.jobs import PeriodicJobs
from sitesieve.runtime.wiring import live_components


def _start(home: Home, upstream: str | None) -> StartedFilter:
    components = live_components(home, needs_store=True, upstream=upstream)
    access = AccessControl(components.engine)
    addon = FilterAddon(home, access, Dialer(), components.user_actions, components.user_views)
    return StartedFilter(components.engine, addon, PeriodicJobs(components).stop)


addons = [StockSetup(_start)]
