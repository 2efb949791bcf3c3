import pytest
from hypothesis import given
from hypothesis import strategies as st
from mitmproxy.proxy.layers.tls import get_client_hello, parse_client_hello

from sitesieve.proxy.hello import client_hello_in, server_names
from support.proxy import client_hello


def sized(width, data):
    return len(data).to_bytes(width) + data


def body(*extensions):
    return (
        bytes(34)
        + sized(1, b"id")
        + sized(2, b"\x13\x01")
        + sized(1, b"\0")
        + sized(2, b"".join(extensions))
    )


def naming(*names):
    return b"\0\0" + sized(2, sized(2, b"".join(b"\0" + sized(2, name) for name in names)))


@pytest.mark.parametrize("name", ["a.test", "xn--bcher-kva.example", None])
def test_it_agrees_with_mitmproxy_on_real_hellos(name):
    record = client_hello(name or "127.0.0.1")
    assert parse_client_hello(record).sni == name
    assert server_names(get_client_hello(record)[4:]) == ([name] if name else [])


def test_every_name_counts_wherever_it_hides():
    hello = body(b"\0\x15" + sized(2, bytes(9)), naming(b"a.test", b"b.test"), naming(b"c.test"))
    assert server_names(hello) == ["a.test", "b.test", "c.test"]


@given(st.integers(0, 59), st.binary(max_size=3))
def test_a_hello_cut_short_never_passes_as_nameless(length, junk):
    whole = body(naming(b"a.test"))
    try:
        names = server_names(whole[:length] + junk)
    except ValueError:
        return
    assert names or length <= 45  # all that came before the extensions, which is a valid hello


@pytest.mark.parametrize("size", [1, 3, 100, 10_000])
def test_a_hello_is_gathered_from_records_of_any_size(size):
    message = client_hello("a.test")[5:]
    pieces = [message[at : at + size] for at in range(0, len(message), size)]
    data = b"".join(b"\x16\x03\x01" + len(piece).to_bytes(2) + piece for piece in pieces)
    assert client_hello_in(data + b"\x17early data") == message[4:]
    assert [client_hello_in(data[:end]) for end in (0, 4, 5, len(data) - 1)] == [None] * 4


@pytest.mark.parametrize(
    "data", [b"\x16\x03\x01\x00\x00", b"\x16\x03\x01\x00\x01\x01\x17\x03\x03\x00\x01x"]
)
def test_other_records_are_refused(data):
    with pytest.raises(ValueError, match="not a TLS handshake"):
        client_hello_in(data)
