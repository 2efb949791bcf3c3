"""What `sitesieve run` has imported when it forks stays in memory for as long as it runs."""

import subprocess
import sys

from sitesieve.home import Home

UNTIL_THE_FORK = """if True:
    import sys
    from sitesieve.cli.app import main
    from sitesieve.runtime import supervisor
    supervisor.supervise = lambda *_, **__: print(*sys.modules, file=sys.stderr)
    main()
"""


def test_a_first_start_keeps_no_library_that_filtering_does_not_use(tmp_path):
    home = Home.at(tmp_path / "state")
    home.policy.write_text('[default]\nblock = ["gambling"]\n')
    options = ["--state", home.state, "--listen", "0", "--console", "off", "--metrics", "off"]
    command = [sys.executable, "-c", UNTIL_THE_FORK, "run", *options]
    imported = set(subprocess.run(command, capture_output=True, text=True).stderr.split())
    assert "mitmproxy.addons.tlsconfig" in imported
    assert not imported & {"alembic", "flask", "ldap3", "sklearn", "waitress"}
