"""The one kind of error that is shown to a person without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A mistake in what a person gave us. The message names the place, the cause and the mend."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message about a misspelt `word`, or nothing."""
    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), spellings, n=1)
    return f' (did you mean "{spellings[close[0]]}"?)' if close else ""
