"""Opening lists: compiled once, in a child process, and safely."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sitesieve.lists import worker
from sitesieve.lists.index import Listing, Lists, cached_lists_of
from sitesieve.policy.schema import ListSource
from sitesieve_model.errors import InputError


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "casinos.txt"
    path.write_text("casino.test\nsites.test/arcade\n")
    return path


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "compiled"


@pytest.fixture
def compilations(monkeypatch):
    """The work of each child, done here instead, which is quicker."""
    done = []
    monkeypatch.setattr(
        worker, "run", lambda cached: (done.append(cached), worker.work(cached, None))
    )
    return done


def gambling(path):
    return [ListSource(source=str(path), category="gambling")]


def test_listings_name_their_entry_and_source(file, folder):
    sources = [*gambling(file), ListSource(source=str(file), category="games")]
    lists = Lists.open(sources, folder)
    assert lists.match("www.casino.test") == (
        Listing("gambling", "casino.test", str(file)),
        Listing("games", "casino.test", str(file)),
    )
    assert lists.match("sites.test", "/arcade/1")[0].entry == "sites.test/arcade"
    assert lists.match("sites.test") == ()
    assert (lists.has_paths("sites.test"), lists.has_paths("casino.test")) == (True, False)
    assert not lists.stale()


def test_no_sources_touch_nothing(folder):
    lists = Lists.open([], folder)
    assert (lists.match("casino.test"), lists.stale(), folder.exists()) == ((), False, False)


def test_a_list_is_compiled_again_only_when_it_changes(file, folder, compilations):
    Lists.open(gambling(file), folder)
    old = Lists.open(gambling(file), folder)
    assert (len(compilations), old.stale()) == (1, False)
    file.write_text("poker.test\n")
    assert old.stale()
    new = Lists.open(gambling(file), folder)
    assert (len(compilations), new.stale()) == (2, False)
    assert new.match("poker.test") and not new.match("casino.test")
    assert old.match("casino.test"), "requests in flight keep the table that they began with"


def test_a_new_folder_in_a_tree_is_a_change(tmp_path, folder, compilations):
    def add(category):
        (tmp_path / "ut1" / category).mkdir(parents=True)
        (tmp_path / "ut1" / category / "domains").write_text("casino.test\n")

    add("games")
    lists = Lists.open([ListSource(source=str(tmp_path / "ut1"))], folder)
    add("gambling")
    assert lists.stale()


def test_an_edit_during_compilation_is_not_lost(file, folder, monkeypatch):
    def run(cached):
        worker.work(cached, None)
        file.write_text("poker.test\n")

    monkeypatch.setattr(worker, "run", run)
    assert Lists.open(gambling(file), folder).stale()


@pytest.mark.parametrize(
    ("text", "category", "cause"),
    [
        (None, "gambling", "no such list file"),
        ("casino.test", None, "category = "),
        ("<html>", "gambling", "web page"),
        ("casino.test,gambling", "gambling", "line 1: casino.test,gambling is not a host name"),
    ],
)
def test_an_unusable_file_is_named(tmp_path, folder, text, category, cause):
    path = tmp_path / "list.txt"
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=f"list.txt: .*{cause}"):
        Lists.open([ListSource(source=str(path), category=category)], folder)


def test_a_failed_save_does_not_clear_a_long_list(file, folder, compilations):
    file.write_text("".join(f"bet{n}.test\n" for n in range(100)))
    Lists.open(gambling(file), folder)
    file.write_text("")
    with pytest.raises(InputError, match="failed save"):
        Lists.open(gambling(file), folder)


def test_a_bad_file_is_tried_once_until_it_is_mended(file, folder, compilations):
    file.write_text("<html>")
    for _ in range(3):
        with pytest.raises(InputError, match="web page"):
            Lists.open(gambling(file), folder)
    assert len(compilations) == 1
    file.write_text("# none yet\n")
    assert Lists.open(gambling(file), folder).match("casino.test") == ()


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda d: d[:-9], lambda d: b"old" + d[3:], lambda d: d[:60] + b"xy" + d[62:]],
)
def test_a_damaged_index_is_compiled_again(file, folder, compilations, damage):
    Lists.open(gambling(file), folder)
    (index,) = folder.glob("*.index")
    index.write_bytes(damage(index.read_bytes()))
    assert Lists.open(gambling(file), folder).match("casino.test")


def test_of_several_processes_at_once_one_compiles(file, folder):
    (cached,) = cached_lists_of(gambling(file), folder)
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(worker.run, [cached] * 3)) == ["unchanged", "unchanged", "updated"]


def test_a_compiler_killed_while_writing_harms_nothing(file, folder):
    old = Lists.open(gambling(file), folder)
    file.write_text("poker.test\n")
    script = f"""
import os
from sitesieve.lists.worker import CachedList, work
os.fsync = lambda file: (os.ftruncate(file, 100), os.kill(os.getpid(), 9))
work(CachedList({str(file)!r}, "gambling", 24, {str(folder)!r}, 1), None)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert old.match("casino.test")
    assert Lists.open(gambling(file), folder).match("poker.test")
    assert list(folder.glob("*.new-*")) == []


def test_exported_names_cover_no_more_than_a_look_up(file, folder, compilations):
    lines = (
        "a.test|0.0.0.0 b.test|c.test|@@help.c.test|x.help.c.test|d.test/x|pages.dev|amazonaws.com"
    )
    file.write_text(lines.replace("|", "\n").replace("@@", "@@||"))
    lists = Lists.open(gambling(file), folder)
    assert dict(lists.names(["gambling", "adult"])) == {
        "a.test": True,
        "b.test": False,
        "c.test": False,
        "pages.dev": False,
        "amazonaws.com": False,
    }
    assert list(lists.names(["adult"])) == []
