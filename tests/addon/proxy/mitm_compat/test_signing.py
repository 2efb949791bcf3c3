"""These are plain values. No test sets an emudhra option in mitmproxy, which would load its key."""

import inspect
import re
import shutil

import pytest
from mitmproxy import addons
from mitmproxy.addons.tlsconfig import TlsConfig

from sitesieve.proxy.mitm_compat.signing import SIGNING_OPTIONS, signing_fault


@pytest.mark.parametrize(
    ("name", "value"), [("emudhra", True), ("emudhra_old", True), ("certs", ["*=other.pem"])]
)
def test_an_option_that_signs_with_another_key_is_named(name, value, tmp_path):
    assert f"option {name} " in signing_fault({name: value}, tmp_path)
    assert signing_fault({name: type(value)()}, tmp_path) is None


def test_confdir_must_hold_our_authority(tmp_path):
    ours, other = tmp_path / "ours", tmp_path / "other"
    for folder in (ours, other):
        folder.mkdir()
        (folder / "mitmproxy-ca.pem").write_text(folder.name)
    assert "confdir" in signing_fault({"confdir": str(other)}, ours)
    assert "confdir" in signing_fault({"confdir": str(tmp_path / "absent")}, ours)
    shutil.copy(ours / "mitmproxy-ca.pem", other)
    assert signing_fault({"confdir": str(other)}, ours) is None


def test_we_know_every_option_on_which_mitmproxy_loads_its_keys_anew():
    condition = inspect.getsource(TlsConfig.configure).partition("certstore_path")[0]
    harmless = {"key_size", "cert_passphrase"}
    assert set(re.findall(r'"(\w+)" in updated', condition)) - harmless <= set(SIGNING_OPTIONS)
    assert '"certs" in updated' in condition


def test_scripts_hear_of_a_change_before_the_tls_addon():
    source = inspect.getsource(addons.default_addons)
    assert source.index("ScriptLoader()") < source.index("TlsConfig()")
