import asyncio
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import quote, unquote

import psutil
import pytest

from sitesieve.decision.records import Request
from sitesieve.squid import protocol
from support import pages
from support.installed import holders
from support.programs import need
from support.proxy import BIN, Proxy, eventually
from support.real_squid import Squid, launcher, open_folder
from support.web import html

POLICY = """hold = 20
[default]
block = ["gambling"]
warn = ["sports"]
block_sites = ["barred.test", "sites.test/view/arcade", "::1"]
[groups.staff]
clients = ["127.0.0.9"]
users = ["ann 100%25 lée"]
replace = ["block"]
"""


@pytest.mark.parametrize(
    ("values", "request_"),
    [
        ("10.0.0.1 Shop.test.:443 - -", Request("10.0.0.1", "shop.test")),
        ("10.0.0.1 shop.test:8443", Request("10.0.0.1", "shop.test", 8443)),
        ("::ffff:10.0.0.1 %5B2001:DB8::7%5D:443 - -", Request("10.0.0.1", "2001:db8::7")),
        ("10.0.0.1 3221225991:443 a%20b -", Request("10.0.0.1", "192.0.2.7", user="a b")),
        (
            "10.0.0.1 http://a.test/%2561?token=1 - -\r\n",
            Request("10.0.0.1", "a.test", 80, target="/%61?token=1", tls=False),
        ),
        (
            "10.0.0.1 ftp://good.test:pw@a.test - -",
            Request("10.0.0.1", "a.test", 21, target="/", tls=False),
        ),
    ],
)
def test_a_line_is_read(values, request_):
    assert protocol.request_in(values) == request_


def held_page(release):
    async def front(_):
        while not release.is_set():
            await asyncio.sleep(0.02)
        return html(pages.CASINO)

    return front


class Piped(Proxy):
    """The helper, with the test in Squid's place."""

    def start(self):
        command = [BIN / "sitesieve", "squid-helper", "--state", self.state]
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0
            )
        return self

    def send(self, line):
        self.process.stdin.write(line.encode(errors="surrogateescape") + b"\n")

    def read(self):
        return unquote(self.process.stdout.readline().decode().partition(" log=")[0].strip())

    def ask(self, line):
        self.send(line)
        return self.read()


@pytest.fixture
def helper(tmp_path, web):
    made = Piped(tmp_path, web, policy=POLICY)
    yield made
    made.stop()
    assert "Traceback" not in made.log


def test_odd_lines_are_refused_and_the_next_is_answered(helper, web):
    helper.start()
    wrong_format = f"BH message=the format in squid.conf must be {protocol.FORMAT}"
    no_host = "ERR message=the request does not name a valid host"
    for line, answer in [
        ("1 http://a.test/?token=SECRET 10.0.0.1", f"1 {wrong_format}"),
        ("2", f"2 {wrong_format}"),
        ("\udcff\x00", wrong_format),
        ("3 10.0.0.1 a%0Ab%20c:443 - -", f"3 {no_host}"),
        ("4 10.0.0.1 a.test:99999 - -", f"4 {no_host}"),
        ("5 10.0.0.1 http://%5B/ - -", f"5 {no_host}"),
        (f"6 10.0.0.1 http://a.test/{'x' * 200_000} - -", "6 ERR message=the URL is too long"),
        ("\n7 10.0.0.1 barred.test:443 - -", "7 ERR message=barred.test is in block_sites"),
        (f"127.0.0.1 {web.site(pages.RECIPES)}:443", "OK"),
    ]:
        assert helper.ask(line) == answer
    assert helper.log.count("the format in squid.conf") == 1
    assert "SECRET" not in helper.log


@pytest.mark.parametrize("channels", [True, False])
def test_a_slow_site_holds_up_others_only_without_channels(helper, web, channels):
    slow = web.site(held_page(release := threading.Event()))
    helper.start()
    for number, name in enumerate([slow, "barred.test"]):
        helper.send(f"{number if channels else ''} 10.0.0.1 {name}:443 - -")
    eventually(lambda: web.fetches(slow))
    if channels:
        assert helper.read().startswith("1 ERR message=barred.test")
    release.set()
    assert "gambling" in helper.read()
    assert channels or "barred.test" in helper.read()


@pytest.mark.parametrize("end", ["eof", "sigterm"])
def test_it_answers_and_flushes_before_it_ends(helper, web, end):
    slow = web.site(held_page(release := threading.Event()))
    helper.start().send(f"0 10.0.0.1 {slow}:443 - -")
    eventually(lambda: web.fetches(slow))
    helper.process.stdin.close() if end == "eof" else helper.process.terminate()
    release.set()
    assert helper.read().startswith("0 ERR")
    assert helper.process.wait(20) == 0
    assert [entry["category"] for entry in helper.logged(slow)] == ["gambling"]


