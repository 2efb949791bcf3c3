"""The proxy, the Squid helper and `explain` admit the same requests."""

import subprocess
from urllib.parse import quote, unquote

import pytest

from sitesieve.home import Home
from support.installed import records
from support.proxy import BIN

NETWORK = """
[network]
clients = ["10.0.0.0/8", "127.0.0.0/8"]
[network.hosts]
"sneaky.test" = "127.0.0.1"
"wiki.test" = "10.1.1.1"
"""
POLICY = '[default]\nallow_sites = ["*"]' + NETWORK
UNREACHABLE = "this address cannot be reached through the proxy"
CASES = [
    ("10.0.0.5", "http://127.0.0.1/", UNREACHABLE),
    ("10.0.0.5", "http://2130706433:8081/", UNREACHABLE),
    ("10.0.0.5", "http://[::1]/", UNREACHABLE),
    ("10.0.0.5", "http://0.0.0.0/", UNREACHABLE),
    ("10.0.0.5", "http://169.254.7.7/", UNREACHABLE),
    ("10.0.0.5", "http://sneaky.test/", UNREACHABLE),
    ("192.168.0.5", "http://wiki.test/", "192.168.0.5 is not in network.clients"),
    ("10.0.0.5", "http://wiki.test/", None),
    ("127.0.0.5", "http://sneaky.test/", None),
]


@pytest.mark.parametrize("mode", ["enforce", "monitor"])
@pytest.mark.parametrize(("client", "url", "refusal"), CASES)
def test_explain(home, mode, client, url, refusal):
    home.policy.write_text(f'mode = "{mode}"\n{POLICY}')
    [said] = records("explain", url, "--client", client, home=home)
    assert said["action"] == ("block" if refusal else "allow")
    assert said["reason"] == (refusal or "* is in allow_sites")
    assert ("if admitted" in said["steps"]) == bool(refusal)


def test_the_squid_helper(home):
    home.policy.write_text(POLICY)
    lines = "".join(f"{client} {quote(url)} - -\n" for client, url, _ in CASES)
    command = [BIN / "sitesieve", "squid-helper", "--state", home.state]
    done = subprocess.run(command, input=lines, capture_output=True, text=True)
    answers = [unquote(line.partition(" log=")[0]) for line in done.stdout.splitlines()]
    assert answers == [f"ERR message={refusal}" if refusal else "OK" for *_, refusal in CASES]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["https://wiki.test:25/", "--user", "ann"], "port 25 is not in network.connect_ports"),
        (["wiki.test"], "this client must log in first"),
        (["wiki.test", "--user", "bob"], "bob is not in network.htpasswd"),
        (["wiki.test", "--user", "ann"], "* is in allow_sites"),
        (["wiki.test", "--client", "10.9.0.1"], "* is in allow_sites"),
    ],
)
def test_explain_knows_of_ports_and_logins(tmp_path, options, reason):
    home = Home.at(tmp_path)
    (tmp_path / "users").write_text(f"ann:$2y$04${'a' * 53}\n")
    logins = '[network]\nhtpasswd = "users"\nno_login = ["10.9.0.1"]'
    home.policy.write_text(POLICY.replace("[network]", logins))
    [said] = records("explain", *options, "--no-fetch", home=home)
    assert said["reason"] == reason
