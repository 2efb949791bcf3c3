import asyncio

import bcrypt
import pytest

from sitesieve.proxy import login

USERS = {"ann": bcrypt.hashpw(b"right", bcrypt.gensalt(4))}


@pytest.mark.parametrize(
    ("header", "credentials"),
    [
        (" basic YW5uOmE6Yg==", ("ann", "a:b")),
        ("Bearer YQ==", None),
        ("Basic /w==", None),
        ("Basic é", None),
        ("Basic em/rOuQ=", ("zoë", "ä")),
        ("Basic em/DqzrDpA==", ("zoë", "ä")),
        (None, None),
    ],
)
def test_reading_the_header(header, credentials):
    assert login.basic_credentials(header) == credentials


def test_guessing_stops_for_that_client_and_a_changed_password_counts_at_once():
    async def steps():
        logins = login.Logins()
        for number in range(login.MAX_FAILURES):
            assert not await logins.valid(
                USERS, "guesser", ("ann", "x" * 90 if number == 0 else str(number))
            )
        assert not await logins.valid(USERS, "guesser", ("ann", "right"))
        assert await logins.valid(USERS, "owner", ("ann", "right"))
        # Once its owner has logged in, the right password must not give itself away by the cache.
        assert not await logins.valid(USERS, "guesser", ("ann", "right"))
        assert await logins.valid(USERS, "owner", ("ann", "right"))
        changed = {"ann": bcrypt.hashpw(b"other", bcrypt.gensalt(4))}
        assert not await logins.valid(changed, "owner", ("ann", "right"))

    asyncio.run(steps())


def test_guesses_made_side_by_side_are_limited_too(monkeypatch):
    checked = []
    monkeypatch.setattr(login.bcrypt, "checkpw", lambda password, _: checked.append(password))

    async def guesses():
        logins = login.Logins()
        tries = [logins.valid(USERS, "guesser", ("ann", str(number))) for number in range(100)]
        return await asyncio.gather(*tries)

    assert not any(asyncio.run(guesses()))
    assert len(checked) == login.MAX_FAILURES
