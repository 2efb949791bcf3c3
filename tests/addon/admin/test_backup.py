import io
import json
import random
import threading
import time
import zipfile
from contextlib import closing

import pytest

from sitesieve.home import Home
from sitesieve.review import decisions
from sitesieve.runtime.wiring import live_components
from sitesieve.store import grants, models, reviews, transfer
from sitesieve.store.database import Store
from sitesieve.store.updates import read_changes
from sitesieve_model.errors import InputError
from support.installed import all_rows, command, records, write_authority
from support.reviewing import categories, dispute, visited

POLICY = '[default]\nblock = ["games"]\n[[lists]]\nsource = "lists/a.txt"\ncategory = "games"\n'


def use(home, name="first.test"):
    """Put a row in every table."""
    home.policy.write_text(f"# {name}\n{POLICY}")
    (home.state / "lists").mkdir(exist_ok=True)
    (home.state / "lists" / "a.txt").write_text(f"listed-{name}\n")
    write_authority(home, 1000)
    with closing(Store(home.database)) as store:
        visited(store, name, title="Ünï 日本語 '\"")
        dispute(store, name)
        decisions.label(store, {name: "games"}, "me")
        with store.write() as db:
            grants.add(db, grants.Grant(name, time.time() + 600, "10.0.0.1"), "me")
            models.add(db, name, "a note", bytes(range(256)))
    return home


def everything(home):
    names = ("policy.toml", "lists/a.txt", "ca/mitmproxy-ca.pem")
    return all_rows(home), [(home.state / name).read_bytes() for name in names]


@pytest.fixture
def saved(tmp_path):
    """An installation on SQLite, and its backup."""
    home = use(Home.at(tmp_path / "old"))
    command("backup", file := tmp_path / "backup.zip", home=home)
    return home, file


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_from_either_database_to_either(any_home, tmp_path, request, target):
    url = request.getfixturevalue("postgres").new_database() if target == "postgresql" else None
    new = Home.at(tmp_path / "new", store_url=url)
    command("backup", file := tmp_path / "backup.zip", home=use(any_home))
    assert file.stat().st_mode & 0o777 == 0o600
    assert records("restore", file, home=new)[0]["kept"] == []
    assert everything(new) == everything(any_home)
    assert len(all_rows(use(new, "second.test"))["audit"]) == 4  # new rows get new ids


