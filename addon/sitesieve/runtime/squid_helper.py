"""The process of `sitesieve squid-helper`."""

import logging
import os
from collections.abc import Callable

import uvloop

from sitesieve.decision.engine import Engine
from sitesieve.home import Home
from sitesieve.runtime.jobs import PeriodicJobs
from sitesieve.runtime.wiring import live_components
from sitesieve.squid.helper import Helper


def run_helper(open_home: Callable[[], Home]) -> None:
    """Answer Squid until end of input or SIGTERM, then end the process."""
    # Standard error is Squid's cache.log.
    logging.basicConfig(format="%(asctime)s sitesieve| %(message)s", datefmt="%Y/%m/%d %H:%M:%S")
    logging.getLogger("sitesieve").setLevel(logging.INFO)

    def start() -> tuple[Engine, Callable[[], None]]:
        components = live_components(open_home(), behind_squid=True)
        return components.engine, PeriodicJobs(components).stop

    async def serve() -> None:
        started = await Helper(start).serve()
        os._exit(0 if started else 2)  # without waiting for threads stuck in a look-up or a read

    uvloop.run(serve())
