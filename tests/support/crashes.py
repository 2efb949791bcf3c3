"""Running a change of model in a process that is killed at a chosen step."""

import itertools
import multiprocessing
import os
import signal
import sys

import sqlalchemy as sa

from sitesieve.registry import promotion
from sitesieve.registry.models import model_in_use
from sitesieve.store.database import Store


def killed_at(step, home, choice):
    """Whether the process was killed, as it is unless the work has fewer steps."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["sitesieve.registry.promotion", "psycopg", "pytest"])
    process = context.Process(target=_promote, args=(step, home, choice))
    process.start()
    process.join(60)
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _promote(fatal, home, choice):
    """A step is a statement, a commit, or a file being opened for writing."""
    store, steps = Store(home.database), itertools.count()

    def step(*_):
        if next(steps) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_open(event, args):
        if event == "open" and str(args[0]).startswith(str(home.models)) and args[2] & os.O_WRONLY:
            step()

    sa.event.listen(store.engine, "before_cursor_execute", step)
    sa.event.listen(store.engine, "commit", step)
    sys.addaudithook(on_open)
    promotion.use(home, store, choice, "tester", force=True)
    model_in_use(home, store)
