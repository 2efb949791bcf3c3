"""Back-pressure where mitmproxy has none: on HTTP/2, and while a request waits.

It grants every HTTP/2 sender a 2 GB window and buffers what the other side will not take, so a
slow or paused download would sit whole in memory. Here a stream's sender is granted more only
once what it sent has been passed on. Other streams of the connection are not held up.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Container

from h2.settings import SettingCodes
from mitmproxy.proxy.layers.http._http2 import Http2Client, Http2Connection

WINDOW = 1 << 20
# mitmproxy reads 64 KiB at a time, which costs a tenth more for a 100 KB page.
_READ_AHEAD_BYTES = 256 << 10
_REMEMBERED = 4096
NO_STREAM = 0
"""Data for this stream is dropped, but makes its connection send the frames that wait."""


class Http2FlowControl:
    """One HTTP/2 connection. Streams go by the ids that they have on the client's connection."""

    def __init__(self, layer: Http2Connection) -> None:
        self.unacknowledged: Counter[int] = Counter()
        self._layer, self._h2 = layer, layer.h2_conn
        self._acknowledge = self._h2.acknowledge_received_data
        self._h2.acknowledge_received_data = self._defer_acknowledgement  # type: ignore[method-assign, assignment]
        # h2 remembers 65,536 closed streams for each connection.
        self._h2._closed_streams._size_limit = _REMEMBERED  # type: ignore[attr-defined]
        if isinstance(layer, Http2Client):
            self._h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: WINDOW})
            layer.our_stream_id[NO_STREAM] = NO_STREAM
        else:
            # A client sends without being asked, so it must learn of the window in our first frame.
            self._h2.local_settings.initial_window_size = WINDOW
            self._h2.local_settings.acknowledge()

    def is_backed_up(self, stream: int) -> bool:
        """Whether bytes of this stream wait for this connection's peer to make room."""
        return bool(self._h2.stream_buffers.get(self._own_id(stream)))

    def grant(self, stream: int) -> bool:
        """Let the peer send more, and say whether that left a frame to be sent to it."""
        if self._layer._handle_event == self._layer.done:
            self.unacknowledged.clear()
            return False
        self._acknowledge(self.unacknowledged.pop(stream), self._own_id(stream))
        return bool(self._h2._data_to_send)

    def forget_all_but(self, streams: Container[int]) -> None:
        """mitmproxy keeps the ids of every stream that a connection has ever had."""
        layer = self._layer
        if isinstance(layer, Http2Client) and len(layer.our_stream_id) > _REMEMBERED:
            for stream, own_id in list(layer.our_stream_id.items()):
                in_use = (
                    stream in streams or stream in self.unacknowledged or own_id in self._h2.streams
                )
                if not (in_use or own_id in layer.streams or stream == NO_STREAM):
                    del layer.our_stream_id[stream], layer.their_stream_id[own_id]

    def _defer_acknowledgement(self, size: int, own_id: int) -> None:
        layer = self._layer
        stream = layer.their_stream_id[own_id] if isinstance(layer, Http2Client) else own_id
        self.unacknowledged[stream] += size

    def _own_id(self, stream: int) -> int:
        layer = self._layer
        return layer.our_stream_id.get(stream, -1) if isinstance(layer, Http2Client) else stream


class PausingReader:
    """A socket that is left unread while what it sent cannot be passed on."""

    def __init__(self, reader: asyncio.StreamReader, must_pause: Callable[[], bool]) -> None:
        self._reader, self._must_pause = reader, must_pause
        self._queued = 0

    async def read(self, _: int) -> bytes:
        # A little is read regardless, so that a peer that hangs up is noticed.
        pause = 0.001
        while self._queued > _READ_AHEAD_BYTES and self._must_pause():
            pause = min(pause * 2, 0.25)
            await asyncio.sleep(pause)
        data = await self._reader.read(_READ_AHEAD_BYTES)
        self._queued = self._queued + len(data) if self._must_pause() else 0
        return data
