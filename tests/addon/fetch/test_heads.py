from hypothesis import example, given
from hypothesis import strategies as st

from sitesieve.fetch.heads import is_plainly_sound, read_head

STATUS_LINES = [b"HTTP/1.1 200 OK", b"HTTP/1.1 304 Same", b"HTTP/1.1 103 Soon", b"HTTP/1.0 200 OK"]
FIELDS = [
    *(b"Server: nginx", b"X-A: b: c", b"X-A : b", b"X-A: \0", b" folded", b"no colon"),
    *(b"Content-Length: 5", b"content-length: 6", b"Content-Length: 05", b"Content-Length: 5, 5"),
    *(b"Transfer-Encoding: chunked", b"Transfer-Encoding: gzip", b"Transfer-Encoding:chunked"),
]


@given(st.sampled_from(STATUS_LINES), st.lists(st.sampled_from(FIELDS), max_size=3))
@example(b"HTTP/1.1 200 OK", [b"Content-Length: 5", b"Transfer-Encoding: chunked"])
@example(b"HTTP/1.1 304 Same", [b"Transfer-Encoding: chunked"])
def test_a_head_that_skips_mending_would_not_have_been_changed(status_line, fields):
    raw = b"\r\n".join([status_line, *fields])
    assert not is_plainly_sound(raw) or sorted(read_head(raw).lines()) == sorted(raw.splitlines())


def test_an_ordinary_head_skips_mending():
    assert is_plainly_sound(b"HTTP/1.1 200 OK\r\nServer: nginx\r\nContent-Length: 5\r\nETag: a")
