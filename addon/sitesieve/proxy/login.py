"""Proxy users' passwords, checked without stalling the event loop."""

import asyncio
import base64
import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import bcrypt
from cachetools import LRUCache, TTLCache

MAX_FAILURES = 10
FAILURES_REMEMBERED = 60
_BCRYPT_BYTES = 72  # htpasswd ignores the rest; the library refuses it

type Credentials = tuple[str, str]


def basic_credentials(header: str | None) -> Credentials | None:
    scheme, _, encoded = (header or "").strip().partition(" ")
    try:
        sent = base64.b64decode(encoded)
    except ValueError:
        return None
    user, colon, password = _text(sent).partition(":")
    return (user, password) if colon and scheme.lower() == "basic" else None


def _text(sent: bytes) -> str:
    """Browsers send UTF-8, and many libraries and older programs Latin-1."""
    try:
        return sent.decode()
    except UnicodeDecodeError:
        return sent.decode("latin-1")


def _matches(password: str, stored: bytes) -> bool:
    """htpasswd hashes the bytes that its terminal gave it, in either encoding."""
    spellings = [password.encode()]
    if not password.isascii():
        with suppress(UnicodeEncodeError):
            spellings.append(password.encode("latin-1"))
    return any(bcrypt.checkpw(spelling[:_BCRYPT_BYTES], stored) for spelling in spellings)


class Logins:
    def __init__(self) -> None:
        # Keyed by the stored hash, so that a changed password is checked afresh, and by the
        # client, so that one who may guess no more cannot test guesses against this memory.
        self._checks: LRUCache[bytes, asyncio.Future[bool]] = LRUCache(20_000)
        self._failures: TTLCache[str, int] = TTLCache(20_000, FAILURES_REMEMBERED)
        self._running: dict[str, set[asyncio.Task[bool]]] = {}
        self._threads = ThreadPoolExecutor(2, "bcrypt")

    async def valid(self, users: dict[str, bytes], client: str, given: Credentials) -> bool:
        user, password = given
        # An unknown name is checked against somebody's hash, so that it takes as long.
        if not (stored := users.get(user) or next(iter(users.values()), None)):
            return False
        key = hashlib.sha256(repr((client, given, stored, user in users)).encode()).digest()
        while key not in self._checks:
            running = self._running.get(client, set())
            # Each check under way may yet fail, or guesses could be made side by side.
            if self._failures.get(client, 0) + len(running) < MAX_FAILURES:
                check = asyncio.create_task(self._check(client, password, stored, user in users))
                self._checks[key] = check
                self._running.setdefault(client, set()).add(check)
                check.add_done_callback(partial(self._forget, client))
            elif running:
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            else:
                return False
        return await asyncio.shield(self._checks[key])

    async def _check(self, client: str, password: str, stored: bytes, known_user: bool) -> bool:
        loop = asyncio.get_running_loop()
        matches = await loop.run_in_executor(self._threads, _matches, password, stored)
        if not (matches and known_user):
            self._failures[client] = self._failures.get(client, 0) + 1
        return matches and known_user

    def _forget(self, client: str, check: asyncio.Task[bool]) -> None:
        self._running[client].remove(check)
        if not self._running[client]:
            del self._running[client]
