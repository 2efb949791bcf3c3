"""A real Squid on loopback, with the configuration that docs/squid.md gives."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from support.programs import need
from support.proxy import Proxy, eventually

MANUAL = Path(__file__).parents[2] / "docs" / "squid.md"
# Squid refuses to run as root.
USER = "nobody" if os.geteuid() == 0 else None

_FRAME = """
http_port 127.0.0.1:{port}
hosts_file {folder}/hosts
dns_nameservers 127.0.0.1
visible_hostname squid.test
pinger_enable off
pid_filename none
cache deny all
cache_mem 0
netdb_filename none
coredump_dir {folder}
cache_log {folder}/cache.log
logformat reasons %>Hs %un %>rd %ea
access_log stdio:{folder}/access.log reasons
shutdown_lifetime 0 seconds
{before}
{documented}
http_access allow all
"""


def open_folder():
    """Outside pytest's own, which Squid's user cannot enter."""
    folder = Path(tempfile.mkdtemp(prefix="sitesieve-squid-"))
    folder.chmod(0o755)
    return folder


def launcher(folder):
    """A `sitesieve` that Squid's user can run, on copies of what lies in a private home folder."""
    copies = {}

    def readable(path):
        path = Path(path).resolve()
        if not USER or all(above.stat().st_mode & 0o001 for above in (path, *path.parents)):
            return path
        for original, copy in copies.items():
            if path.is_relative_to(original):
                return copy / path.relative_to(original)
        copies[path] = folder / f"copy{len(copies)}"
        unused = shutil.ignore_patterns("site-packages", "test", "config-*", "*.a", "*.opt-?.pyc")
        return shutil.copytree(path, copies[path], symlinks=True, ignore=unused)

    home = readable(sys.base_prefix)
    paths = [readable(p) for p in sys.path if Path(p).is_absolute() and Path(p).is_dir()]
    program = Path(sys.executable).resolve()
    settings = {"PYTHONHOME": home, "LD_LIBRARY_PATH": home / "lib"}
    settings["PYTHONPATH"] = os.pathsep.join(map(str, paths))
    command = ["env", *(f"{name}={value}" for name, value in settings.items())]
    command += [str(readable(program.parent) / program.name), "-P", "-c"]
    command.append("from sitesieve.cli.app import main; main()")
    (script := folder / "sitesieve").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)
    return script


class Squid(Proxy):
    """`names` are all that it can resolve. `tune` replaces words of the documented lines."""

    def __init__(self, web, program, policy, names, before="", tune=()):
        self.folder = folder = open_folder()
        super().__init__(folder, web, policy=policy)
        shutil.copy(web.ca_file, self.trust)
        text = self.policy_file.read_text().replace(str(web.ca_file), str(self.trust))
        self.policy_file.write_text(text)
        (folder / "hosts").write_text("".join(f"127.0.0.1 {name}\n" for name in names))
        documented = re.search(r"```squid\n(.*?)```", MANUAL.read_text(), re.S)[1]
        paths = {"/opt/sitesieve/bin/sitesieve": program, "/var/lib/sitesieve-squid": self.state}
        for old, new in (paths | dict(tune)).items():
            assert old in documented
            documented = documented.replace(old, str(new))
        (folder / "squid.conf").write_text(
            _FRAME.format(port=self.port, folder=folder, before=before, documented=documented)
        )
        self.log_file = folder / "cache.log"
        self.log_file.touch()
        for path in (folder, *folder.rglob("*")) if USER else ():
            shutil.chown(path, USER)

    def start(self):
        name, conf = f"t{uuid.uuid4().hex[:12]}", self.folder / "squid.conf"
        command = [need("squid"), "-N", "-n", name, "-f", conf]
        self.process = subprocess.Popen(command, user=USER, cwd=self.folder)
        eventually(self._ready, 60)
        return self

    def _ready(self):
        assert self.process.poll() is None, self.log
        with contextlib.suppress(OSError), self.socket():
            return True
        return False

    def get(self, name, path="/page", *args, secure=False, **options):
        origin = f"https://{name}:{self.web.https}" if secure else f"http://{name}:{self.web.http}"
        return self.status(origin + path, "--globoff", *args, **options)
