"""Which protocol layer a connection gets. mitmproxy's own choice could be one with no hooks."""

from mitmproxy.net.tls import starts_like_tls_record
from mitmproxy.proxy import layer, layers
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.mode_specs import UpstreamMode

from sitesieve.proxy.mitm_compat.dispatch import HookDispatcher
from sitesieve.proxy.mitm_compat.http_layer import Http


def next_layer(context: Context, sent: bytes, hooks: HookDispatcher | None) -> layer.Layer | None:
    """TLS or HTTP, and never raw bytes or DNS, which no hook would judge. None to wait for more."""
    if context.server.address is None:
        upstream = isinstance(context.client.proxy_mode, UpstreamMode)
        return Http(context, http.HTTPMode.upstream if upstream else http.HTTPMode.regular, hooks)
    if len(sent) < 3:
        return None
    if starts_like_tls_record(sent) and not context.client.tls:
        tls = layers.ServerTLSLayer(context)
        tls.child_layer = layers.ClientTLSLayer(context)
        return tls
    return Http(context, http.HTTPMode.transparent, hooks)
