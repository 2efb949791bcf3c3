"""Setting up mitmproxy for filtering. Its defaults suit debugging."""

import logging

from mitmproxy import ctx

SAFE_OPTIONS = {
    "connection_strategy": "lazy",  # or a blocked origin still sees TCP and TLS
    "rawtcp": False,
    "stream_large_bodies": None,  # it would deliver a refused upload
    "store_streamed_bodies": False,
    "validate_inbound_headers": True,
}


def silence_connection_log() -> None:
    """mitmproxy logs each connection, and a malformed request line whole, with its query."""
    logging.getLogger("mitmproxy.proxy.server").setLevel(logging.ERROR)


async def restart_listeners() -> list[int]:
    """Listen again on `listen_host`, and return the ports.

    A script is loaded only after mitmproxy has begun to listen, by default on all interfaces.
    """
    proxyserver = ctx.master.addons.get("proxyserver")
    for server in proxyserver.servers:
        if ctx.options.listen_host and server.is_running:
            await server.stop()
            await server.start()
    return [address[1] for address in proxyserver.listen_addrs()]
