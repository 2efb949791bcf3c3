"""The listener of `sitesieve run`, which relays allowed tunnels without mitmproxy."""
