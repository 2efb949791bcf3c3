"""From libcurl's callbacks and error codes to a receiver's calls and our own faults."""

from enum import Enum, auto

import pycurl

from sitesieve.fetch.heads import MAX_HEAD_BYTES
from sitesieve.fetch.response import Head, Receiver

_ABORT = -1  # any count but that of the bytes given
_E_HTTP2_STREAM, _E_TOO_LARGE = 92, 100  # pycurl has no names for these
_MALFORMED = (
    pycurl.E_UNSUPPORTED_PROTOCOL,  # which is also an unknown version in the status line
    pycurl.E_FTP_WEIRD_SERVER_REPLY,  # for HTTP too
    pycurl.E_BAD_CONTENT_ENCODING,
    _E_TOO_LARGE,
    pycurl.E_HTTP2,
    _E_HTTP2_STREAM,
)


class Fault(Enum):
    BAD_URL = auto()
    NO_CONNECTION = auto()
    NO_PROXY_CONNECTION = auto()
    PROXY_REFUSAL = auto()
    CONNECT_TIMEOUT = auto()
    CERTIFICATE = auto()
    HANDSHAKE = auto()
    MALFORMED = auto()
    LONG_HEAD = auto()
    CUT_SHORT = auto()


class TransferError(Exception):
    """It has no message, since libcurl's may quote the URL."""

    def __init__(self, fault: Fault, proxy_status: int = 0) -> None:
        self.fault, self.proxy_status = fault, proxy_status


class Transfer:
    def __init__(self, curl: pycurl.Curl, receiver: Receiver, *, proxied: bool) -> None:
        self._curl, self._receiver, self._proxied = curl, receiver, proxied
        self._connected = self._stopped = False
        self._lines = bytearray()
        self._head_bytes = 0
        self._head: Head | None = None
        curl.setopt(pycurl.PREREQFUNCTION, self._on_connect)
        curl.setopt(pycurl.HEADERFUNCTION, self._on_line)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_body)

    def check(self, code: int, message: str) -> None:
        """Raise a TransferError, unless the receiver has had all that it wanted."""
        if self._stopped or (self._head and code == pycurl.E_OK):
            return
        # Many servers end a body by closing the connection, without TLS's close_notify.
        if self._head and not self._head.framed and "unexpected eof" in message:
            return
        if self._head_bytes > MAX_HEAD_BYTES:
            raise TransferError(Fault.LONG_HEAD)
        if not self._connected:
            raise connect_error(self._curl, code, proxied=self._proxied)
        raise TransferError(Fault.MALFORMED if code in _MALFORMED else Fault.CUT_SHORT)

    def _on_connect(self, *_: object) -> int:
        self._connected = True
        self._receiver.on_connect()
        return int(pycurl.PREREQFUNC_OK)

    def _on_line(self, line: bytes) -> int | None:
        self._head_bytes += len(line)
        if self._head_bytes > MAX_HEAD_BYTES:
            return _ABORT
        if self._head or not self._connected:  # a trailer, or the proxy's answer to CONNECT
            return None
        self._lines += line
        if line not in (b"\r\n", b"\n"):
            return None
        self._head = Head.parse(self._lines)
        self._lines.clear()
        return self._stop() if self._head and not self._receiver.on_head(self._head) else None

    def _on_body(self, data: bytes) -> int | None:
        if not self._head:
            return _ABORT
        return None if self._receiver.on_body(data) else self._stop()

    def _stop(self) -> int:
        self._stopped = True
        return _ABORT


def connect_error(curl: pycurl.Curl, code: int, *, proxied: bool) -> TransferError:
    """Why a transfer failed before its request could be sent."""
    proxy_status = curl.getinfo(pycurl.HTTP_CONNECTCODE)
    if code == pycurl.E_URL_MALFORMAT:
        return TransferError(Fault.BAD_URL)
    if code == pycurl.E_OPERATION_TIMEDOUT:
        return TransferError(Fault.CONNECT_TIMEOUT)
    if proxy_status >= 300:
        return TransferError(Fault.PROXY_REFUSAL, proxy_status)
    if proxied and not proxy_status:
        return TransferError(Fault.NO_PROXY_CONNECTION)
    if code == pycurl.E_PEER_FAILED_VERIFICATION:
        return TransferError(Fault.CERTIFICATE)
    if code in (pycurl.E_SSL_CONNECT_ERROR, pycurl.E_RECV_ERROR, pycurl.E_SEND_ERROR):
        return TransferError(Fault.HANDSHAKE)
    return TransferError(Fault.NO_CONNECTION)
