"""Numbers in a page's address."""

from flask import request

_LARGEST = 2**31 - 1


def whole_number(key: str, default: int) -> int:
    """A number that both databases can hold, or else the default."""
    value = request.values.get(key, default, type=int)
    return value if 0 < value <= _LARGEST else default
