"""Labelled sites, read from JSON Lines, CSV and folders of HTML."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sitesieve_model.categories import STANDARD, could_be_category
from sitesieve_model.errors import InputError, did_you_mean
from sitesieve_model.hosts import BadHost, host_in, is_suffix, site_of
from sitesieve_model.page import MAX_BYTES, Page, read_page
from sitesieve_model.terms import MAX_TEXT, fold
from sitesieve_train.progress import Progress, silent
from sitesieve_train.rows import CONTENT, BadRow, Row, read_rows

type Note = Callable[[str], None]

_HTML = (".html", ".htm", ".xhtml")
_TABLES = (".jsonl", ".ndjson", ".csv", ".tsv")
_SHOWN = 10
_RARE = 5
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Example:
    page: Page
    category: str
    host: str = ""
    source: str = ""
    also: str = ""
    """A second category that counts as right."""

    @property
    def site(self) -> str:
        """Examples that share this stay on one side of a split. With no host, it is the text."""
        return site_of(self.host) if self.host else self.words

    def is_right(self, guess: str) -> bool:
        return bool(guess) and guess in (self.category, self.also)

    @property
    def words(self) -> str:
        page = self.page
        return " ".join((page.title, page.keywords, page.description, page.text))


def read_corpus(
    paths: Iterable[Path],
    *,
    encoding: str | None = None,
    skip_bad: bool = False,
    note: Note = lambda _: None,
    progress: Progress = silent,
) -> list[Example]:
    """The examples in files and folders. Bad rows are all found before any is reported."""
    files = [entry for path in paths for entry in _files(path, note)]
    examples: list[Example] = []
    bad, wordless, hostless = [], [], []
    for file, category in progress(files, "Reading", len(files)):
        for place, row in _rows(file, category, encoding):
            if isinstance(row, BadRow):
                bad.append(f"{place}: {row}")
                continue
            try:
                example = _example(row, file.parent)
            except BadRow as error:
                bad.append(f"{place}: {error}")
                continue
            if not example.words.strip():
                wordless.append(place)
                continue
            if not example.host and _text(row, "host"):
                hostless.append(place)
            examples.append(example)
    if bad:
        report = "\n".join(bad[:_SHOWN])
        if len(bad) > _SHOWN:
            report += f"\nand {len(bad) - _SHOWN} more"
        if not skip_bad:
            raise InputError(f"{report}\nMend each, or leave them out with --skip-bad-rows.")
        note(f"bad rows left out ({len(bad)}):\n{report}")
    if wordless:
        note(f"left out for having no {', '.join(CONTENT[:3])} or text: {_some(wordless)}")
    if hostless:
        note(f"kept without their host, which is not a host name or a URL: {_some(hostless)}")
    if not examples:
        raise InputError(f"no examples with any text in {_some([str(f) for f, _ in files])}")
    return _one_spelling(examples)


def without_repeats(examples: Sequence[Example], note: Note) -> list[Example]:
    """Each page of a site once. What else might surprise the corpus's owner is noted."""
    first: dict[object, Example] = {}
    categories = defaultdict(set)
    for example in examples:
        first.setdefault((example.site, example.category, example.page), example)
        categories[example.site].add(example.category)
    kept = list(first.values())
    if len(kept) < len(examples):
        note(f"repeated rows left out: {len(examples) - len(kept)}")
    ambiguous = [site.strip()[:40] for site, found in categories.items() if len(found) > 1]
    if ambiguous:
        note(f"sites with more than one category, all kept: {_some(ambiguous)}")
    if rare := _rare_categories(kept):
        note(f"categories with too few examples to be learnt well: {_some(rare)}")
    return kept


def _rare_categories(examples: Sequence[Example]) -> list[str]:
    """Each with its number of examples, and a hint if it looks like a misspelt common one."""
    sizes = Counter(example.category for example in examples)
    common = [name for name, size in sizes.items() if size >= _RARE]
    rare = []
    for name, size in sizes.items():
        if size < _RARE:
            hint = "" if name in STANDARD else did_you_mean(name, common)
            rare.append(f"{name} ({size}){hint}")
    return rare


