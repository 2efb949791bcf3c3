"""Each patch to HTTP, beside the fault in stock mitmproxy. If the fault goes, so can the patch."""

import pytest
from h2.events import StreamReset
from mitmproxy import http
from mitmproxy.proxy.events import Wakeup

from sitesieve.proxy.mitm_compat import flow_control
from sitesieve.proxy.mitm_compat.addresses import PinnedAddress
from sitesieve.proxy.mitm_compat.http1 import MAX_UNREAD_BYTES
from sitesieve.proxy.mitm_compat.http_stream import MAX_BUFFERED_BODY_BYTES
from sitesieve.proxy.mitm_compat.names import keep_names_ascii
from sitesieve.proxy.mitm_compat.requests import is_addressed_to_proxy
from support.layers import GET, OK, Http2Peers, patched, restore_afterwards, stock

PUT = b"PUT http://site.test/ HTTP/1.1\r\nHost: site.test\r\nContent-Length: 9000000\r\n\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n"

# In each of these tests, the fault shows in stock mitmproxy and not in ours.
both = pytest.mark.parametrize(
    ("make", "faulty"), [(stock, True), (patched, False)], ids=["stock", "patched"]
)


@both
def test_an_interim_reply_is_taken_for_the_answer(make, faulty):
    driver = make().from_client(GET).from_origin(b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK)
    assert (driver.answer != OK) is faulty


def test_trailers_raise():
    with pytest.raises(NotImplementedError):
        stock().from_client(GET).from_origin(CHUNKED + b"Sum: 1\r\n\r\n")
    driver = patched().from_client(GET).from_origin(CHUNKED + b"Sum: 1\r\n\r\n")
    assert driver.answer == CHUNKED + b"\r\n"


@both
@pytest.mark.parametrize("status", [204, 304])
def test_an_answer_with_no_body_may_not_say_chunked(make, faulty, status):
    line = b"HTTP/1.1 %d Empty\r\n" % status
    driver = make().from_client(GET).from_origin(line + b"Transfer-Encoding: chunked\r\n\r\n")
    assert (driver.answer != line + b"\r\n") is faulty


@both
def test_a_head_of_any_size_is_buffered(make, faulty):
    driver = make().from_client(b"GET /" + b"a" * MAX_UNREAD_BYTES)
    assert (not driver.closed) is faulty


@both
def test_a_refused_upload_is_kept(make, faulty):
    driver = make(requestheaders=lambda flow: setattr(flow, "response", http.Response.make(403)))
    driver.from_client(PUT)
    for _ in range(4):
        driver.from_client(bytes(MAX_BUFFERED_BODY_BYTES))
    assert (len(driver.layer.streams[1].request_body_buf) > MAX_BUFFERED_BODY_BYTES) is faulty


@both
def test_an_answer_does_not_end_before_its_upload(make, faulty):
    driver = make().from_client(PUT + b"half").from_origin(CHUNKED + b"\r\n")
    assert (driver.answer != CHUNKED + b"\r\n") is faulty


@both
def test_a_hook_cannot_tell_that_a_request_named_no_host(make, faulty):
    seen = []
    make(requestheaders=seen.append).from_client(b"GET / HTTP/1.1\r\nHost: site.test\r\n\r\n")
    assert seen[0].request.host == "site.test"
    assert (not is_addressed_to_proxy(seen[0].request)) is faulty


@both
def test_a_failed_connection_is_never_tried_again(make, faulty):
    peers = Http2Peers(make, origin_alpn=None)
    peers.driver.dial_error = "refused"
    peers.get()
    peers.get()
    assert (len(peers.driver.origins) == 1) is faulty


@pytest.mark.parametrize(("pinned", "connections"), [(False, 2), (True, 1)])
def test_a_replaced_address_stops_reuse(pinned, connections):
    driver, actual = stock().from_client(GET).from_origin(OK), ("127.0.0.1", 80)
    address = PinnedAddress(driver.origins[0].address)
    address.actual = actual
    vars(driver.origins[0])["address"] = address if pinned else actual
    assert (*driver.origins[0].address,) == actual
    assert len(driver.from_client(GET).origins) == connections


@both
def test_http2_senders_get_a_window_without_bound(make, faulty):
    peers = Http2Peers(make)
    peers.get()
    for sender in (peers.client, peers.origin):
        assert (sender.remote_settings.initial_window_size > flow_control.WINDOW) is faulty


@both
def test_an_http2_origin_may_send_on_while_the_client_does_not_read(make, faulty):
    peers, sent = Http2Peers(make), 0
    peers.get()
    peers.origin.send_headers(1, [(":status", "200")])
    while sent < 2 * flow_control.WINDOW and peers.origin.local_flow_control_window(1) >= 16_384:
        peers.origin.send_data(1, bytes(16_384))
        peers.exchange()
        sent += 16_384
    assert (sent == 2 * flow_control.WINDOW) is faulty


@both
def test_every_http2_stream_is_remembered(make, faulty, monkeypatch):
    monkeypatch.setattr(flow_control, "_REMEMBERED", 4)
    peers = Http2Peers(make)
    for _ in range(12):
        peers.origin.send_headers(peers.get(), [(":status", "204")], end_stream=True)
        peers.exchange()
    to_origin = peers.driver.layer.connections[peers.driver.origins[0]].context.layers[-1]
    assert (len(to_origin.our_stream_id) == 12) is faulty
    assert (len(to_origin.h2_conn._closed_streams) > 4) is faulty


