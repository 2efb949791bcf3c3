"""URL paths, reduced so that no spelling of one slips past a rule."""

import re
from urllib.parse import unquote

_PARAMETERS = re.compile(r";[^/]*")


def without_query(target: str) -> str:
    """A request target less the parts that carry secrets: query, fragment and ;parameters."""
    path = target.partition("?")[0].partition("#")[0]
    return _PARAMETERS.sub("", path) if ";" in path else path


def _segments(target: str) -> list[str]:
    path = unquote(without_query(target), errors="replace").replace("\\", "/").casefold()
    return [part for part in path.split("/") if part not in ("", ".")]


def canonical_path(target: str) -> str:
    """Decoded, lower-case, with dot segments resolved and no final slash. The root is "/"."""
    kept: list[str] = []
    for part in _segments(target):
        if part == "..":
            del kept[-1:]
        else:
            kept.append(part)
    return "/" + "/".join(kept)


def readings(target: str) -> set[str]:
    """The paths that an origin may take a target to mean. Not every origin resolves `..`."""
    return {canonical_path(target), "/" + "/".join(_segments(target))}


def covers(prefix: str, path: str) -> bool:
    """Whether canonical `path` is `prefix` or lies under it, by whole segments."""
    return prefix in ("/", path) or path.startswith(prefix + "/")