def test_a_backup_is_of_one_moment(any_home, any_store, tmp_path, monkeypatch):
    before, copy = everything(use(any_home)), transfer.copy

    def interrupted(source, target):
        transfer.counts(source)
        writer = threading.Thread(
            target=decisions.label, args=(any_store, {"b.test": "news"}, "me")
        )
        writer.start()
        writer.join()
        copy(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(transfer, "copy", interrupted)
        command("backup", tmp_path / "backup.zip", home=any_home)
    command("restore", tmp_path / "backup.zip", home=(new := Home.at(tmp_path / "new")))
    assert everything(new) == before != everything(any_home)


def test_the_present_state_is_replaced_only_when_asked_and_can_be_had_back(saved, any_home):
    (old, file), before = saved, everything(use(any_home, "present.test"))
    with pytest.raises(InputError, match=r"would replace the store .* nothing was changed"):
        command("restore", file, home=any_home)
    assert everything(any_home) == before
    [kept] = records("restore", file, "--replace", home=any_home)[0]["kept"]
    assert everything(any_home) == everything(old)
    command("restore", kept, "--replace", home=any_home)
    assert everything(any_home) == before


def test_a_running_proxy_hears_of_a_restore(saved, any_home):
    proxy = live_components(use(any_home, "present.test"))
    command("restore", saved[1], "--replace", "--only", "store", home=any_home)
    with closing(proxy.store.blocking) as store, store.read() as db:
        news = read_changes(db, proxy.sync.revision, time.time())
    assert categories(news.labels) == {"present.test": None, "first.test": "games"}
    assert "present.test" in any_home.policy.read_text()


def test_a_second_machine_takes_only_the_files(saved, any_home, any_store):
    decisions.label(any_store, {"shared.test": "news"}, "me")
    command("restore", saved[1], "--only", "files", home=any_home)
    assert everything(any_home)[1] == everything(saved[0])[1]
    with any_store.read() as db:
        assert categories(reviews.labels(db)) == {"shared.test": "news"}


@pytest.mark.parametrize("start", [0, 8192])
def test_a_corrupt_store_is_set_aside(saved, tmp_path, start):
    home = Home.at(tmp_path / "broken")
    all_rows(home)
    data = (database := home.state / "sitesieve.db").read_bytes()
    database.write_bytes(spoilt := data[:start].ljust(len(data), b"x"))
    with pytest.raises(InputError, match="would replace the damaged"):
        command("restore", saved[1], home=home)
    [kept] = records("restore", saved[1], "--replace", home=home)[0]["kept"]
    assert (home.state / kept).read_bytes() == spoilt
    assert everything(home) == everything(saved[0])


def test_a_backup_is_the_way_back_from_a_newer_release(saved, any_home):
    with closing(Store(any_home.database)) as store, store.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    if any_home.store_url:
        with pytest.raises(InputError, match="restore into a new, empty database"):
            command("restore", saved[1], "--replace", home=any_home)
        return
    with pytest.raises(InputError, match="would replace the newer release's"):
        command("restore", saved[1], home=any_home)
    [kept] = records("restore", saved[1], "--replace", home=any_home)[0]["kept"]
    assert everything(any_home) == everything(saved[0])
    with pytest.raises(InputError, match="newer sitesieve"):
        Store(f"sqlite:///{kept}")


def test_a_restored_tree_gives_the_same_categories(saved, tmp_path):
    home, file = saved
    for folder in (home.state / "ut1" / "forums", tmp_path / "games"):
        folder.mkdir(parents=True)
        (folder / "domains").write_text(f"{folder.name}.test\n")
    (home.state / "ut1" / "chat").symlink_to("forums")
    (home.state / "ut1" / "far").symlink_to(tmp_path / "games")
    home.policy.write_text('[default]\n[[lists]]\nsource = "ut1"\n')
    command("backup", file, "--force", home=home)
    command("restore", file, home=(new := Home.at(tmp_path / "new")))
    assert records("lists", "show", home=new)[0]["counts"] == {"social": 1, "games": 1}


def repacked(data, members, **manifest):
    """`members` are added or replaced, or with None left out."""
    source = zipfile.ZipFile(io.BytesIO(data))
    contents = {name: source.read(name) for name in source.namelist()} | members
    contents["manifest.json"] = json.dumps(json.loads(contents["manifest.json"]) | manifest)
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in contents.items():
            if content is not None:
                archive.writestr(name, content)
    return out.getvalue()


def test_a_damaged_archive_changes_nothing(saved, tmp_path):
    data, home = saved[1].read_bytes(), use(Home.at(tmp_path / "new"), "present.test")
    before, names, stray = everything(home), set(home.state.iterdir()), "state/../../stray"
    for bad in (
        b"",
        b"not a zip file",
        data[: len(data) // 2],
        data[:-10],
        data[:500] + bytes(8) + data[508:],
        repacked(data, {"policy.toml": None}),
        repacked(data, {"store.db": b""}),
        repacked(data, {"store.db": b"not a database" * 100}),
        repacked(data, {stray: b"x"}, files=[stray]),
        repacked(data, {}, format=2),
    ):
        (file := tmp_path / "bad.zip").write_bytes(bad)
        with pytest.raises(InputError, match=r"bad.zip.*(damaged|newer)"):
            command("restore", file, "--replace", home=home)
        assert (everything(home), set(home.state.iterdir())) == (before, names)


def test_any_changed_byte_is_refused_or_harmless(saved, tmp_path):
    data, rng, refused = saved[1].read_bytes(), random.Random(0), 0
    for number in range(40):
        spoilt = bytearray(data)
        spoilt[-rng.randrange(1, 600)] ^= 1 << rng.randrange(8)  # where no CRC reaches
        (file := tmp_path / "bad.zip").write_bytes(spoilt)
        try:
            command(
                "restore", file, "--only", "files", home=(new := Home.at(tmp_path / f"{number}"))
            )
        except InputError:
            refused += 1
        else:
            assert everything(new)[1] == everything(saved[0])[1]
    assert refused


def test_backup_refuses_to_overwrite_or_to_save_nothing(saved, tmp_path):
    home, file = saved
    with pytest.raises(InputError, match="--force"):
        command("backup", file, home=home)
    with pytest.raises(InputError, match="no store here"):
        command("backup", file, "--force", home=Home.at(tmp_path / "misspelt"))
    with pytest.raises(InputError, match="no such folder"):
        command("backup", tmp_path / "absent" / "b.zip", home=home)


def test_after_a_move_to_postgresql_no_command_acts_on_the_old_store(saved, postgres):
    home, file = saved
    moved = Home.at(home.state, store_url=postgres.new_database())
    command("restore", file, "--only", "store", home=moved)
    with pytest.raises(InputError, match="store is on PostgreSQL"):
        command("review", "list", home=home)
