"""What a filtered user can set in motion: going on past a warning, a dispute, a page seen."""

import time
from dataclasses import replace

from sitesieve.decision.engine import Engine
from sitesieve.decision.records import Decision, Request
from sitesieve.fetch.pages import parse
from sitesieve.logs import accesslog
from sitesieve.store import grants, reviews
from sitesieve.store.database import StoreError
from sitesieve.verdict import HOUR, State, Verdict, printable

WARNING_REST = HOUR


async def go_on(engine: Engine, request: Request, decision: Decision) -> None:
    """Lift the warning on a site, for this client and user, for a while."""
    until = time.time() + WARNING_REST
    grant = grants.Grant(decision.site, until, request.client, request.user, past_warning=True)
    try:
        await engine.link.write.promptly(lambda db: grants.add(db, grant, request.client))
    except StoreError:
        engine.overrides.keep_unstored(grant)
    await engine.catch_up()


async def dispute(engine: Engine, request: Request, decision: Decision, note: str) -> bool:
    """Put a site at the top of the queue. False if the client has asked too often.

    Raises StoreError, so that nobody is thanked for a note that was not kept.
    """
    client, anonymise = request.client, engine.settings.policy.log.anonymise
    own = decision.facts.own_verdict if decision.facts else None
    objection = reviews.Dispute(
        # Where the host's own page is the cause, the rest of its site is not in question.
        name=decision.host if own and own.category == decision.category else decision.site,
        host=decision.host,
        client=accesslog.anonymous(client) if anonymise else client,
        reason=decision.reason,
        note=printable(note, reviews.NOTE_LENGTH),
        at=time.time(),
    )
    return await engine.link.write.promptly(lambda db: reviews.dispute(db, objection))


def walled(request: Request, decision: Decision) -> Verdict | None:
    """The verdict that lacks a page, if this request is for exactly that front page."""
    facts = decision.facts
    if request.target != "/" or request.port not in (80, 443) or not facts:
        return None
    # Under a second name, a client could pass off one server's page as another site's.
    if not decision.wants_verdict or {request.host, *request.aliases} != {facts.host}:
        return None
    verdict = (
        facts.verdict if facts.host in (facts.site, f"www.{facts.site}") else facts.own_verdict
    )
    return verdict if verdict and verdict.state is State.NO_CONTENT and not verdict.seen else None


async def judge_seen(engine: Engine, name: str, body: bytes, headers: dict[str, str]) -> None:
    """Judge a user's view of a walled front page. Only its category is kept, never its text."""
    settings = engine.settings
    page = await parse(body, headers.get("content-type"))
    said = await settings.inspector.predict(page, name, 200, headers)
    verdict = engine.cache.get(name)
    if not (said.guess and verdict and verdict.state is State.NO_CONTENT):
        return
    # A harmless view is not kept, or it would stop later views from being judged.
    restricts = said.guess in settings.rulebook.restricted_categories()
    if restricts and settings.model.accepts(said.guess, said.confidence, settings.policy.accuracy):
        engine.cache.put(verdict := replace(verdict, seen=said.guess))
        if engine.journal:
            await engine.journal.save(verdict)