@both
@pytest.mark.parametrize(
    "sent",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length : 2\r\n\r\nhi",
        b"HTTP/1.1 200 OK\r\nA b: c\r\nno colon\r\nContent-Length: 2\r\n\r\nhi",
        b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 02, 2\r\n\r\nhi",
        b"\r\n http/1.1  200 OK\r\nContent-Length: 2\r\n\r\nhi",
    ],
)
def test_a_faulty_head_is_refused(make, faulty, sent):
    assert (make().from_client(GET).from_origin(sent).answer != OK) is faulty


@both
def test_chunks_with_bare_line_feeds_are_refused(make, faulty):
    sent = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\nhi\n0\n\n"
    assert (make().from_client(GET).from_origin(sent).answer != CHUNKED + b"\r\n") is faulty


@both
def test_a_head_that_ends_with_the_connection_is_refused(make, faulty):
    driver = make().from_client(GET).from_origin(b"HTTP/1.0 302 Found\r\nLocation: /a\r\n")
    assert (b" 502 " in driver.origin_closes().answer) is faulty


@pytest.mark.parametrize(("port", "shown"), [(b"", True), (b":8080", False)])
def test_an_answer_with_no_head_is_shown_only_from_the_webs_ports(port, shown):
    request = GET.replace(b"site.test", b"site.test" + port)
    assert stock().from_client(request).from_origin(b"<p>Only a body").answer == b""
    answer = patched().from_client(request).from_origin(b"<p>Only a body").answer
    assert (answer == b"HTTP/1.0 200 OK\r\n\r\n<p>Only a body") is shown


@both
def test_a_request_after_a_blank_line_waits(make, faulty):
    assert (not make().from_client(b"\r\n" + GET).origins) is faulty


@both
@pytest.mark.parametrize(
    "field",
    [("a", "b "), ("connection", "close"), ("content-length", "1"), ("a", "b" * 70_000)],
    ids=["a space", "connection", "a wrong length", "a large head"],
)
def test_a_faulty_http2_head_ends_the_connection(make, faulty, field):
    peers = Http2Peers(make)
    peers.client.decoder.max_header_list_size = 100_000
    stream = peers.get()
    peers.client.streams[stream]._track_content_length = lambda *_: None  # as a browser
    peers.origin.send_headers(stream, [(":status", "200"), field])
    peers.origin.send_data(stream, b"hi", end_stream=True)
    peers.exchange()
    assert bool(peers.driver.closed) is faulty


@both
def test_names_are_decoded_by_idna_2003(make, faulty, monkeypatch):
    restore_afterwards(monkeypatch)
    if not faulty:
        keep_names_ascii()
    driver = make().from_client(GET.replace(b"site", b"xn--strae-oqa"))
    assert (not driver.origins) is faulty
    peers = Http2Peers(make, origin_alpn=None)
    peers.get("xn--bcher-kva.test")
    assert ("Host: bücher".encode() in peers.driver.sent[peers.driver.origins[0]]) is faulty


@both
def test_the_error_hook_cannot_set_the_page(make, faulty):
    driver = make(error=lambda flow: setattr(flow, "response", http.Response.make(502, b"ours")))
    driver.dial_error = "[Errno 111]"
    assert (b"Errno" in driver.from_client(GET).answer) is faulty
    assert driver.answer.endswith(b"ours") is not faulty


@both
def test_an_idle_connection_that_the_origin_closes_is_an_error_page(make, faulty):
    driver = make().from_client(GET).from_origin(OK).from_client(GET).origin_closes()
    assert (driver.answer != OK) is faulty
    assert driver.client in driver.closed


@both
def test_a_websocket_message_is_held_until_it_ends(make, faulty):
    upgrade = b"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\r\n"
    driver, part = make(), b"\x02\x03abc"
    driver.layer.context.options.websocket = faulty
    driver.from_client(GET[:-2] + upgrade).from_origin(b"HTTP/1.1 101 Switching\r\n" + upgrade)
    assert (not driver.from_origin(part).answer.endswith(part)) is faulty
    assert driver.closed == []


def test_where_a_client_is_in_the_middle_of_a_head():
    driver = patched().from_client(GET[:9])
    first = driver.layer.unfinished_head()
    assert driver.from_client(GET[9:]).from_origin(OK).layer.unfinished_head() is None
    assert None is not first != driver.from_client(GET[:9]).layer.unfinished_head()
    driver = Http2Peers(patched).driver
    assert driver.layer.unfinished_head() is None
    assert driver.from_client(b"\0\0").layer.unfinished_head()


@both
def test_a_cut_answer_is_reset_together_with_its_last_bytes(make, faulty):
    def is_reset():
        peers.exchange()
        return any(isinstance(event, StreamReset) for event in peers.client_events)

    peers = Http2Peers(make, origin_alpn=None)
    peers.get()
    peers.driver.from_origin(OK[:-1]).origin_closes()
    assert is_reset() is faulty
    for timer in peers.driver.timers:
        peers.driver.feed(Wakeup(timer))
    assert is_reset()
