import json
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from sitesieve_train.corpus import read_corpus
from support.wide_web import WideWeb

KINDS = {
    "kept": "ok slow moved wwwonly frontonly leisurely",
    "no_content": "gone empty rated walled",
    "disallowed": "private picky inner leads glacial",
    "unreachable": "hung mute garbled shaky failing cut loop mailto",
}
RESULT_OF = {kind: result for result, kinds in KINDS.items() for kind in kinds.split()}


@pytest.fixture
def web(tmp_path):
    web = WideWeb(tmp_path)
    (tmp_path / "policy.toml").write_text(web.policy())
    yield web
    web.close()


@pytest.fixture
def start(web, tmp_path):
    processes = []

    def start(hosts, *options):
        rows = "".join(f"{host},{'kites' if 'kites' in host else 'bees'}\n" for host in hosts)
        (tmp_path / "list.csv").write_text(f"host,category\n{rows}")
        command = [Path(sys.executable).with_name("sitesieve"), "crawl", "list.csv", "--json"]
        command += ["--out", "corpus.jsonl", "--state", ".", "--delay", "0", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def finish(process, status=0):
    out, errors = process.communicate(timeout=150)
    assert process.returncode == status, errors
    assert "Traceback" not in errors
    return out and json.loads(out), errors


def rows_of(file):
    lines = file.read_bytes().split(b"\n")[:-1] if file.exists() else []
    return list(map(json.loads, lines))


def wait_until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_two_thousand_sites_with_a_kill_half_way(web, start, tmp_path):
    corpus, dropped = tmp_path / "corpus.jsonl", tmp_path / "corpus.dropped"
    kinds = [*RESULT_OF] * 15
    kinds += ["ok"] * (1980 - len(kinds))
    expected = {
        f"{kind}-{('bees', 'kites')[n % 2]}{n}.test": RESULT_OF[kind]
        for n, kind in enumerate(kinds)
    }
    expected |= {f"ok-bees{n}.secure.test": "kept" for n in range(20)}

    first = start(expected, "--timeout", "5")
    wait_until(lambda: len(web.requests) > 2000)
    first.kill()
    first.wait()
    done = {row["host"] for row in rows_of(corpus) + rows_of(dropped)}
    assert 500 < len(done) < 1500
    with corpus.open("ab") as file:
        file.write('{"host": "torn.test", "text": "é'.encode()[:-1])
    web.requests.clear()
    summary, progress = finish(start(expected, "--timeout", "5"))

    assert not done & {request.host for request in web.requests}
    found = [(row["host"], row.get("result", "kept")) for row in rows_of(corpus) + rows_of(dropped)]
    assert sorted(found) == sorted(expected.items())
    assert summary["results"] == Counter(expected.values())
    assert "Resuming after" in progress
    assert "to go" in progress
    examples = read_corpus([corpus])
    assert Counter(example.category for example in examples) == summary["pages"]
    assert all(("honey" in e.page.text) == (e.category == "bees") for e in examples)


def test_robots_txt_is_obeyed_at_every_step(web, start):
    kinds = ["private", "picky", "inner", "leads", "shaky", "leisurely"]
    finish(start([f"{kind}-a.test" for kind in kinds]))
    pages = {(r.host, r.path) for r in web.requests if r.path != "/robots.txt"}
    assert pages == {("inner-a.test", "/"), ("leads-a.test", "/"), ("leisurely-a.test", "/")}
    robots, page = (r.at for r in web.requests if r.host == "leisurely-a.test")
    assert page - robots >= 0.5


def test_sites_that_share_an_address_take_turns_and_do_not_time_out(web, start):
    hosts = [f"ok-{n}.secure.test" for n in range(6)]
    summary, _ = finish(start(hosts, "--delay", "0.3", "--timeout", "1.5"))
    assert summary["results"] == {"kept": 6}
    gaps = [later.at - sooner.at for sooner, later in pairwise(web.requests)]
    assert len(gaps) == 11
    assert sum(gaps) > 0.3 * 9


def test_a_page_that_many_names_lead_to_is_kept_once(start):
    summary, _ = finish(start([f"sold-{n}.test" for n in range(4)]))
    assert summary["results"] == {"kept": 1, "duplicate": 3}


def test_a_full_category_is_left_alone_until_more_is_asked(web, start):
    hosts = [f"ok-bees{n}.test" for n in range(200)] + ["ok-kites.test"]
    summary, _ = finish(start(hosts, "--per-category", "5", "--concurrency", "4"))
    assert summary["pages"] == {"bees": 5, "kites": 1}
    assert len({request.host for request in web.requests}) < 10
    assert finish(start(hosts, "--per-category", "8"))[0]["pages"] == {"bees": 8, "kites": 1}


def test_unreachable_sites_are_tried_again_on_request(web, start):
    hosts = ["mute-a.test", "private-a.test"]
    assert "--retry" in finish(start(hosts), status=1)[1]
    web.mended = True
    assert finish(start(hosts, "--retry"))[0]["results"] == {"kept": 1, "disallowed": 1}


def test_a_private_address_is_not_fetched(web, start, tmp_path):
    (tmp_path / "policy.toml").write_text(web.policy().replace('"127.0.0.0/8"', ""))
    finish(start(["ok-a.test"]), status=1)
    assert web.requests == []
    assert "private address" in rows_of(tmp_path / "corpus.dropped")[0]["reason"]


def test_one_crawl_at_a_time_and_an_interrupt_stops_it(web, start):
    first = start(["hung-a.test"], "--timeout", "100")
    wait_until(lambda: web.requests)
    assert "another crawl" in finish(start(["hung-a.test"]), status=2)[1]
    first.send_signal(signal.SIGINT)
    assert "resumes" in finish(first, status=130)[1]
