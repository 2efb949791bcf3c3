"""While the policy file has a mistake, every command and the console go by what a proxy does."""

import pytest

from sitesieve.home import Home
from sitesieve.runtime.wiring import live_components
from sitesieve.settings import last_good
from sitesieve_model.errors import InputError
from support.installed import command, records
from support.pages import CASINO
from support.proxy import json_lines
from support.reviewing import Console, visited

GOOD = '[default]\nblock = ["sports"]\n[groups.pupils]\nclients = ["10.1.0.0/16"]\n'
OTHER = '[default]\nblock = ["news"]\n'
MISTAKES = {
    "accuracy": f"accuracy = 0.9999\n{OTHER}",
    "syntax": "[default",
    "category": '[default]\nblock = ["news", "gambeling"]',
    "list": f'{OTHER}[[lists]]\nsource = "junk"\ncategory = "games"',
    "htpasswd": f'{OTHER}[network]\nhtpasswd = "junk"',
    "ca_file": f'{OTHER}[network]\nca_file = "junk"',
}


@pytest.fixture(params=MISTAKES)
def spoilt(request, home, store):
    (home.state / "junk").write_text("this is ! not of any use\n")
    visited(store, "busy.test", top=("news", "arts"), requests=100)
    visited(store, "club.test", top=("sports", "arts"))
    visited(store, "match.test", "labelled", ("sports",))
    last_good.save_copy(home, GOOD)
    home.policy.write_text(MISTAKES[request.param])
    return home


def test_a_proxy_and_the_commands_agree(spoilt, tmp_path):
    assert live_components(spoilt).engine.settings.text == GOOD
    done = command("explain", "match.test", "--no-fetch", "--json", home=spoilt)
    assert json_lines(done.stdout)[0]["action"] == "block"
    assert "Using the last good policy" in done.stderr
    assert [e["site"] for e in records("review", "list", home=spoilt)] == ["club.test", "busy.test"]
    assert "||match.test^" in command("export", "--group", "pupils", home=spoilt).stdout
    (page := tmp_path / "page.html").write_bytes(CASINO)
    assert records("classify", page, home=spoilt)[0]["category"] == "gambling"
    with pytest.raises(InputError):
        command("policy", "check", home=spoilt)


def test_the_console_agrees(spoilt):
    console = Console(spoilt)
    console.log_in()
    queue = console.get("/queue").text
    assert queue.index("club.test") < queue.index("busy.test")
    lookup = console.get("/site?q=match.test")
    assert lookup.status_code == 200
    assert "sports, which is blocked" in lookup.text
    assert "last good" in lookup.text
    console.close()


def test_a_draft_with_a_mistake_does_not_borrow_the_last_good_policy(home, tmp_path):
    last_good.save_copy(home, GOOD)
    (draft := tmp_path / "draft.toml").write_text("[default")
    with pytest.raises(InputError, match=r"draft\.toml"):
        command("explain", "a.test", "--no-fetch", "--policy", draft, home=home)


def test_the_last_good_policy_moves_with_its_folder(home, tmp_path):
    last_good.save_copy(home, GOOD)
    assert last_good.read_copy(Home.at(home.state.rename(tmp_path / "moved"))) == GOOD
