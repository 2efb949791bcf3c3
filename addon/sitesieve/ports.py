"""Listening sockets, and room for their connections."""

import resource
import socket
import sys
from contextlib import suppress

from sitesieve.policy.values import parse_endpoint
from sitesieve_model.errors import InputError

_BACKLOG = 4096


def allow_many_sockets() -> None:
    """The usual limit of 1,024 open files is 500 tunnels."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def listen(text: str, option: str, count: int = 1) -> list[socket.socket]:
    """`count` sockets on one address: HOST:PORT, or a port on loopback. `option` is for errors."""
    try:
        host, port = ("", int(text)) if text.isdigit() else parse_endpoint(text)
        if port is None:
            raise ValueError
        host = host.strip("[]") or "127.0.0.1"
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        both = host == "::"
        # Without SO_REUSEPORT first, or a second proxy would join the first one unnoticed.
        sockets = [
            socket.create_server((host, port), family=family, backlog=_BACKLOG, dualstack_ipv6=both)
        ]
        if count > 1 and sys.platform == "linux":  # only Linux spreads connections among them
            port = sockets[0].getsockname()[1]
            sockets.pop().close()
            sockets = [
                socket.create_server(
                    (host, port),
                    family=family,
                    backlog=_BACKLOG,
                    dualstack_ipv6=both,
                    reuse_port=True,
                )
                for _ in range(count)
            ]
    except (ValueError, OverflowError):
        raise InputError(f'{option}: "{text}" is not an address such as 127.0.0.1:8080') from None
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0].lower()
        raise InputError(
            f"cannot listen on {text}: {cause}; choose another with {option}"
        ) from None
    for sock in sockets:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # accepted sockets inherit it
    return sockets if len(sockets) == count else sockets * count


def address_of(sock: socket.socket) -> str:
    host, port = sock.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def url_of(sock: socket.socket) -> str:
    """How to reach a socket from this machine."""
    host, port = sock.getsockname()[:2]
    return f"http://127.0.0.1:{port}" if host in ("0.0.0.0", "::") else f"http://{address_of(sock)}"
