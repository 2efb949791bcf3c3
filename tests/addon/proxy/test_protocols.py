import pytest

from sitesieve.proxy.protocols import Protocol, protocol_of


@pytest.mark.parametrize(
    "start",
    [
        b"GET /a?b HTTP/1",
        b"\r\nPOST http://a.test/ HTTP/1",
        b"OPTIONS * HTTP/1",
        b"\x16\x03",
    ],
)
def test_no_part_of_a_browsers_first_bytes_passes_for_another_protocol(start):
    assert {protocol_of(start[:length]) for length in range(len(start))} == {None}
    assert protocol_of(start) in (Protocol.HTTP, Protocol.TLS)


@pytest.mark.parametrize(
    ("sent", "protocol"),
    [
        (b"PROPFIND /a/long/pa", None),
        (b"PROPFIND /a HTTP/1.1\r\n", Protocol.HTTP),
        (b"get\t/ http/1.1\r\n", Protocol.HTTP),
        (b"SSH-2.0-OpenSSH\r\n", Protocol.OTHER),
        (b"GET key\r\n", Protocol.OTHER),
        (b"CONNECT\naccept-version:1.2", Protocol.OTHER),
        (b"<stream:stream to='a'>", Protocol.OTHER),
        (b"\x16\0", Protocol.OTHER),
        (b"\0", Protocol.OTHER),
    ],
)
def test_telling_protocols_apart(sent, protocol):
    assert protocol_of(sent) is protocol
