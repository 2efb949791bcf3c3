"""`sitesieve run`: check everything, take the ports, then keep workers and console going."""

import gc
import logging
import socket
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import uvloop

from sitesieve import ports
from sitesieve.console import login
from sitesieve.console.address import exposure_warning, own_names
from sitesieve.decision.engine import Engine
from sitesieve.decision.records import Request
from sitesieve.home import Home
from sitesieve.proxy.mitm_compat import certificates
from sitesieve.runtime import worker
from sitesieve.runtime.status import Board
from sitesieve.runtime.supervisor import supervise
from sitesieve.tls import authority
from sitesieve.verdicts import remote
from sitesieve_model.errors import InputError
from sitesieve_model.page import read_page

_WORKERS_PER_CLASSIFIER = 2

log = logging.getLogger(__name__)


def serve(
    home: Home,
    listen: str,
    workers: int,
    console: str | None,
    console_names: Sequence[str],
    metrics: str | None,
    say: Callable[[str], None],
) -> None:
    names = own_names(console or "", console_names, "--console-name")
    _start_logging()
    ports.allow_many_sockets()
    _check(home)
    sockets = ports.listen(listen, "--listen", workers)
    for_console = _side_socket(console, "--console", "8081")
    for_metrics = _side_socket(metrics, "--metrics", "8082")
    own_ports = [sock.getsockname()[1] for sock in (sockets[0], for_console, for_metrics) if sock]

    board, folder = Board(workers), tempfile.TemporaryDirectory(prefix="sitesieve-")
    paths = [f"{folder.name}/classifier-{n // _WORKERS_PER_CLASSIFIER}" for n in range(workers)]
    jobs: dict[str, Callable[[], None]] = {
        f"worker {n + 1}": partial(worker.work, home, sock, own_ports, paths[n], board, n)
        for n, sock in enumerate(sockets)
    }
    for_names = [socket.create_server(at, family=socket.AF_UNIX) for at in dict.fromkeys(paths)]
    classifiers = {
        f"classifier {n + 1}": partial(_classifier, home, sock, chores=n == 0)
        for n, sock in enumerate(for_names)
    }
    jobs |= classifiers
    lines = [f"sitesieve is listening on {ports.address_of(sockets[0])}"]
    lines.append(f"  policy   {home.policy}")
    if for_console:
        jobs["console"] = partial(_console, home, for_console, names)
        if warning := exposure_warning(for_console):
            log.warning("%s", warning)
        lines.append(f"  console  {ports.url_of(for_console)}/")
        if password := login.first_password(home):
            lines.append(f"           its password, shown only this once: {password}")
    if for_metrics:
        jobs["metrics"] = partial(_metrics, home, board, for_metrics)
        lines.append(f"  metrics  {ports.url_of(for_metrics)}/metrics")
    lines.append(f"  try      curl -x {ports.url_of(sockets[0])} -I http://example.com/")
    home.remember_store()
    say("\n".join(lines))
    gc.freeze()  # or the collector would unshare the children's memory
    with folder:
        supervise(jobs, daily=partial(_mind_authority, home))


def _check(home: Home) -> None:
    """Whatever would stop a worker stops the start instead."""
    engine = Engine(home, live=False)
    engine.link.store.close()
    # Tables that load on first use: the children then share them, and no first visit waits.
    engine.decide(Request("127.0.0.1", "example.com"))
    engine.settings.model.judge(read_page(b"<title>Example</title>an example"), "example.com")
    certificates.ensure_authority(home)
    authority.certificate(home)
    if engine.settings.policy.mode == "monitor":
        log.warning('the policy has mode = "monitor": nothing is blocked')
    for source in engine.settings.lists.missing:
        log.warning("%s is not in use until it has been downloaded", source)


def _classifier(home: Home, sock: socket.socket, chores: bool) -> None:
    engine = Engine.resume(home, remote.KEPT_VERDICTS)
    uvloop.run(remote.serve(engine, sock, chores=chores))


def _console(home: Home, sock: socket.socket, names: Sequence[str]) -> None:
    from sitesieve.console import server  # in the child, so that filtering does not wait for it

    server.serve(home, sock, names)


def _metrics(home: Home, board: Board, sock: socket.socket) -> None:
    from sitesieve.runtime import metrics

    metrics.serve(home, board, sock)


def _start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("sitesieve").setLevel(logging.INFO)


def _side_socket(given: str | None, option: str, usual: str) -> socket.socket | None:
    """The filter does not fail to start over a port that nobody asked for."""
    if given == "off":
        return None
    try:
        return ports.listen(given or usual, option)[0]
    except InputError:
        if given:
            raise
        return ports.listen("0", option)[0]


def _mind_authority(home: Home) -> None:
    with suppress(OSError, InputError):
        if warning := authority.expiry_warning(home):
            log.warning("%s", warning)
