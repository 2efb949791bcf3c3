"""Tunnels that carry neither TLS nor HTTP, and WebSockets."""

import socket
import ssl
import threading

import pytest

from support.pages import CASINO, RECIPES
from support.proxy import client_hello, eventually, gets_closed, read_until

MQTT = b"\x10\x0c\0\4MQTT\4\2\0\x3c\0\0"
UPGRADE = b"Connection: Upgrade\r\nUpgrade: %s\r\n\r\n"


class App:
    """A site with a harmless front page, whose port 5222 is a socket that the test holds."""

    def __init__(self, proxy, web, server):
        self.proxy, self.server, self.host = proxy, server, web.site(RECIPES)

    def policy(self, rules="", top=""):
        hosts = f'"{self.host}:5222" = "127.0.0.1:{self.server.getsockname()[1]}"'
        self.proxy.policy(f"{top}\n[default]\n{rules.format(self.host)}", hosts=hosts)

    def tunnel(self):
        return self.proxy.tunnel(f"{self.host}:5222")

    def accept(self):
        origin = self.server.accept()[0]
        origin.settimeout(20)
        return origin

    def logged(self):
        [entry] = eventually(lambda: self.proxy.logged(self.host))
        return entry


@pytest.fixture
def app(proxy, web):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        yield App(proxy, web, server)


ALLOWED = 'allow_sites = ["{0}"]\n'


def talk(client, origin):
    for sender, receiver in ((origin, client), (client, origin)):
        sender.sendall(b"\0more\xff")
        assert read_until(receiver, b"\xff") == b"\0more\xff"


def test_it_is_relayed_for_as_long_as_a_rule_allows_the_site(app):
    app.policy(ALLOWED)
    for first in (MQTT, b"\x01", b"\x16\0\0\0\0", b"PING", b"OPTIONS rtsp://a RTSP/1.0\r\n"):
        (client := app.tunnel()).sendall(first)
        origin = app.accept()
        assert read_until(origin, first) == first
        talk(client, origin)
    app.policy()
    assert gets_closed(client)
    assert gets_closed(origin)


def test_a_grant_allows_it_too(app):
    app.policy('block = ["food"]')
    app.proxy.cli("grant", app.host, "--client", "127.0.0.1", "--for", "10m")
    eventually(lambda: app.proxy.status(f"http://{app.host}/a") == 200)
    (client := app.tunnel()).sendall(MQTT)
    origin = app.accept()
    assert read_until(origin, MQTT) == MQTT
    talk(client, origin)


@pytest.mark.parametrize("rules", ["", ALLOWED + 'block_sites = ["{0}/games"]'])
def test_it_is_refused_and_logged_unless_a_rule_allows_the_whole_site(app, rules):
    app.policy(rules)
    (client := app.tunnel()).sendall(MQTT)
    assert client.recv(1) == b""
    entry = app.logged()
    assert (entry["action"], entry["port"]) == ("block", 5222)
    assert "neither TLS nor HTTP" in entry["reason"]
    app.server.setblocking(False)
    with pytest.raises(BlockingIOError):
        app.server.accept()


def test_monitor_mode_relays_it_and_logs_what_it_would_do(app):
    app.policy(top='mode = "monitor"')
    with app.tunnel() as client:
        client.sendall(MQTT)
        assert read_until(app.accept(), MQTT) == MQTT
    assert (app.logged()["action"], app.logged()["would"]) == ("allow", "block")


@pytest.mark.parametrize(("rules", "heard"), [(ALLOWED, b"hello"), ("", b"")])
def test_a_server_that_speaks_first(app, rules, heard):
    app.policy(rules)
    client = app.tunnel()
    (origin := app.accept()).sendall(b"hello")
    assert client.recv(99) == heard
    assert app.logged()["action"] == ("allow" if heard else "block")
    if heard:
        talk(client, origin)


def test_a_silent_tunnel_to_a_blocked_site_is_closed_and_nothing_is_dialled(app):
    app.policy('block_sites = ["{}"]')
    assert app.tunnel().recv(1) == b""
    assert app.logged()["action"] == "block"
    app.server.setblocking(False)
    with pytest.raises(BlockingIOError):
        app.server.accept()


