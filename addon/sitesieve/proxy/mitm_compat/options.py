"""Setting up mitmproxy for filtering. Its defaults suit debugging."""

import logging

SAFE_OPTIONS = {
    "connection_strategy": "lazy",  # or a blocked origin still sees TCP and TLS
    "rawtcp": False,  # or bytes that are not HTTP pass every hook
    "websocket": False,  # its messages are relayed unread
    "stream_large_bodies": None,  # it would deliver a refused upload
    "store_streamed_bodies": False,  # or a download is held whole in memory
    "validate_inbound_headers": True,  # or one request could hide another
}


def silence_connection_log() -> None:
    """mitmproxy logs each connection, and a malformed request line whole, with its query."""
    logging.getLogger("mitmproxy.proxy.server").setLevel(logging.ERROR)
