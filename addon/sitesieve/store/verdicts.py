"""Stored verdicts, their evidence, and the claims that keep a site to one fetch."""

import dataclasses
import json
import zlib
from collections.abc import Collection, Iterable
from functools import cache

import sqlalchemy as sa

from sitesieve.store import changes
from sitesieve.store.database import Db, insert_for, upsert
from sitesieve.store.tables import claims, evidence, reviews, verdicts
from sitesieve.verdict import Evidence, State, Verdict
from sitesieve_model.hosts import site_of
from sitesieve_model.page import Page

# Short, and renewed while the fetch lasts, so that a dead owner's site is soon taken over.
CLAIM_SECONDS = 2.0

_FIELDS = [field.name for field in dataclasses.fields(Verdict)]
_SELECT = sa.select(*(verdicts.c[name] for name in _FIELDS))
_OF_SITE = _SELECT.where(verdicts.c.site == sa.bindparam("site"))
_NAMED = _SELECT.where(verdicts.c.name.in_(sa.bindparam("names", expanding=True)))
_RELEASE = sa.delete(claims).where(
    claims.c.name == sa.bindparam("name"), claims.c.owner == sa.bindparam("owner")
)


def _verdict(row: sa.Row[*tuple[object, ...]]) -> Verdict:
    return Verdict(**{**row._mapping, "state": State(row.state)})


def of_site(db: Db, site: str) -> dict[str, Verdict]:
    """The verdicts of a site and of its hosts, by name."""
    return {row.name: _verdict(row) for row in db.execute(_OF_SITE, {"site": site})}


def named(db: Db, names: Collection[str]) -> list[Verdict]:
    return [_verdict(row) for row in db.execute(_NAMED, {"names": list(names)})]


def all_by_name(db: Db) -> dict[str, Verdict]:
    return {name: Verdict(name, State(state), *rest) for name, state, *rest in db.execute(_SELECT)}


def changed_since(db: Db, revision: int) -> list[Verdict]:
    query = _SELECT.where(verdicts.c.name.in_(changes.names_since(revision)))
    return [_verdict(row) for row in db.execute(query)]


def save(db: Db, verdict: Verdict, why: Evidence | None = None) -> None:
    save_all(db, [(verdict, why)])


def save_all(db: Db, findings: Iterable[tuple[Verdict, Evidence | None]]) -> None:
    """Where a verdict comes without evidence, the stored evidence stays."""
    bare, explained, details = [], [], []
    # Rows are taken in order, so that two machines cannot deadlock.
    for verdict, why in sorted(findings, key=lambda found: found[0].name):
        row = {name: getattr(verdict, name) for name in _FIELDS}
        row |= {"site": site_of(verdict.name), "visited_at": verdict.judged_at}
        if why is None:
            bare.append(row)
            continue
        others = [category for category, _ in why.top if category != verdict.guess]
        explained.append(row | {"title": why.title, "runner_up": others[0] if others else None})
        detail: dict[str, object] = {
            "name": verdict.name,
            "reason": why.reason,
            "description": why.description,
            "terms": why.terms,
            "top": why.top,
            "page": why.page and _pack(why.page),
        }
        details.append(detail)
    upsert(db, evidence, details)
    upsert(db, verdicts, explained)
    upsert(db, verdicts, bare)


def evidence_for(db: Db, names: Collection[str]) -> dict[str, Evidence]:
    query = sa.select(evidence, verdicts.c.title).join(verdicts, verdicts.c.name == evidence.c.name)
    return {
        row.name: Evidence(
            reason=row.reason,
            title=row.title,
            description=row.description,
            terms=tuple(row.terms),
            top=tuple(map(tuple, row.top)),
            page=row.page and Page(*json.loads(zlib.decompress(row.page))),
        )
        for row in db.execute(query.where(evidence.c.name.in_(names)))
    }


def pages(db: Db, names: Collection[str]) -> dict[str, Page]:
    """The stored front page of each name that has one."""
    return {name: why.page for name, why in evidence_for(db, names).items() if why.page}


def busiest_unreviewed(db: Db, limit: int) -> list[tuple[str, int]]:
    """The name and requests of the most visited sites that have a page and no reviewer's label."""
    name, requests = verdicts.c.name, verdicts.c.requests
    labelled = sa.select(reviews.c.name).where(reviews.c.category.is_not(None))
    query = (
        sa.select(name, requests)
        .join(evidence, evidence.c.name == name)
        .where(evidence.c.page.is_not(None))
        .where(name.not_in(labelled), verdicts.c.site.not_in(labelled))
        .order_by(requests.desc(), name)
    )
    return [(row.name, row.requests) for row in db.execute(query.limit(limit))]


def _pack(page: Page) -> bytes:
    text = json.dumps([page.title, page.keywords, page.description, page.text], ensure_ascii=False)
    return zlib.compress(text.encode(errors="replace"), 1)


def claim(db: Db, name: str, owner: str, now: float) -> bool:
    """Take on the fetch of `name`, unless somebody else is at it."""
    taken = db.scalar(
        _claim(db.dialect.name),
        {"name": name, "owner": owner, "until": now + CLAIM_SECONDS, "now": now},
    )
    return taken is not None


@cache
def _claim(dialect: str) -> sa.Executable:
    new = insert_for(dialect, claims)
    return new.on_conflict_do_update(
        index_elements=[claims.c.name],
        set_={"owner": new.excluded.owner, "until": new.excluded.until},
        where=(claims.c.until < sa.bindparam("now")) | (claims.c.owner == new.excluded.owner),
    ).returning(claims.c.name)


def renew(db: Db, names: Collection[str], owner: str, now: float) -> None:
    mine = sa.update(claims).where(claims.c.owner == owner, claims.c.name.in_(names))
    db.execute(mine.values(until=now + CLAIM_SECONDS))


def release(db: Db, names: Collection[str], owner: str) -> None:
    if names:
        db.execute(_RELEASE, [{"name": name, "owner": owner} for name in sorted(names)])