def test_a_client_that_is_only_slow_is_judged_as_any_other(app):
    app.policy(ALLOWED + 'block_sites = ["barred.test"]')
    clients, origins = [], []
    for _ in range(3):
        clients.append(app.tunnel())
        origins.append(app.accept())
    clients[0].sendall(hello := client_hello(app.host))
    assert read_until(origins[0], hello) == hello
    trusting = ssl.create_default_context(cafile=app.proxy.trust)
    clients[1] = trusting.wrap_socket(clients[1], server_hostname="barred.test")
    for client, origin in zip(clients[1:], origins[1:], strict=True):
        client.sendall(b"GET / HTTP/1.1\r\nHost: barred.test\r\n\r\n")
        assert read_until(client, b"\r\n").startswith(b"HTTP/1.1 403")
        assert origin.recv(1) == b""


@pytest.mark.parametrize("first", [MQTT, b""], ids=["client first", "server first"])
def test_inside_tls_that_is_decrypted(app, web, first):
    app.policy(ALLOWED + 'decrypt = "all"')
    trusting = ssl.create_default_context(cafile=app.proxy.trust)
    client = trusting.wrap_socket(app.tunnel(), server_hostname=app.host)
    client.sendall(first)
    origin = web.tls_for(app.host).wrap_socket(app.accept(), server_side=True)
    assert read_until(origin, first) == first
    talk(client, origin)


def upgraded(app, protocol):
    client = app.tunnel()
    client.sendall(f"GET / HTTP/1.1\r\nHost: {app.host}\r\n".encode() + UPGRADE % protocol)
    read_until(origin := app.accept(), b"\r\n\r\n")
    origin.sendall(b"HTTP/1.1 101 Switching\r\n" + UPGRADE % protocol)
    return client, origin


def test_an_upgrade_to_another_protocol_needs_a_rule_too(app):
    app.policy(ALLOWED)
    client, origin = upgraded(app, b"tcp")
    read_until(client, b"\r\n\r\n")
    talk(client, origin)
    app.policy()
    client, origin = upgraded(app, b"tcp")
    assert client.recv(1) == b""
    eventually(lambda: [e for e in app.proxy.logged(app.host) if e["action"] == "block"])


def test_an_endless_websocket_message_flows_both_ways_in_flat_memory(app):
    app.policy()
    client, origin = upgraded(app, b"websocket")
    read_until(client, b"\r\n\r\n")
    megabytes, frame_head = 100, b"\x02\xff" + (1 << 40).to_bytes(8) + bytes(4)

    def send():
        client.sendall(frame_head)
        for _ in range(megabytes):
            client.sendall(bytes(1 << 20))

    def echo():
        while data := origin.recv(1 << 20):
            origin.sendall(data)

    before, left = app.proxy.megabytes(), len(frame_head) + (megabytes << 20)
    for job in (send, echo):
        threading.Thread(target=job, daemon=True).start()
    while left:
        data = client.recv(1 << 20)
        assert data
        left -= len(data)
    assert app.proxy.megabytes() - before < 40


ECHO = """url => new Promise(done => {
    const socket = new WebSocket(url);
    socket.onopen = () => socket.send(new Uint8Array(300000));
    socket.onmessage = message => done(message.data.size);
    socket.onerror = () => done("failed");
})"""


def test_chromium_under_the_starter_policy(chromium, proxy, web, tmp_path):
    proxy.cli("policy", "init", "--policy", starter := tmp_path / "starter.toml")
    site = web.site(RECIPES)
    proxy.policy(starter.read_text(), hosts=f'"*:8443" = "127.0.0.1:{web.https}"')
    route = {"server": f"http://127.0.0.1:{proxy.port}"}
    with chromium.new_context(proxy=route, ignore_https_errors=True) as context:
        page = context.new_page()
        assert page.goto(f"https://{site}:8443/").status == 200
        page.goto(f"http://{site}/")
        for url in (f"ws://{site}", f"ws://{site}:{web.http}", f"wss://{site}:8443"):
            assert page.evaluate(ECHO, f"{url}/echo") == 300_000
        assert page.evaluate(ECHO, f"ws://{web.site(CASINO)}/echo") == "failed"
