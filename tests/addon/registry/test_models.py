import itertools
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import sqlalchemy as sa

from sitesieve.registry import models, promotion
from sitesieve.registry.models import catalogue, model_in_use
from sitesieve.store import audit, changes, tables
from sitesieve.store.models import STEPS_BACK
from sitesieve_model.errors import InputError
from sitesieve_model.folder import MANIFEST
from sitesieve_model.model import SHIPPED, Model
from sitesieve_model.page import Page
from sitesieve_train.corpus import Example
from sitesieve_train.export import save
from sitesieve_train.fit import TrainingOptions, fit
from support.crashes import killed_at


@pytest.fixture(scope="module")
def tiny():
    topics = {"bees": "hive honey queen swarm", "kites": "wind string sail tail"}
    examples = [
        Example(Page(text=f"{words} word{n}"), topic, f"{topic}{n}.test")
        for topic, words in topics.items()
        for n in range(10)
    ]
    return fit(examples, TrainingOptions(jobs=1)).files


@pytest.fixture
def new_model(tiny, tmp_path):
    """Writes a model with an id of its own, and gives its folder and that id."""
    numbers = itertools.count()

    def write(**training):
        manifest = json.loads(tiny[MANIFEST])
        manifest["training"] |= {"number": (number := next(numbers)), **training}
        folder = tmp_path / f"model {number}"
        save(tiny | {MANIFEST: json.dumps(manifest).encode()}, folder)
        return str(folder), Model.load(folder).id

    return write


@pytest.fixture
def any_home(any_home):
    """With a policy that asks nothing of a model."""
    any_home.policy.write_text("[default]")
    return any_home


def afresh(home, store):
    """The id of the model that a new process would use."""
    models._load.cache_clear()
    return model_in_use(home, store).id


def state_of(store):
    with store.read() as db:
        count = db.scalar(sa.select(sa.func.count()).select_from(tables.models))
        return changes.setting(db, changes.MODEL), count, len(audit.latest(db))


def test_a_new_installation_has_the_shipped_model(any_home, any_store):
    (entry,) = catalogue(any_home, any_store)
    assert (entry.name, entry.in_use, entry.added_at) == ("shipped", True, None)
    assert entry.id == afresh(any_home, any_store)
    assert "gambling" in entry.manifest.categories


def test_a_promoted_model_reaches_every_machine(any_home, any_store, new_model, tmp_path):
    folder, name = new_model()
    promotion.use(any_home, any_store, folder, "ada", "a\0 trial\x1b")
    shutil.rmtree(folder)
    (tmp_path / "other").mkdir()
    other = replace(any_home, state=tmp_path / "other")
    assert afresh(other, any_store) == Model.load(other.models / name).id == name
    new, shipped = catalogue(other, any_store)
    assert (new.id, new.note, new.in_use, shipped.in_use) == (name, "a trial", True, False)
    assert new.manifest.categories == ("bees", "kites")
    with any_store.read() as db:
        (entry,) = audit.latest(db)
        assert entry.batch == changes.revision(db)
    assert (entry.actor, entry.before, entry.after) == (
        "ada",
        {"model": "shipped"},
        {"model": name},
    )


def test_rollbacks_retrace_the_steps(any_home, any_store, new_model):
    (first, one), (second, two) = new_model(), new_model()
    for choice in (first, second, second, f" {one.upper()} ", "shipped"):
        promotion.use(any_home, any_store, choice, "ada")
    for expected in (one, two, one, models.shipped()[0]):
        assert promotion.rollback(any_home, any_store, "ada").id == expected
        assert afresh(any_home, any_store) == expected
    with pytest.raises(InputError, match="no earlier model"):
        promotion.rollback(any_home, any_store, "ada")
    assert [entry.name for entry in catalogue(any_home, any_store)] == [two, one, "shipped"]


def test_the_shipped_model_is_never_stored(any_home, any_store, new_model):
    promotion.use(any_home, any_store, new_model()[0], "ada")
    promotion.use(any_home, any_store, str(SHIPPED), "ada")
    assert state_of(any_store) == ("", 1, 2)


