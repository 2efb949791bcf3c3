"""A decision, told step by step."""

import datetime
from dataclasses import replace
from urllib.parse import urlsplit

from sitesieve.decision.engine import Engine, refusal
from sitesieve.decision.records import Decision, Facts, Request
from sitesieve.logs import accesslog
from sitesieve.policy.schema import Policy
from sitesieve.verdict import Verdict
from sitesieve_model import hosts
from sitesieve_model.errors import InputError


def request_for(url: str, client: str = "127.0.0.1", user: str | None = None) -> Request:
    """The request that a browser would make for a URL. A bare name means HTTPS."""
    client = hosts.address(client)
    try:
        parts = urlsplit(hosts.as_url(url))
        if parts.scheme not in ("http", "https"):
            raise ValueError
        port = parts.port or (443 if parts.scheme == "https" else 80)
        host = hosts.normalise(parts.hostname or "")
    except ValueError:
        raise InputError(f"{url[:100]!r} is not a web address or a host name") from None
    return Request(client, host, port, (), parts.path or "/", user, tls=parts.scheme == "https")


def as_seen(engine: Engine, request: Request, now: float | None = None) -> Request:
    """The request as the proxy can read it: without its path, unless its TLS is opened."""
    sealed = replace(request, target=None)
    return sealed if request.tls and engine.decide(sealed, now).decrypt != "all" else request


def moment(text: str, policy: Policy) -> float:
    try:
        given = datetime.datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f'"{text}" is not a time such as 2027-03-01T20:30') from None
    return given.replace(tzinfo=given.tzinfo or policy.timezone).timestamp()


async def rehearse(
    engine: Engine, request: Request, now: float | None, *, fetch: bool
) -> tuple[Request, Decision]:
    """The decision that live traffic gets once every verdict is in, and the request it rests on."""
    if not engine.settings.rulebook.admits(request.client):
        return request, refusal(request, "this client is not in network.clients")
    if request.tls and (refused := engine.port_refusal(request)):
        return request, refused
    await engine.recall(request)
    for _ in range(2 if fetch else 0):  # the site's page, then the subdomain's
        await engine.judge(as_seen(engine, request, now), now)
        await engine.scout.settle()
    request = as_seen(engine, request, now)
    return request, engine.decide(request, now)


def steps(engine: Engine, request: Request, decision: Decision) -> list[tuple[str, str]]:
    """What was looked at, in order of precedence, and what it said."""
    told = [("client", request.client + (f", as {request.user}" if request.user else ""))]
    if rules := decision.rules:
        schedules = "".join(f", schedule {i + 1} in force" for i in rules.schedules)
        told.append(("group", rules.group + schedules))
    told.append(("site", decision.site))
    if request.tls:
        opened = decision.decrypt == "all"
        told.append(("https", "decrypted" if opened else "not decrypted, so the path is unseen"))
    if facts := decision.facts:
        told += _about(facts, engine)
    if decision.reroute:
        told.append(("safe search", f"connects to {decision.reroute}"))
    if decision.would:
        told.append(("mode", f"monitor; when enforcing, the action is {decision.would}"))
    return [*told, ("decision", f"{decision.action}: {decision.reason}")]


def _about(facts: Facts, engine: Engine) -> list[tuple[str, str]]:
    grant = rule = "none"
    if facts.grant:
        kind = "went on past a warning" if facts.grant.past_warning else f"grant {facts.grant.id}"
        grant = f"{kind}, until {accesslog.timestamp(facts.grant.until)}"
    if facts.rule:
        rule = f"{facts.rule[0]} in {facts.rule[1]}_sites"
    listed = "; ".join(f"{e.category} ({e.entry} in {e.source})" for e in facts.listings)
    told = [("grant", grant), ("site rule", rule), ("reviewer", facts.review or "no label")]
    told.append(("lists", listed or ("not listed" if engine.settings.policy.lists else "none")))
    if facts.service:
        told.append(("well known", f"{facts.service.name}, {facts.service.category}"))
    if facts.internal:
        told.append(("front page", "never fetched: the host has a private address"))
    else:
        told.append(("front page", _verdict(facts.verdict) if facts.verdict else "not fetched"))
    if facts.own_verdict:
        told.append(("host's page", _verdict(facts.own_verdict)))
    return told


def _verdict(verdict: Verdict) -> str:
    guess = f", {verdict.guess} at {verdict.confidence:.0%} confidence" if verdict.guess else ""
    seen = f"; a user's view of it was {verdict.seen}" if verdict.seen else ""
    return f"{verdict.state}{guess} ({accesslog.timestamp(verdict.judged_at)}){seen}"
