"""A proxy whose clock is set a year ahead, and back."""

import pytest

from sitesieve.home import Home
from support.installed import all_rows, command
from support.pages import CASINO, RECIPES
from support.programs import free_port
from support.proxy import eventually

CLOCK = """
import os, time
real = time.time
time.time = lambda: real() + 365 * 86400 * os.path.exists({!r})
"""


@pytest.mark.parametrize("kind", ["run", "mitmdump"])
def test_nothing_is_lost_and_what_was_judged_meanwhile_is_read_again(
    new_proxy, web, tmp_path, kind
):
    ahead = tmp_path / "ahead"
    proxy = new_proxy(kind).patch(CLOCK.format(str(ahead)))
    home, granted, changed = Home.at(proxy.state), web.site(CASINO), web.site(RECIPES)
    command("grant", granted, "--client", "127.0.0.1", home=home)
    assert proxy.start().status(f"http://{granted}/") == 200
    eventually(lambda: proxy.logged(granted))

    ahead.touch()
    eventually(lambda: "365 days ahead" in proxy.log)
    assert [proxy.status(f"http://{site}/") for site in (granted, changed)] == [403, 200]

    ahead.unlink()
    eventually(lambda: proxy.status(f"http://{granted}/") == 200)
    web.sites[changed] = web.sites[granted]
    eventually(lambda: proxy.status(f"http://{changed}/") == 403)
    assert proxy.logged(granted)[0]["action"] == "allow"
    assert "Traceback" not in proxy.log


def test_a_start_a_year_ahead_keeps_logs_verdicts_and_unused_lists(new_proxy, web, tmp_path):
    ahead, site = tmp_path / "ahead", web.site(CASINO)
    proxy = new_proxy().patch(CLOCK.format(str(ahead)))
    assert proxy.start().status(f"http://{site}/") == 403
    proxy.stop()
    home = Home.at(proxy.state)
    home.lists.mkdir(exist_ok=True)
    (unused := home.lists / f"{'0' * 24}.index").touch()
    source = f"http://127.0.0.1:{free_port()}/"  # only a download sets off the pruning of lists
    with proxy.policy_file.open("a") as policy:
        policy.write(f'\n[[lists]]\nsource = "{source}"\ncategory = "games"\n')
    ahead.touch()
    proxy.start()
    eventually(lambda: "365 days ahead" in proxy.log and "(list 1): " in proxy.log)
    assert unused.exists() and proxy.logged(site)
    assert site in repr(all_rows(home)["verdicts"])
