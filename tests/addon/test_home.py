import os

import pytest

from sitesieve import home as homes
from sitesieve.home import Home
from sitesieve.policy.load import load_policy
from sitesieve.policy.presets import preset
from sitesieve_model.errors import InputError


def test_a_new_state_folder_is_announced_once(tmp_path, caplog):
    for _ in range(2):
        assert Home.at(tmp_path / "mistyped").policy.read_text() == preset("starter")
    (said,) = caplog.messages
    assert "mistyped" in said


def test_the_starter_does_not_take_the_place_of_a_policy_that_was_in_use(tmp_path):
    home = Home.at(tmp_path)
    home.policy.rename(home.last_good_policy)
    with pytest.raises(InputError, match=r"no such file; .*policy init"):
        load_policy(Home.at(tmp_path).policy)


def test_commands_find_the_services_state_or_say_whose_it_is(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(homes, "SERVICE_STATE", service := tmp_path / "service")
    service.mkdir()
    assert Home.at().state == service

    monkeypatch.setattr(os, "geteuid", lambda: service.stat().st_uid + 1)
    with pytest.raises(InputError, match="as its owner"):
        Home.at()
    (own := tmp_path / "data" / "sitesieve").mkdir(parents=True)
    assert Home.at().state == own


def test_once_a_proxy_has_run_on_postgresql_a_command_needs_its_url(new_proxy, postgres):
    store = ["--store", postgres.new_database()]
    proxy = new_proxy("run", args=store).start()
    grant = ["grant", "a.test", "--group", "default"]
    assert "is on PostgreSQL" in proxy.cli(*grant, check=False).stderr
    assert not (proxy.state / "sitesieve.db").exists()
    assert "grant 1" in proxy.cli(*grant, *store).stdout
