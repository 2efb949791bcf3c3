"""A model's terms, searched in the text of their file: a dictionary would take ten times more.

The index is a sorted array with an entry for each term: a hash in the high bits and the term's row
in the low ones. A hash only proposes a row. The term's bytes decide, so every answer is exact.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

type Indices = NDArray[np.intp]
type Words = NDArray[np.uint64]

UNKNOWN = -1
# The bytes of a line that are hashed and compared in arrays. Few terms are longer.
_PREFIX = 32
# Follows the last line, so that a whole prefix can be read from the start of any.
_PADDING = bytes(_PREFIX)
_NEWLINE = ord("\n")
# For each length, the mask that keeps that many bytes of a prefix.
_MASKS = (np.tri(_PREFIX + 1, _PREFIX, -1, np.uint8) * np.uint8(0xFF)).view(np.uint64)
# Any large odd numbers will do. These are xxHash's primes.
_MULTIPLIERS = np.array(
    [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63], np.uint64
)
# Lines hashed at a time while the index is built, which keeps the temporary arrays small.
_BATCH = 4_096


class _Lines:
    """Lines of UTF-8, each with its newline, and then `_PADDING`."""

    def __init__(self, text: bytes | memoryview) -> None:
        self.text = text
        newlines = np.flatnonzero(np.frombuffer(text, np.uint8) == _NEWLINE)
        self.starts = np.zeros(len(newlines) + 1, np.int32)
        self.starts[1:] = newlines + 1
        # An item begins at every byte, so indexing by a line's start copies that line's prefix.
        self._windows = np.ndarray(len(text) - _PREFIX + 1, f"V{_PREFIX}", text, strides=1)

    def masks(self, first: int, last: int) -> Words:
        lengths = self.starts[first + 1 : last + 1] - self.starts[first:last]
        return _MASKS.take(lengths, axis=0, mode="clip")

    def prefixes(self, rows: Indices | slice, masks: Words) -> Words:
        words: Words = self._windows[self.starts[rows]].view(np.uint64).reshape(masks.shape)
        return words & masks


class Vocabulary:
    """Distinct terms, each known by its row. Threads may share it."""

    def __init__(self, padded: bytes | memoryview) -> None:
        """`padded` is what `pad` makes of a file of terms. It is not copied."""
        self._lines = _Lines(padded)
        self._row_mask = np.uint64((1 << len(self).bit_length()) - 1)

    @classmethod
    def of(cls, terms: Iterable[str]) -> Self:
        return cls(pad("\n".join(terms).encode()))

    def __len__(self) -> int:
        return len(self._lines.starts) - 1

    def __getitem__(self, row: int) -> str:
        start, end = self._lines.starts[row : row + 2].tolist()
        return str(self._lines.text[start : end - 1], "utf-8")

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_bytes().decode().split("\n"))

    def to_bytes(self) -> bytes:
        """The file of terms."""
        return bytes(self._lines.text[: -len(_PADDING) - 1])

    def rows(self, terms: Collection[str]) -> Indices:
        """The row of each term, or `UNKNOWN`."""
        count = len(terms)
        asked = _Lines(pad("\n".join(terms).encode(errors="surrogatepass")))
        if len(asked.starts) != count + 1:  # there is no term, or one that holds a newline
            each = [UNKNOWN if "\n" in term else self.rows([term])[0] for term in terms]
            return np.array(each, np.intp)
        masks = asked.masks(0, count)
        prefixes = asked.prefixes(slice(count), masks)
        hashes = self._hashes(prefixes)
        places = self._index.searchsorted(hashes)
        entries = self._index.take(places, mode="clip")
        rows = (entries & self._row_mask).astype(np.intp)
        same_hash = (entries ^ hashes) <= self._row_mask
        # A prefix includes the newline, so two that are equal are of equally long terms.
        same_prefix = _all_equal(prefixes, self._lines.prefixes(rows, masks))
        found = same_prefix & (masks[:, -1] != _MASKS[-1, -1])
        rows[~found] = UNKNOWN
        if undecided := np.flatnonzero(same_hash & ~found).tolist():
            listed = list(terms)
            for number in undecided:
                rows[number] = self._search(listed[number], places[number])
        return rows

    def _search(self, term: str, place: int) -> int:
        """Compare a term with each that shares the hash at `place` of the index."""
        end = self._index.searchsorted(self._index[place] | self._row_mask, side="right")
        rows: list[int] = (self._index[place:end] & self._row_mask).tolist()
        return next((row for row in rows if self[row] == term), UNKNOWN)

    def _hashes(self, prefixes: Words) -> Words:
        # A product carries bits only upwards, so the high half of each word is folded down first.
        folded = prefixes ^ (prefixes >> np.uint64(32))
        hashes: Words = folded @ _MULTIPLIERS
        return hashes & ~self._row_mask

    @cached_property
    def _index(self) -> Words:
        """Built on first use, since most commands and processes judge no page."""
        index = np.arange(len(self), dtype=np.uint64)
        for first in range(0, len(self), _BATCH):
            last = min(first + _BATCH, len(self))
            prefixes = self._lines.prefixes(slice(first, last), self._lines.masks(first, last))
            index[first:last] |= self._hashes(prefixes)
        index.sort()
        return index


def pad(file: bytes) -> bytes:
    """A file of terms, in the form that a `Vocabulary` searches."""
    return b"".join((file, b"\n", _PADDING))


def _all_equal(left: Words, right: Words) -> NDArray[np.bool_]:
    """For each prefix. Reading its four truth values as one number is quicker than `all`."""
    equal: NDArray[np.bool_] = (left != right).view(np.uint32).ravel() == 0
    return equal
