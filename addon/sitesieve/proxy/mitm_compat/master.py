"""What a script needs of a stock mitmproxy's master, which has no documented API."""

from mitmproxy import ctx


def register_addon(addon: object) -> None:
    """Load an addon that could not be made until the options were known."""
    ctx.master.addons.register(addon)


def shut_down() -> None:
    """Stop listening first, as mitmproxy serves on while it shuts down."""
    ctx.options.update(server=False)
    ctx.master.shutdown()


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
