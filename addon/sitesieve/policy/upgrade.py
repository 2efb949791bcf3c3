"""Rewriting a policy of release 0.1.0 so that it gives the same decisions now.

There, a list that a group set replaced the default's, and the group's `allow_sites` passed a
schedule that blocks "*". Both now have to be said outright.
"""

import json
import tomllib
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from sitesieve.policy.schema import ADDITIVE_KEYS
from sitesieve.policy.sites import EVERY_SITE, parse_pattern

type TomlTable = dict[str, Any]


@dataclass(frozen=True)
class Addition:
    """Items to add to a list in the policy. The list is made if it is missing."""

    table: tuple[str | int, ...]
    key: str
    items: list[Any]

    def __str__(self) -> str:
        names = ".".join(part for part in self.table if isinstance(part, str))
        last = self.table[-1]
        place = f"[[{names}]] number {last + 1}" if isinstance(last, int) else f"[{names}]"
        return f"under {place}, add: {self.key} = {_as_toml(self.items)}"


def additions_for(text: str) -> list[Addition]:
    """What a policy lacks: nothing, once upgraded. Raises ValueError if it is not a policy."""
    data = tomllib.loads(text)
    additions: list[Addition] = []
    try:
        default = data["default"]
        for name, group in data.get("groups", {}).items():
            additions += _for_group(("groups", name), group, default)
        additions += _for_schedules(("default",), default, _allowed_sites(default, {}))
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("not a policy") from error
    return additions


def upgraded(text: str) -> str:
    """The policy with its additions. Comments stay. A mistake is left for the parser to name."""
    try:
        additions = additions_for(text)
    except ValueError:
        return text
    if not additions:
        return text
    import tomlkit

    document = tomlkit.parse(text)
    for addition in additions:
        table: Any = document
        for part in addition.table:
            table = table[part]
        if addition.key in table:
            table[addition.key].extend(addition.items)
        else:
            table[addition.key] = addition.items
    return document.as_string()


def _for_group(place: tuple[str, ...], group: TomlTable, default: TomlTable) -> Iterator[Addition]:
    written_for_now = "replace" in group or "allow" in group
    if written_for_now:
        replaced = list(group.get("replace", ()))
    else:
        replaced = [key for key in ADDITIVE_KEYS if _drops_entries(key, group, default)]
    inherited = {key: value for key, value in default.items() if key not in replaced}
    allowed = _allowed_sites(group, inherited)
    yield from _for_schedules(place, group, allowed)

    # A schedule that is shared with the default can hold only the default's allow_sites.
    schedules = inherited.get("schedule", [])
    differs = set(allowed) != set(_allowed_sites(default, {}))
    if differs and any(map(_blocks_everything, schedules)) and not written_for_now:
        copies = deepcopy(schedules)
        for copy in filter(_blocks_everything, copies):
            copy["allow_sites"] = [*copy.get("allow_sites", ()), *_lacking(copy, allowed)]
        replaced.append("schedule")
        yield Addition(place, "schedule", copies)
    if replaced and not written_for_now:
        yield Addition(place, "replace", replaced)


def _drops_entries(key: str, group: TomlTable, default: TomlTable) -> bool:
    """A list that repeats all of the default's needs no `replace`, and so follows later edits."""
    if key not in group or not default.get(key):
        return False
    return key == "schedule" or any(entry not in group[key] for entry in default[key])


def _allowed_sites(own: TomlTable, inherited: TomlTable) -> list[str]:
    blocked = set(map(parse_pattern, own.get("block_sites", ())))
    kept = [site for site in inherited.get("allow_sites", ()) if parse_pattern(site) not in blocked]
    return list(dict.fromkeys([*kept, *own.get("allow_sites", ())]))


def _for_schedules(
    place: tuple[str, ...], table: TomlTable, allowed: list[str]
) -> Iterator[Addition]:
    for number, schedule in enumerate(table.get("schedule", ())):
        lacking = _lacking(schedule, allowed)
        if lacking and _blocks_everything(schedule):
            yield Addition((*place, "schedule", number), "allow_sites", lacking)


def _blocks_everything(schedule: TomlTable) -> bool:
    return any(site.strip() == EVERY_SITE for site in schedule.get("block_sites", ()))


def _lacking(schedule: TomlTable, allowed: list[str]) -> list[str]:
    """Those of `allowed` that the schedule does not name."""
    named = [*schedule.get("allow_sites", ()), *schedule.get("block_sites", ())]
    patterns = set(map(parse_pattern, named))
    return [site for site in allowed if parse_pattern(site) not in patterns]


def _as_toml(value: object) -> str:
    """On one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
