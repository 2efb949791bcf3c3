"""How user names are compared."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=20_000)
def user_key(name: str) -> str:
    """The same for every spelling of one login. Squid and directories change a name's case."""
    return unicodedata.normalize("NFC", name.strip()).casefold()
