"""Dialling the address that was checked. mitmproxy would look the name up again."""

from collections.abc import Iterator


class PinnedAddress(tuple[str, int]):
    """A server's address that still compares as the name asked for, but unpacks to another.

    mitmproxy unpacks an address to dial it, and compares addresses to reuse connections. Were it
    simply replaced, no connection would be reused, and the sixth request would hang.
    """

    actual: tuple[str, int]

    def __iter__(self) -> Iterator[str | int]:
        return iter(self.actual)
