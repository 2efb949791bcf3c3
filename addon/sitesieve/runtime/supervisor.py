"""Running jobs in child processes: each is replaced if it dies, and none outlives its parent."""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from sitesieve.runtime import allocator
from sitesieve_model.errors import InputError

STOP_SECONDS = 8
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_RESTART_SECONDS = 1
_RELEASE_SECONDS = 10

log = logging.getLogger(__name__)


def supervise(jobs: Mapping[str, Callable[[], None]], daily: Callable[[], None]) -> None:
    """Return on SIGTERM or SIGINT, once the children have stopped. The caller has no threads."""
    # Children read one end of this pipe. It closes when we die, even by kill -9.
    parent_pipe = os.pipe()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    allocator.release_free_memory()
    running: dict[str, BaseProcess] = {}
    next_daily = 0.0
    try:
        while True:
            for name in [name for name in jobs if name not in running]:
                running[name] = multiprocessing.get_context("fork").Process(
                    target=_child, args=(jobs[name], parent_pipe), name=name
                )
                # Python drops an interrupt that comes during a fork, so the signal has to wait.
                signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
                try:
                    running[name].start()
                finally:
                    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
            started = time.monotonic()
            if started > next_daily:
                next_daily = started + 86_400
                daily()
            wait([child.sentinel for child in running.values()], next_daily - started)
            time.sleep(max(0.05, started + _RESTART_SECONDS - time.monotonic()))
            for name, child in list(running.items()):
                if not child.is_alive():
                    log.warning("%s ended with code %s; starting another", name, child.exitcode)
                    running.pop(name).close()
    except KeyboardInterrupt:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
    finally:
        os.close(parent_pipe[1])
        deadline = time.monotonic() + STOP_SECONDS
        for child in running.values():
            if child.pid:
                child.join(max(0, deadline - time.monotonic()))
                child.kill()


def run_in_child(job: Callable[[], object]) -> None:
    """Do `job` in a process of its own, so that what it imports does not stay in memory.

    An InputError or OSError is raised here as it was there. The caller has no threads.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def report() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it, without a traceback
        try:
            job()
        except (InputError, OSError) as error:
            sender.send(error)
        else:
            sender.send(None)

    child = context.Process(target=report, daemon=True)
    with sender:
        child.start()
    with receiver:
        error = receiver.recv()
    child.join()
    if error:
        raise error


def _child(job: Callable[[], None], parent_pipe: tuple[int, int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    gc.set_threshold(10_000)
    os.close(parent_pipe[1])
    threading.Thread(target=_stop_with_parent, args=(parent_pipe[0],), daemon=True).start()
    threading.Thread(target=_keep_releasing_memory, daemon=True).start()
    try:
        job()
    except InputError as error:
        log.error("%s", error)
        os._exit(2)
    os._exit(0)  # without waiting for threads, which may be stuck in a look-up


def _keep_releasing_memory() -> None:
    while True:
        time.sleep(_RELEASE_SECONDS)
        allocator.release_free_memory()


def _stop_with_parent(parent_pipe: int) -> None:
    os.read(parent_pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(1)
