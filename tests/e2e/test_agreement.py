"""The proxy's verdicts equal `classify`'s. SITESIEVE_PAGES may name a folder of real pages."""

import os
from collections import Counter
from pathlib import Path

import pytest

from sitesieve_model.categories import RESTRICTED
from support import pages
from support.proxy import eventually


@pytest.fixture
def folder(tmp_path):
    if given := os.environ.get("SITESIEVE_PAGES"):
        return Path(given)
    shop = "歯ブラシと歯磨き粉の通販。送料無料、ポイント還元。カートに入れて注文できます。" * 5
    own = {name: getattr(pages, name) for name in ("CASINO", "RECIPES", "FOOTBALL", "PUZZLING")} | {
        "legacy": f"<meta charset=Shift_JIS><title>歯ブラシ専門店</title>{shop}".encode(
            "shift_jis"
        ),
        "long": b"<style>" + b" " * 900_000 + b"</style>" + pages.CASINO + b"<p>" * 500_000,
        "dead-end": pages.RECIPES + b'<meta http-equiv=refresh content="0; url=//gone.test/">',
        "empty": b"",
    }
    for name, body in own.items():
        (tmp_path / f"{name}.html").write_bytes(body)
    return tmp_path


@pytest.mark.timeout(900)
def test_verdicts_are_the_same(proxy, web, folder):
    proxy.policy(f"hold = 20\n[default]\nblock = {sorted(RESTRICTED)}")
    said = {web.site(Path(r["target"]).read_bytes()): r for r in proxy.records("classify", folder)}
    statuses = {site: proxy.status(f"https://{site}/a") for site in said}
    eventually(lambda: proxy.logged(list(said)[-1]))
    logged = {entry["host"]: entry for entry in proxy.logged()}
    for site, result in said.items():
        expected = (
            result["state"],
            result["category"],
            403 if result["category"] in RESTRICTED else 200,
        )
        assert (logged[site]["state"], logged[site]["category"], statuses[site]) == expected, result
    print(len(said), Counter(r["state"] for r in said.values()), Counter(statuses.values()))
