"""Running logged requests past a draft policy, with the verdicts already stored."""

import datetime
import gzip
import json
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

from sitesieve.decision.engine import Engine
from sitesieve.decision.explain import as_seen, request_for
from sitesieve.decision.records import Request
from sitesieve.policy.rules import Action
from sitesieve.verdict import State
from sitesieve_model import hosts
from sitesieve_model.errors import InputError


@dataclass(frozen=True)
class Logged:
    time: float
    request: Request
    action: Action | None
    """None where no policy would have changed it: a grant, a refused port, a call to log in."""


@dataclass(frozen=True, order=True)
class Change:
    site: str
    group: str
    was: Action
    becomes: Action
    reason: str


@dataclass
class Replay:
    changes: Counter[Change] = field(default_factory=Counter)
    requests: int = 0
    unclassified: set[str] = field(default_factory=set)
    unreadable: int = 0
    first_unreadable: str | None = None


async def replay(engine: Engine, logs: Iterable[Path]) -> Replay:
    result, recalled = Replay(), set()
    engine.overrides.expire(math.inf)  # a grant made since then is no work of the draft's
    for log in logs:
        for logged in _read(log, result):
            result.requests += 1
            if logged.action is None:
                continue
            if (host := logged.request.host) not in recalled:
                recalled.add(host)
                await engine.recall(logged.request)
            new = engine.decide(as_seen(engine, logged.request, logged.time), logged.time)
            if new.state is State.PENDING:
                result.unclassified.add(new.site)
            elif (action := new.would or new.action) is not logged.action:
                result.changes[Change(new.site, new.group, logged.action, action, new.reason)] += 1
    return result


def _read(log: Path, result: Replay) -> Iterator[Logged]:
    lines = good = 0
    opener = gzip.open if log.suffix == ".gz" else open
    try:
        with opener(log, "rt", encoding="utf-8-sig", errors="replace") as source:
            for number, line in enumerate(source, 1):
                if not (line := line.strip()):
                    continue
                lines += 1
                try:
                    logged = _ours(line) if line.startswith("{") else _squids(line)
                except (ValueError, LookupError, TypeError, AttributeError, InputError):
                    result.unreadable += 1
                    result.first_unreadable = result.first_unreadable or f"{log}, line {number}"
                    continue
                good += 1
                yield logged
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{log}: not a whole gzip file") from None
    if lines and not good:
        raise InputError(f"{log}: neither a sitesieve access log nor Squid's native one, in UTF-8")


def _ours(line: str) -> Logged:
    entry = json.loads(line)
    request = Request(
        hosts.address(entry["client"]),
        hosts.normalise(entry["host"]),
        entry["port"],
        target=entry["path"],
        user=entry["user"],
        tls=entry["port"] == 443,
    )
    by_policy = entry["group"] and not entry.get("granted")
    action = Action(entry.get("would") or entry["action"]) if by_policy else None
    return Logged(datetime.datetime.fromisoformat(entry["time"]).timestamp(), request, action)


def _squids(line: str) -> Logged:
    time, _, client, outcome, _, method, url, user = line.split()[:8]
    request = request_for(url, client, None if user == "-" else unquote(user))
    if method == "CONNECT":
        request = replace(request, target=None)
    action = Action.BLOCK if "DENIED" in outcome else Action.ALLOW
    return Logged(float(time), request, None if outcome.endswith("/407") else action)
