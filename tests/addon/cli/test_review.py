import csv
import io
import json
import sys

import pytest

from sitesieve.cli.app import main
from sitesieve_train.corpus import read_corpus
from support.proxy import json_lines
from support.reviewing import dispute, labels, visited

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e\rforged"


@pytest.fixture
def review(home, monkeypatch, capsys):
    def run(*args, status=0):
        line = ["sitesieve", "review", *map(str, args), "--state", str(home.state)]
        monkeypatch.setattr(sys, "argv", line)
        with pytest.raises(SystemExit) as stop:
            main()
        said = capsys.readouterr()
        assert stop.value.code == status, said.err
        return said

    return run


def test_from_the_queue_to_a_label_and_back(review, any_home, any_store):
    def records(*args):
        return json_lines(review(*args, "--json", "--store", any_home.database).out)

    visited(any_store, "news.test", requests=70)
    visited(any_store, "cards.test", top=("games", "gambling"), requests=3)
    visited(any_store, "cdn.test", "no_content")
    assert [(r["site"], r["guess"], r["confidence"], r["requests"]) for r in records("list")] == [
        ("cards.test", "games", 0.4, 3),
        ("news.test", "news", 0.4, 70),
    ]
    assert [r["site"] for r in records("list", "--no-content", "--unreachable")] == ["cdn.test"]
    [done] = records("label", "https://WWW.Cards.test/table?id=1", "Gambling")
    assert (done["site"], done["category"]) == ("cards.test", "gambling")
    [shown] = records("show", "lobby.cards.test")
    assert (shown["label"], shown["evidence"]) == ("gambling", ["alpha", "beta"])
    records("dismiss", "news.test")
    assert records("list") == []
    records("undo", "cards.test")
    assert [r["site"] for r in records("list")] == ["cards.test"]
    assert [r["action"] for r in records("audit")] == ["undo", "dismiss", "label"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["label", "a.test", "gambeling"], 'did you mean "gambling"'),
        (["label", "gambling", "a.test"], "give the sites first"),
        (["label", "a.test", "news", "games"], "news is a category"),
        (["label", "a.test", "not a host", "news"], "'not a host' is not a host name"),
        (["show", "other.test"], "other.test has not been visited"),
        (["dismiss", "x.a.test"], "its site is a.test"),
        (["unlabel", "a.test"], "a.test has not been reviewed"),
        (["undo"], "nothing to undo"),
        (["undo", ""], "not a host name"),
        (["export", "no/such/folder.csv"], "no/such: no such folder"),
        (["export", "labels.xlsx"], ".jsonl or .csv"),
        (["list", "--store", "mysql://x"], "expected postgresql://"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(review, store, args, message):
    visited(store, "a.test")
    said = review(*args, status=2)
    assert (message in said.err, said.out, labels(store)) == (True, "", {}), said.err


def test_a_label_says_when_it_may_do_less_than_was_meant(review):
    assert "has not been seen yet" in review("label", "new.test", "news").err
    assert "covers m.new.test only" in review("label", "m.new.test", "news").err
    assert "not the sites that live under it" in review("label", "pages.dev", "news").err


def test_a_long_queue_is_cut_for_people_but_not_for_programs(review, store):
    for i in range(52):
        visited(store, f"{i}.test")
    assert "The first 50 of 52" in review("list").out
    assert len(review("list", "--limit", 0).out.splitlines()) == 53
    assert len(json_lines(review("list", "--json").out)) == 52


def test_a_slip_in_the_policy_does_not_stop_reviewing(review, home, store):
    visited(store, "a.test")
    good = home.policy.read_text()
    home.policy.write_text('[default]\nblock = ["gambeling"]')
    assert "gambeling" in review("list", status=2).err
    home.last_good_policy.write_text(good)
    said = review("list")
    assert ("a.test" in said.out, "last good policy" in said.err) == (True, True)


def test_text_from_sites_and_users_cannot_steer_the_terminal(review, store):
    visited(store, "a.test", title=ESCAPES, description=ESCAPES, terms=(ESCAPES,))
    visited(store, "b.test", "labelled", title=ESCAPES)
    dispute(store, "c.test", ESCAPES)
    review("label", "a.test", "news")
    for args in (
        *(["list"], ["list", "--json"], ["show", "a.test"], ["show", "c.test"]),
        *(["spot-check"], ["export"], ["export", "--csv"]),
    ):
        out = review(*args).out.replace("\r\n", "\n").removeprefix("\ufeff")
        assert "forged" in out
        assert all(line.isprintable() for line in out.split("\n")), args


@pytest.mark.parametrize("name", ["labels.jsonl", "Labels.CSV"])
def test_the_export_is_a_corpus(review, store, tmp_path, name):
    visited(store, "a.test", title='Café; "北京", ok')
    visited(store, "walled.test", "labelled", title="Just a moment...")
    visited(store, "dismissed.test")
    review("label", "a.test", "walled.test", "unseen.test", "food")
    review("dismiss", "dismissed.test")
    assert "3, of which 1 with a page" in review("export", tmp_path / name).err
    read = [e for e in read_corpus([tmp_path / name]) if e.page.title]
    assert [(e.host, e.category, e.page.title, e.page.text) for e in read] == [
        ("a.test", "food", 'Café; "北京", ok', "The words of a.test")
    ]


@pytest.mark.parametrize("name", ["labels.jsonl", "labels.csv"])
def test_an_export_replaces_only_an_export(review, tmp_path, name):
    (file := tmp_path / name).write_text(mine := '{"category": "food", "text": "soup"}\n')
    assert "not an earlier export" in review("export", file, status=2).err
    assert file.read_text() == mine
    file.unlink()
    for site in ("a.test", "b.test"):
        review("label", site, "news")
        review("export", file)
    assert "b.test" in file.read_text()


@pytest.mark.parametrize("title", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1"])
def test_a_spreadsheet_finds_no_formula(review, store, title):
    visited(store, "a.test", title=title)
    review("label", "a.test", "news")
    [row] = csv.DictReader(io.StringIO(review("export", "--csv").out))
    assert (row["title"][0], row["title"][1:].strip()) == ("'", title.strip())
    assert json.loads(review("export").out)["title"] == title