def _some(items: Sequence[str]) -> str:
    shown = ", ".join(items[:5])
    return f"{shown} and {len(items) - 5} more" if len(items) > 5 else shown


def _files(path: Path, note: Note) -> list[tuple[Path, str | None]]:
    """The files that a path stands for, each HTML file with its category."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [(path, None)]
    pages: list[tuple[Path, str | None]] = []
    for file in sorted(path.glob("*/**/*")):
        parts = file.relative_to(path).parts
        # Browsers save a page's frames under NAME_files, and macOS adds hidden copies.
        ignored = any(part.startswith((".", "__MACOSX")) for part in parts)
        ignored |= any(part.endswith("_files") for part in parts[1:])
        if file.suffix.lower() in _HTML and file.is_file() and not ignored:
            pages.append((file, parts[0]))
    beside = sorted(path.glob("[!.]*"))
    tables = [f for f in beside if f.name.lower().removesuffix(".gz").endswith(_TABLES)]
    if pages and tables:
        unread = _some([str(table) for table in tables])
        note(f"not read unless named, as the subfolders of {path} hold the pages: {unread}")
    if not pages and not tables:
        raise InputError(f"{path}: no corpus here; put HTML files in a subfolder for each category")
    return pages or [(file, None) for file in tables]


def _rows(
    file: Path, category: str | None, encoding: str | None
) -> Iterable[tuple[str, Row | BadRow]]:
    if category is None:
        return ((f"{file}:{line}", row) for line, row in read_rows(file, encoding))
    # A page may be named after its site, as in example.com.html.
    host = _host(file.stem)
    host = host if host and not is_suffix(host) else ""
    return [(str(file), {"category": category, "file": file.name, "host": host})]


def _example(row: Row, folder: Path) -> Example:
    category = _text(row, "category")
    if not category:
        raise BadRow('no "category"')
    if not could_be_category(category):
        raise BadRow(f"{category[:40]!r} is not the name of a category; are the columns in order?")
    if _text(row, "file") and not any(_text(row, key) for key in CONTENT[:4]):
        page = _read_html(folder / str(row["file"]).strip())
    else:
        title, keywords, description, text = (_text(row, key) for key in CONTENT[:4])
        page = Page(title, keywords, description, text)
    # The rest is never read, and on a large corpus it would fill the memory.
    page = replace(page, text=page.text[:MAX_TEXT])
    host = _host(_text(row, "host"))
    return Example(page, category, host, _text(row, "source"), _text(row, "also"))


def _read_html(file: Path) -> Page:
    try:
        with file.open("rb") as body:
            return read_page(body.read(MAX_BYTES))
    except (OSError, ValueError) as error:
        raise BadRow(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None


def _text(row: Row, key: str) -> str:
    value = row.get(key)
    if key == "keywords" and isinstance(value, list) and all(isinstance(v, str) for v in value):
        value = ", ".join(value)
    if isinstance(value, dict | list | bool):
        raise BadRow(f'"{key}" must be one piece of text')
    # JSON can spell half of a surrogate pair, which no file can hold.
    return "" if value is None else " ".join(_SURROGATE.sub(" ", str(value)).split())


def _host(text: str) -> str:
    """The host in a name or a URL, if there is one."""
    try:
        return host_in(text)
    except BadHost:
        return ""


def _one_spelling(examples: list[Example]) -> list[Example]:
    """Categories that differ only in case or separators are one, under its commonest spelling."""
    spelling = {name: name for name in STANDARD}
    for name, _ in Counter(example.category for example in examples).most_common():
        spelling.setdefault(_plain(name), name)
    return [
        replace(e, category=spelling[_plain(e.category)], also=spelling.get(_plain(e.also), e.also))
        for e in examples
    ]


def _plain(category: str) -> str:
    return fold(category).removesuffix(".").replace(" ", "_").replace("-", "_")
