"""HTTP/2 answers that browsers show, and over which mitmproxy would end the whole connection."""

from typing import Any

from h2.settings import SettingCodes
from mitmproxy.proxy.layers.http._http2 import Http2Client, Http2Server

from sitesieve.fetch.heads import MAX_HEAD_BYTES, Field, mend_fields

_HTTP1_ONLY = {b"connection", b"keep-alive", b"proxy-connection", b"te", b"upgrade"}


def mend_responses(origin: Http2Client) -> None:
    """Mend each head as it is decoded, which is before the h2 library checks it."""
    h2: Any = origin.h2_conn
    decode, begin_stream = h2.decoder.decode, h2._begin_new_stream

    def begin_stream_of_any_length(*args: Any, **kwargs: Any) -> Any:
        stream = begin_stream(*args, **kwargs)
        stream._track_content_length = lambda *_: None
        return stream

    h2.decoder.decode = lambda block, raw: _mended(decode(block, raw))
    h2.update_settings({SettingCodes.MAX_HEADER_LIST_SIZE: MAX_HEAD_BYTES})
    h2.decoder.max_header_list_size = MAX_HEAD_BYTES
    # Frames say where a body ends, so a wrong length is harmless unless the client has HTTP/1.
    if origin.context.client.alpn == b"h2":
        h2._begin_new_stream = begin_stream_of_any_length


def has_partial_head(client: Http2Server) -> bool:
    """Whether a client with no request under way has sent only a part of a frame or a head."""
    frames = client.h2_conn.incoming_buffer
    is_partial = frames._preamble_len or frames._data or frames._headers_buffer
    return bool(is_partial) and not client.h2_conn.open_inbound_streams


def _mended(fields: list[Field]) -> list[Field]:
    status = [field for field in fields if field[0] == b":status"]
    others = [(name.lower(), value) for name, value in mend_fields(fields, may_be_chunked=False)]
    lengths_differ = sum(name == b"content-length" for name, _ in others) > 1
    dropped = _HTTP1_ONLY | {b"content-length"} if lengths_differ else _HTTP1_ONLY
    return status + [field for field in others if field[0] not in dropped]
