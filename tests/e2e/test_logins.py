"""Right passwords are admitted, however many come at once and however they are encoded."""

import base64
import itertools

import bcrypt

from support.proxy import read_until


def with_users(proxy, file, passwords):
    hashes = {user: bcrypt.hashpw(word, bcrypt.gensalt(6)) for user, word in passwords.items()}
    file.write_text("".join(f"{user}:{hashed.decode()}\n" for user, hashed in hashes.items()))
    proxy.policy('[default]\nallow_sites = ["*"]', extra=f'htpasswd = "{file}"')


def log_in(proxy, pair, request=b"CONNECT a.test:443"):
    sock = proxy.socket(client="127.0.0.44")
    login = b"Proxy-Authorization: Basic " + base64.b64encode(pair)
    sock.sendall(request + b" HTTP/1.1\r\nHost: a.test\r\n" + login + b"\r\n\r\n")
    return sock


def status(sock):
    with sock:
        return int(read_until(sock, b"\r\n").split()[1])


def test_a_class_logs_in_at_once_from_one_address(proxy, tmp_path):
    with_users(proxy, tmp_path / "users", {f"pupil{n}": b"word%d" % n for n in range(30)})
    typos = [log_in(proxy, b"pupil%d:typo" % n) for n in range(3)]
    right = [log_in(proxy, b"pupil%d:word%d" % (n, n)) for n in range(30)]
    assert [status(sock) for sock in typos + right] == [407] * 3 + [200] * 30


def test_latin_1_and_utf_8_on_either_side(proxy, tmp_path):
    hashed = {"zoë": "grüße".encode(), "rené": "grüße".encode("latin-1")}
    with_users(proxy, tmp_path / "users", hashed)
    requests = (b"CONNECT a.test:443", b"GET http://a.test/a")
    for user, encoding, request in itertools.product(hashed, ("utf-8", "latin-1"), requests):
        assert status(log_in(proxy, f"{user}:grüße".encode(encoding), request)) == 200
    assert status(log_in(proxy, "zoë:größe".encode("latin-1"))) == 407
