"""The proxy: the mitmproxy addon, and the listener that relays allowed tunnels itself."""
