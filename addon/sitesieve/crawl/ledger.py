"""The corpus and, beside it, the sites that were dropped. Together they say where to resume."""

import fcntl
import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sitesieve.crawl.visit import CrawlResult
from sitesieve_model.errors import InputError
from sitesieve_model.page import Page
from sitesieve_model.terms import MAX_TEXT

_FIELDS = ("title", "keywords", "description", "text")


class Ledger:
    """Each site is one line of one file, so a crash can cost no more than an unfinished line."""

    def __init__(self, corpus: IO[bytes], dropped: IO[bytes]) -> None:
        self.results: dict[str, CrawlResult] = {}
        self.pages: Counter[str] = Counter()
        """How many the corpus has in each category."""
        self._corpus, self._dropped = corpus, dropped
        self._first_seen: dict[bytes, str] = {}
        for file in (dropped, corpus):
            self._recover(file)

    def keep(self, host: str, category: str, page: Page) -> None:
        row = {"host": host, "category": category}
        row |= {name: getattr(page, name)[:MAX_TEXT] for name in _FIELDS}
        # Mirrors, and dead domains that all lead to one place, would outweigh the other sites.
        if twin := self._first_seen.get(_fingerprint(row)):
            self.drop(host, category, CrawlResult.DUPLICATE, f"the same page as {twin}")
        else:
            self._append(self._corpus, row)

    def drop(self, host: str, category: str, result: CrawlResult, reason: str) -> None:
        row = {"host": host, "listed_as": category, "result": result, "reason": reason}
        self._append(self._dropped, row)

    def _append(self, file: IO[bytes], row: Mapping[str, str]) -> None:
        file.write(json.dumps(row, ensure_ascii=False).encode(errors="replace") + b"\n")
        file.flush()
        self._note(file, row)

    def _note(self, file: IO[bytes], row: Mapping[str, str]) -> None:
        if file is self._dropped:
            self.results[row["host"]] = CrawlResult(row["result"])
        else:
            self.results[row["host"]] = CrawlResult.KEPT
            self.pages[row["category"]] += 1
            self._first_seen[_fingerprint(row)] = row["host"]

    def _recover(self, file: IO[bytes]) -> None:
        file.seek(0)
        line = b"\n"
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    self._note(file, json.loads(line))
            except (ValueError, KeyError, TypeError):
                if line.endswith(b"\n"):
                    raise InputError(
                        f"{file.name}, line {number}: not as `crawl` wrote it; "
                        "remove the line, or name another --out"
                    ) from None
                file.truncate(file.tell() - len(line))
                return
        if not line.endswith(b"\n"):
            file.write(b"\n")


def dropped_file(corpus: Path) -> Path:
    # Not .jsonl, which a wildcard would hand to `train`.
    return corpus.with_suffix(".dropped")


@contextmanager
def open_ledger(corpus: Path) -> Iterator[Ledger]:
    if corpus.suffix.lower() != ".jsonl":
        raise InputError(f"{corpus}: --out is a JSON Lines file; end its name in .jsonl")
    dropped = dropped_file(corpus)
    if corpus.exists() and corpus.stat().st_size and not dropped.exists():
        raise InputError(
            f"{corpus}: this exists, and with no {dropped.name} beside it there is no crawl to "
            "resume; name another --out"
        )
    corpus.parent.mkdir(parents=True, exist_ok=True)
    with dropped.open("a+b") as others, corpus.open("a+b") as kept:
        try:
            fcntl.flock(kept, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{corpus}: another crawl is writing to it") from None
        yield Ledger(kept, others)


def _fingerprint(row: Mapping[str, str]) -> bytes:
    return hashlib.sha256(json.dumps([row[name] for name in _FIELDS]).encode()).digest()
