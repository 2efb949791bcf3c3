"""Arguments of documented hooks whose types are in modules that mitmproxy does not document."""

from mitmproxy.proxy.layer import NextLayer
from mitmproxy.proxy.layers.modes import Socks5AuthData

__all__ = ["NextLayer", "Socks5AuthData"]
