"""Serving the console."""

import logging
import signal
import socket
import sys
import threading
from collections.abc import Collection

from waitress.server import create_server

from sitesieve.console.app import MAX_BYTES, create_app
from sitesieve.console.context import BuildEngine
from sitesieve.home import Home


def serve(
    home: Home, build_engine: BuildEngine, listener: socket.socket, names: Collection[str] = ()
) -> None:
    """Serve on a bound socket until SIGTERM or SIGINT. `names` may stand in the Host header."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # It warns whenever a request has to wait for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    address, port = listener.getsockname()[:2]
    server = create_server(
        create_app(home, build_engine, address, port, names),
        sockets=[listener],
        ident="sitesieve",
        max_request_body_size=MAX_BYTES,
        channel_timeout=30,
        asyncore_use_poll=True,
    )
    server.run()
