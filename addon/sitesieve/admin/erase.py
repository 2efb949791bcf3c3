"""Removing one client or user from the access log and the store."""

import json
import re
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from sitesieve.decision.recorder import visitor_id
from sitesieve.home import Home
from sitesieve.logs import accesslog
from sitesieve.store import changes, erasure
from sitesieve.store.database import Store

# Running proxies hold lines and counts for half a second before they write them.
_FLUSH_SECONDS = 1.0
_CLIENT = re.compile(rb'"client": "([0-9a-f.:]+)"')


@dataclass(frozen=True)
class Erased:
    counts: Counter[str]
    addresses: set[str]
    """Those in the removed lines."""
    scrubbed: bool
    """False if old copies of the rows may still be in the database's files."""


def erase(home: Home, key: str, value: str) -> Erased:
    """`key` is "client", with a canonical address, or "user"."""
    with closing(Store(home.database, create=False)) as store:
        time.sleep(_FLUSH_SECONDS)
        with store.write() as db:
            secret = str(changes.setting(db, changes.SECRET)).encode()
            visitor = visitor_id(secret, value) if key == "client" else None
            counts = erasure.forget(db, key, value, visitor)
        scrubbed = erasure.scrub(store)

    # Bytes are matched so that a line cut short goes too. JSON escapes every quote within a
    # value, so no path can pass for this field.
    field, addresses = json.dumps({key: value})[1:-1].encode(), set[str]()

    def theirs(line: bytes) -> bool:
        if (found := field in line) and (client := _CLIENT.search(line)):
            addresses.add(client[1].decode())
        return found

    counts["log_lines"] = accesslog.remove(home.logs, theirs)
    return Erased(counts, addresses, scrubbed)
