"""Proxy users' passwords, checked without stalling the event loop."""

import asyncio
import base64
import hashlib
from concurrent.futures import ThreadPoolExecutor

import bcrypt
from cachetools import LRUCache, TTLCache

MAX_FAILURES = 10
FAILURES_REMEMBERED = 60
_BCRYPT_BYTES = 72  # htpasswd ignores the rest; the library refuses it

type Credentials = tuple[str, str]


def basic_credentials(header: str | None) -> Credentials | None:
    scheme, _, encoded = (header or "").strip().partition(" ")
    try:
        user, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return None
    return (user, password) if scheme.lower() == "basic" else None


class Logins:
    def __init__(self) -> None:
        # Keyed by the stored hash, so that a changed password is checked afresh, and by the
        # client, so that one who may guess no more cannot test guesses against this memory.
        self._checks: LRUCache[bytes, asyncio.Future[bool]] = LRUCache(20_000)
        self._failures: TTLCache[str, int] = TTLCache(20_000, FAILURES_REMEMBERED)
        self._threads = ThreadPoolExecutor(2, "bcrypt")

    async def valid(self, users: dict[str, bytes], client: str, given: Credentials) -> bool:
        user, password = given[0], given[1].encode()[:_BCRYPT_BYTES]
        # An unknown name is checked against somebody's hash, so that it takes as long.
        if not (stored := users.get(user) or next(iter(users.values()), None)):
            return False
        key = hashlib.sha256(repr((client, user, password, stored)).encode()).digest()
        if (check := self._checks.get(key)) is None:
            if self._failures.get(client, 0) >= MAX_FAILURES:
                return False
            # It counts as a failure until it succeeds, or guesses could be made side by side.
            self._failures[client] = self._failures.get(client, 0) + 1
            loop = asyncio.get_running_loop()
            check = loop.run_in_executor(self._threads, bcrypt.checkpw, password, stored)
            self._checks[key] = check
            if await asyncio.shield(check) and user in users:
                self._failures[client] = max(0, self._failures.get(client, 0) - 1)
        return await asyncio.shield(check) and user in users
