"""What a fetch tells whoever schedules it, and asks of them."""


class Pacer:
    """This one paces nothing, which suits a command. A running filter has its own."""

    def progress(self) -> None:
        """The site has done something: taken the connection, or sent a head or more of a body."""

    async def turn(self) -> None:
        """Wait for a turn at the processor, before a page is parsed and scored."""
