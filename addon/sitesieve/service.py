"""`sitesieve run`: check everything, take the ports, then keep workers and console going."""

import gc
import logging
import os
import resource
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sitesieve import authority, ports
from sitesieve.console import login, server
from sitesieve.engine.engine import Engine
from sitesieve.home import Home
from sitesieve.proxy import tls_files, worker
from sitesieve.supervisor import supervise
from sitesieve_model.errors import InputError

log = logging.getLogger(__name__)


def serve(
    home: Home, listen: str, workers: int, console: str | None, say: Callable[[str], None]
) -> None:
    _prepare_process()
    engine = Engine(home, live=False)  # whatever would stop a worker stops us here instead
    engine.link.store.close()
    tls_files.ensure_authority(home)
    authority.certificate(home)
    sockets = ports.listen(listen, "--listen", workers)
    console_socket = _console_socket(console)
    own_ports = [sock.getsockname()[1] for sock in (sockets[0], console_socket) if sock]

    jobs: dict[str, Callable[[], None]] = {
        f"worker {number}": partial(worker.work, home, sock, own_ports, chores=number == 1)
        for number, sock in enumerate(sockets, 1)
    }
    lines = [
        f"sitesieve is listening on {ports.address_of(sockets[0])}",
        f"  policy   {home.policy}",
    ]
    if console_socket:
        jobs["console"] = partial(server.serve, home, console_socket)
        lines.append(f"  console  http://{ports.address_of(console_socket, reachable=True)}/")
        if password := login.first_password(home):
            lines.append(f"           its password, shown only this once: {password}")
    proxy = ports.address_of(sockets[0], reachable=True)
    say("\n".join([*lines, f"  try      curl -x http://{proxy} -I http://example.com/"]))
    if engine.settings.policy.mode == "monitor":
        log.warning('the policy has mode = "monitor": nothing is blocked')
    for source in engine.settings.lists.missing:
        log.warning("%s is not in use until it has been downloaded", source)
    del engine
    gc.collect()
    gc.freeze()  # or the collector would unshare the children's memory
    supervise(jobs, daily=partial(_mind_authority, home))


def _prepare_process() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("sitesieve").setLevel(logging.INFO)
    os.umask(0o077)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # a tunnel takes two descriptors
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _console_socket(console: str | None) -> socket.socket | None:
    if console == "off":
        return None
    try:
        return ports.listen(console or "8081", "--console")[0]
    except InputError:
        if console:
            raise
        return ports.listen("0", "--console")[0]


def _mind_authority(home: Home) -> None:
    with suppress(OSError, InputError):
        if warning := authority.expiry_warning(home):
            log.warning("%s", warning)
