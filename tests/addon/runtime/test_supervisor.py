import subprocess
import sys

STOPPED_DURING_A_FORK = """
import os, signal, time
from sitesieve.runtime.supervisor import supervise

os.register_at_fork(after_in_parent=lambda: os.kill(os.getpid(), signal.SIGTERM))
supervise({"idle": lambda: time.sleep(60)}, daily=lambda: None)
"""


def test_a_stop_that_comes_during_a_fork_is_not_lost():
    done = subprocess.run([sys.executable, "-c", STOPPED_DURING_A_FORK], timeout=20, check=False)
    assert done.returncode == 0
