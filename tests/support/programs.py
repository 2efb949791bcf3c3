"""Programs that some tests need. Where one is absent they skip, unless CI forbids it."""

import contextlib
import itertools
import os
import shutil
import socket

import pytest

_ports = itertools.count(10_000 + os.getpid() % 70 * 300)


def need(name, *folders):
    """The path of a program, looked for on PATH and then in `folders`."""
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
    return shutil.which(name, path=search) or missing(f"{name} is not installed")


def missing(reason):
    if os.environ.get("SITESIEVE_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    """Below the range that the system gives to clients, one of which could take it meanwhile."""
    while True:
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port := next(_ports)))
            return port
