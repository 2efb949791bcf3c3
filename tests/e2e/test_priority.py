"""Classifying gives way to traffic, but is never starved."""

import os
import subprocess
import sys

import pytest

from sitesieve import priority
from support.pages import CASINO, RECIPES
from support.proxy import eventually

pytestmark = pytest.mark.skipif(
    not priority.can_give_way(), reason="needs Linux, and the right to raise a priority"
)

# Other tests share the machine, so its idleness is feigned for as long as a file exists.
FEIGNED = """
import os, time
from sitesieve import priority
real = priority._idle_seconds
priority._idle_seconds = lambda: time.monotonic() if os.path.exists({flag!r}) else real()
os.sched_setaffinity(0, [{core}])
"""


def classes(process):
    return {os.sched_getscheduler(thread.id) for thread in process.threads()}


def test_the_classifier_gives_way_until_the_machine_is_full(new_proxy, web, tmp_path):
    (flag := tmp_path / "spare").touch()
    core = min(os.sched_getaffinity(0))
    proxy = new_proxy().patch(FEIGNED.format(flag=str(flag), core=core)).start()
    _, worker, classifier = proxy.processes()
    eventually(lambda: classes(classifier) == {os.SCHED_IDLE})
    assert proxy.status(f"https://{web.site(RECIPES)}/") == 200
    assert classes(worker) == {os.SCHED_OTHER}

    spin = f"import os, time\nos.sched_setaffinity(0, [{core}])\nwhile time.process_time() < 30: 0"
    with subprocess.Popen([sys.executable, "-c", spin]) as hog:
        try:
            flag.unlink()
            eventually(lambda: classes(classifier) == {os.SCHED_OTHER})
            assert "gambling" in proxy.curl(f"https://{web.site(CASINO)}/").body
            assert classes(classifier) == {os.SCHED_OTHER}
        finally:
            hog.kill()


def test_a_process_that_could_not_come_back_does_not_give_way():
    code = (
        "import os, resource\nfrom sitesieve.priority import can_give_way\n"
        "resource.setrlimit(resource.RLIMIT_NICE, (0, 0))\n"
        "os.geteuid() or os.setuid(65534)\nprint(can_give_way())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
