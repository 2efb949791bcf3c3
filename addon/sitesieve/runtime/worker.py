"""One worker process of `sitesieve run`: it serves clients."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable, Collection
from contextlib import suppress

import uvloop

from sitesieve.home import Home
from sitesieve.proxy.access import AccessControl
from sitesieve.proxy.addon import FilterAddon
from sitesieve.proxy.dialer import Dialer
from sitesieve.proxy.handover import Handover
from sitesieve.proxy.tunnel.listener import Listener
from sitesieve.runtime.jobs import PeriodicJobs
from sitesieve.runtime.status import WorkerStatus
from sitesieve.runtime.wiring import Components, live_components

_CLASSIFIER_START_SECONDS = 30


def run_worker(
    home: Home,
    sock: socket.socket,
    own_ports: Collection[int],
    classifier_socket: str,
    publish: Callable[[WorkerStatus], None],
) -> None:
    """Serve until SIGTERM. Clients may not reach `own_ports` of this machine through the proxy."""
    components = live_components(home, classifier_socket=classifier_socket)
    components.engine.admission.protect_ports(own_ports)
    uvloop.run(_serve(components, sock, publish))


async def _serve(
    components: Components, sock: socket.socket, publish: Callable[[WorkerStatus], None]
) -> None:
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    jobs = PeriodicJobs(components, maintenance=False)
    access, dialer = AccessControl(components.engine), Dialer()
    addon = FilterAddon(
        components.home, access, dialer, components.user_actions, components.user_views
    )
    handover = Handover(components.home, components.engine, addon)
    if classifier := components.classifier_client:
        with suppress(TimeoutError):
            await asyncio.wait_for(classifier.connected.wait(), _CLASSIFIER_START_SECONDS)
    listener = Listener(sock, access, dialer, handover.take)
    gc.freeze()
    while not stop.is_set():
        publish(jobs.status(listener.connection_count + handover.connection_count))
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), 1)
    listener.close()
    jobs.stop()
