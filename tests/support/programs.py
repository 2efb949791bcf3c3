"""Programs that some tests need. Where one is absent they skip, unless CI forbids it."""

import os
import shutil
import socket

import pytest


def need(name, *folders):
    """The path of a program, looked for on PATH and then in `folders`."""
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
    return shutil.which(name, path=search) or missing(f"{name} is not installed")


def missing(reason):
    if os.environ.get("SITESIEVE_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