def test_old_models_are_dropped_unless_needed(any_home, any_store, new_model):
    folder, base = new_model()
    promotion.use(any_home, any_store, folder, "ada")
    names = []
    for _ in range(promotion.KEPT + 2):
        folder, _ = new_model(base=base)
        promotion.use(any_home, any_store, folder, "ada")
        names.append(afresh(any_home, any_store))
    kept = [entry.id for entry in catalogue(any_home, any_store)[:-1]]
    assert kept == [*names[: -promotion.KEPT : -1], base]
    assert {copy.name for copy in any_home.models.iterdir() if copy.is_dir()} <= set(kept)
    back = [promotion.rollback(any_home, any_store, "ada").id for _ in range(STEPS_BACK)]
    assert back == kept[1 : STEPS_BACK + 1]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("terms.txt", b"hive", "terms.txt: it does not match its hash"),
        ("terms.txt", None, "terms.txt: No such file"),
        (MANIFEST, b"{", MANIFEST),
        (MANIFEST, b'{"format": 99}', "format 99"),
        (MANIFEST, None, "not a model folder"),
    ],
)
def test_a_damaged_folder_is_refused(any_home, any_store, new_model, file, content, message):
    path = Path(new_model()[0], file)
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        promotion.use(any_home, any_store, str(path.parent), "ada")
    assert state_of(any_store) == (None, 0, 0)


def test_a_damaged_copy_is_replaced_from_the_store(any_home, any_store, new_model):
    folder, name = new_model()
    promotion.use(any_home, any_store, folder, "ada")
    afresh(any_home, any_store)
    (any_home.models / name / "terms.txt").write_text("cut")
    assert afresh(any_home, any_store) == name


def test_a_damaged_archive_can_be_left_behind(any_home, any_store, new_model):
    promotion.use(any_home, any_store, new_model()[0], "ada")
    with any_store.write() as db:
        db.execute(sa.update(tables.models).values(archive=b"PK"))
    models._manifests.clear()
    with pytest.raises(InputError, match="model rollback"):
        afresh(any_home, any_store)
    assert catalogue(any_home, any_store)[0].manifest is None
    assert promotion.rollback(any_home, any_store, "ada").id == afresh(any_home, any_store)


@pytest.mark.parametrize(
    ("policy", "message"),
    [("accuracy = 0.9999\n[default]", "accuracy"), ('[default]\nblock = ["bees"]', '"bees"')],
)
def test_a_model_that_would_stop_the_proxy_is_refused(
    any_home, any_store, new_model, policy, message
):
    folder, name = new_model()
    promotion.use(any_home, any_store, folder, "ada")
    any_home.policy.write_text(policy)
    with pytest.raises(InputError, match=message):
        promotion.rollback(any_home, any_store, "ada")
    assert afresh(any_home, any_store) == name


def test_a_model_that_would_end_a_block_needs_force(any_home, any_store, new_model):
    any_home.policy.write_text('[default]\nblock = ["adult", "malware_phishing"]')
    folder, name = new_model()
    with pytest.raises(InputError, match="does not give adult, which"):
        promotion.use(any_home, any_store, folder, "ada")
    assert promotion.use(any_home, any_store, folder, "ada", force=True).id == name
    promotion.use(any_home, any_store, new_model()[0], "ada")  # this one loses nothing more


def test_a_promotion_does_not_overwrite_one_that_overtook_it(any_home, any_store, new_model, tiny):
    folder, name = new_model()
    promotion.use(any_home, any_store, folder, "ada")
    with pytest.raises(InputError, match="somebody else"):
        promotion.promote(any_home, any_store, tiny, "bob", "", replacing="shipped")
    assert state_of(any_store) == (name, 1, 1)


def test_a_kill_at_any_step_leaves_the_old_model_or_the_new(any_home, any_store, new_model):
    folder, old = new_model()
    promotion.use(any_home, any_store, folder, "ada")
    outcomes = []
    for step in range(200):
        before = state_of(any_store)
        folder, new = new_model()
        killed = killed_at(step, any_home, folder)
        now = afresh(any_home, any_store)
        after = (new, min(before[1] + 1, promotion.KEPT), before[2] + 1)
        assert (now, state_of(any_store)) in [(old, before), (new, after)]
        outcomes.append(now == new)
        old = now
        if not killed:
            break
    assert not killed
    assert outcomes.count(False) > 8 < outcomes.count(True)


def test_the_commands(tmp_path, new_model):
    def run(*args):
        command = [Path(sys.executable).with_name("sitesieve"), "model", *args]
        return subprocess.run([*command, "--state", tmp_path / "s"], capture_output=True, text=True)

    folder, name = new_model()
    assert name in run("use", folder, "--force").stdout
    listed = [json.loads(line) for line in run("list", "--json").stdout.splitlines()]
    assert [(row["in_use"], row["shipped"]) for row in listed] == [(True, False), (False, True)]
    assert json.loads(run("rollback", "--json").stdout) == {"model": listed[1]["id"]}
    refused = run("use", "shiped")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert 'did you mean "shipped"' in refused.stderr
