"""A compiled list: one file, mapped into memory and shared by every process that reads it.

    magic, checksum, two lengths | marisa trie | a number for each key of the trie | JSON

A key is a name spelt backwards, so that one walk of the trie meets every listed name above a
host, then its path if it has one. A key's number picks its set of tags from the JSON.
"""

import json
import mmap
import struct
import zlib
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import marisa_trie

from sitesieve.lists.lines import ListEntry, Scope
from sitesieve.policy.paths import covers
from sitesieve_model.hosts import parents, site_of

# Raise the number whenever a line or a folder comes to mean something else: lists are recompiled.
_MAGIC = b"sievls02"
_HEADER = struct.Struct("<8sQQQ")

type Tag = tuple[Scope, str]  # and the category


@dataclass(frozen=True)
class Omission:
    reason: str
    count: int
    samples: Sequence[str]


@dataclass(frozen=True)
class Summary:
    format: str
    counts: Mapping[str, int]  # entries by category
    skipped: Sequence[Omission]
    compiled_at: float

    @property
    def entries(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True, slots=True)
class _Tags:
    """A key's tags, arranged for look-up."""

    here: tuple[str, ...]  # categories of the name itself
    below: tuple[str, ...]  # of its subdomains
    path: tuple[str, ...]  # of a key with a path; on a bare name, those of its paths
    exception: bool

    @classmethod
    def of(cls, tags: Sequence[Tag]) -> Self:
        def having(*scopes: Scope) -> tuple[str, ...]:
            return tuple(sorted({category for scope, category in tags if scope in scopes}))

        here = having(Scope.HOST, Scope.DOMAIN)
        return cls(here, having(Scope.DOMAIN), having(Scope.PATH), bool(having(Scope.EXCEPTION)))


def key_of(host: str) -> str:
    return host[::-1] + "."


def keys_of(entry: ListEntry) -> tuple[str, ...]:
    """A path also marks its host, so that other hosts are spared a second look-up."""
    key = key_of(entry.host)
    return (key + entry.path, key, key + "www.") if entry.path else (key,)


def encode(masks: Mapping[str, int], tags: Sequence[Tag], summary: Summary, origin: str) -> bytes:
    """`masks` gives each key's tags as bits. `origin` identifies what the list was made from."""
    trie = marisa_trie.Trie(masks.keys(), num_tries=1)
    sets = {mask: number for number, mask in enumerate(set(masks.values()))}
    numbers = array("I", [0]) * len(masks)
    for key, mask in masks.items():
        numbers[trie[key]] = sets[mask]
    notes = {
        "origin": origin,
        "summary": asdict(summary),
        "tags": [[tag for bit, tag in enumerate(tags) if mask >> bit & 1] for mask in sets],
    }
    sections = trie.tobytes(), numbers.tobytes(), json.dumps(notes).encode()
    body = b"".join(sections)
    return _HEADER.pack(_MAGIC, zlib.crc32(body), len(sections[0]), len(sections[1])) + body


class ListTable:
    @classmethod
    def open(cls, path: Path) -> Self | None:
        """None if the file is absent, damaged or of another version: it must be compiled again."""
        try:
            with path.open("rb") as file:
                return cls(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
        except (FileNotFoundError, ValueError, struct.error):
            return None

    def __init__(self, data: memoryview) -> None:
        magic, checksum, trie_size, numbers_size = _HEADER.unpack_from(data)
        self._body = body = data[_HEADER.size :]  # the trie points into this, but does not hold it
        # marisa trusts its input, so damage would crash the proxy.
        if magic != _MAGIC or checksum != zlib.crc32(body):
            raise ValueError
        notes = json.loads(bytes(body[trie_size + numbers_size :]))
        self._trie = marisa_trie.Trie().map(body[:trie_size])
        self._numbers = body[trie_size : trie_size + numbers_size].cast("I")
        self._tags = [_Tags.of(tags) for tags in notes["tags"]]
        self.origin: str = notes["origin"]
        skipped = [Omission(**omission) for omission in notes["summary"]["skipped"]]
        self.summary = Summary(**{**notes["summary"], "skipped": skipped})

    def match(self, host: str, path: str | None) -> list[tuple[str, str]]:
        """(category, entry) for each entry that covers the host or the path, narrowest first."""
        key = key_of(host)
        found: list[tuple[str, str]] = []
        for prefix, number in self._trie.iter_prefixes_with_ids(key):
            tags = self._tags[self._numbers[number]]
            own = len(prefix) == len(key)
            # A name above the host's site is a platform's, and says nothing about its tenants.
            if not own and (
                not (tags.below or tags.exception) or len(prefix) <= len(site_of(host))
            ):
                continue
            if tags.exception:
                return []
            for category in tags.here if own else tags.below:
                found.append((category, prefix[-2::-1]))
            if own and path and tags.path:
                found += self._match_path(host.removeprefix("www."), path)
        found.reverse()
        return found

    def _match_path(self, host: str, path: str) -> Iterator[tuple[str, str]]:
        key = key_of(host)
        path = path.encode(errors="replace").decode()  # a request's raw bytes may not be UTF-8
        for prefix, number in self._trie.iter_prefixes_with_ids(key + path):
            if (listed := prefix[len(key) :]) and covers(listed, path):
                for category in self._tags[self._numbers[number]].path:
                    yield category, host + listed

    def has_paths(self, host: str) -> bool:
        number = self._trie.get(key_of(host))
        return number is not None and bool(self._tags[self._numbers[number]].path)

    def names(self, categories: frozenset[str]) -> Iterator[tuple[str, bool]]:
        """(name, covers subdomains). A name with an exception below it stands for itself alone."""
        if categories.isdisjoint(self.summary.counts):
            return
        excepted = set()
        if any(tags.exception for tags in self._tags):
            excepted = {
                above for n, tags in self._named() if tags.exception for above in parents(n)
            }
        for name, tags in self._named():
            if not categories.isdisjoint(tags.here) and (not excepted or self.match(name, None)):
                yield name, not categories.isdisjoint(tags.below) and name not in excepted

    def _named(self) -> Iterator[tuple[str, _Tags]]:
        for key, number in self._trie.iteritems():
            if "/" not in key:
                yield key[-2::-1], self._tags[self._numbers[number]]