def test_a_bad_policy_blocks_until_mended_and_later_falls_back(helper, web):
    good, line = helper.policy_file.read_text(), f"0 127.0.0.1 {web.site(pages.RECIPES)}:443 - -"
    helper.policy_file.write_text(bad := good.replace("gambling", "gambeling"))
    assert helper.start().ask(line).startswith("0 BH")
    assert 'did you mean "gambling"' in helper.log
    helper.policy_file.write_text(good)
    eventually(lambda: helper.ask(line) == "0 OK")
    helper.stop()
    helper.policy_file.write_text(bad)
    assert helper.start().ask(line) == "0 OK"
    eventually(lambda: "keeping the last good policy" in helper.log)


def test_a_state_folder_that_cannot_be_made_blocks_until_mended(helper):
    aside = helper.state.rename(helper.state.with_name("aside"))
    helper.state.touch()
    line = "0 10.0.0.1 barred.test:443 - -"
    assert helper.start().ask(line).startswith("0 BH")
    helper.state.unlink()
    helper.state.symlink_to(aside)
    eventually(lambda: "in block_sites" in helper.ask(line))


def test_a_stranger_causes_no_fetch(helper, web):
    answer = helper.start().ask(f"0 192.0.2.7 {(site := web.site(pages.RECIPES))}:443 - -")
    assert (answer, web.fetches(site)) == ("0 ERR message=192.0.2.7 is not in network.clients", [])


@pytest.fixture(scope="module")
def program():
    need("squid")
    yield launcher(folder := open_folder())
    shutil.rmtree(folder)


@pytest.fixture
def new_squid(web, program):
    made = []

    def make(names, **options):
        made.append(Squid(web, program, POLICY, names, **options))
        return made[-1].start()

    yield make
    for squid in made:
        helpers = squid.processes()[1:]
        squid.stop()
        eventually(partial(_gone, helpers))
        assert "Traceback" not in squid.log
        shutil.rmtree(squid.folder)


def _gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


def test_squid_filters_by_the_documented_lines(new_squid, web):
    casino, food, sport = (web.site(p) for p in (pages.CASINO, pages.RECIPES, pages.FOOTBALL))
    names = [casino, food, sport, web.site(pages.RECIPES, "sites.test"), "barred.test"]
    squid = new_squid(names)
    for secure in (False, True):
        got = [squid.get(name, "/p?token=SECRET", secure=secure) for name in names]
        assert got == [403, 200, 403, 200, 403]
    assert (len(web.fetches(casino)), web.visits(casino)) == (1, [])
    assert squid.get(casino, client="127.0.0.9") == 200
    paths = {"/view/%61rcade": 403, "/view/arcade-history": 200, "/view/%2561rcade": 200}
    assert {path: squid.get("sites.test", path) for path in paths} == paths
    assert squid.get("[::1]") == 403

    # Nothing is cached in Squid, so a review applies at once.
    squid.cli("review", "label", food, "gambling")
    eventually(lambda: squid.get(food) == 403)

    # Rotating the logs replaces the helper.
    old = squid.processes()[1:]
    squid.process.send_signal(signal.SIGUSR1)
    eventually(lambda: _gone(old))
    assert (squid.get(casino), squid.get("sites.test")) == (403, 200)
    assert [entry["action"] for entry in squid.logged(sport)] == ["warn", "warn"]
    told = "".join(file.read_text() for file in squid.folder.glob("access.log*"))
    assert "the model labelled it as gambling, which is blocked" in unquote(told)
    assert holders(squid.folder, b"SECRET") == []


def test_squids_users_are_the_policys(new_squid, web):
    casino = web.site(pages.CASINO)
    login = (
        f"auth_param basic program {need('basic_fake_auth', '/usr/lib/squid')}\n"
        "acl known proxy_auth REQUIRED\nhttp_access deny !known"
    )
    squid = new_squid([casino], before=login)
    assert (squid.get(casino), web.fetches(casino)) == (407, [])
    assert squid.get(casino, "/", "-U", "bob:x") == 403
    assert squid.get(casino, "/", "-U", f"{quote('ann 100%25 lée')}:x") == 200


def test_squid_denies_what_the_helper_cannot_answer(new_squid, web):
    squid = new_squid([food := web.site(pages.RECIPES)], tune={"%>a %#>ru": "%#>ru %>a"})
    assert squid.get(food) == 403
    assert "the format in squid.conf must be" in squid.log


def test_squid_denies_what_overflows_its_queue(new_squid, web):
    slow = web.site(held_page(release := threading.Event()))
    tune = {"concurrency=1000": "concurrency=1", "queue-size=10000": "queue-size=1"}
    squid = new_squid([slow], tune=tune)
    with ThreadPoolExecutor(6) as pool:
        asked = [pool.submit(squid.get, slow, f"/{number}") for number in range(6)]
        eventually(lambda: any(each.done() for each in asked))
        release.set()
    assert ([each.result() for each in asked], web.visits(slow)) == ([403] * 6, [])
