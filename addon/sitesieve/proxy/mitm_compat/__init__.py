"""All that depends on mitmproxy's internals. docs/architecture.md lists the patches."""
