import shlex
import subprocess
from pathlib import Path

from typer.main import get_command

from sitesieve.cli.app import app
from support.programs import need
from support.proxy import BIN

UNIT = (Path(__file__).parents[1] / "deploy" / "sitesieve.service").read_text()


def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    (unit := tmp_path / "sitesieve.service").write_text(
        UNIT.replace("/opt/sitesieve/bin", str(BIN))
    )
    for check in (["verify"], ["security", "--offline=true", "--threshold=20"]):
        done = subprocess.run(
            [need("systemd-analyze"), *check, unit], capture_output=True, text=True
        )
        assert done.returncode == 0 and unit.name not in done.stderr, done.stdout + done.stderr


def test_the_units_command_line_is_one_that_run_takes():
    start = next(line for line in UNIT.splitlines() if line.startswith("ExecStart="))
    _, name, *args = shlex.split(start.replace("$SITESIEVE_OPTIONS", "--workers 4"))
    given = get_command(app).commands[name].make_context(name, args).params
    assert (given["listen"], given["workers"]) == ("${SITESIEVE_LISTEN}", 4)
