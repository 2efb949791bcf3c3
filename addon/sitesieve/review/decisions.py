"""What a reviewer can do. Each call is one transaction and one batch of the audit trail."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from sitesieve.review import spotcheck
from sitesieve.review.entries import Entry, entries
from sitesieve.store import audit, changes, reviews
from sitesieve.store import tables as t
from sitesieve.store.database import Db, Store
from sitesieve.store.reviews import Review
from sitesieve.verdict import State
from sitesieve_model.errors import InputError
from sitesieve_model.hosts import site_of

LABEL, DISMISS, UNLABEL, UNDO = "label", "dismiss", "unlabel", "undo"
STANDING = t.audit.c.action.in_([LABEL, DISMISS, UNLABEL]) & ~t.audit.c.undone
"""The entries of the audit trail that can be undone."""

type Choice = Callable[[Entry, bool], Review | None]
"""From a site's entry, and whether it is in the spot check, to the review that it is to have."""


def label(store: Store, labels: Mapping[str, str], actor: str) -> list[audit.Entry]:
    """Give each name its category."""

    def choose(entry: Entry, sampled: bool) -> Review:
        return _review(entry, labels[entry.name], sampled, actor)

    return _decide(store, LABEL, labels, actor, choose)


def dismiss(store: Store, names: Iterable[str], actor: str) -> list[audit.Entry]:
    """Take sites off the lists, and close their disputes, with no change to how they are judged."""

    def choose(entry: Entry, sampled: bool) -> Review | None:
        listed = entry.state not in (None, State.LABELLED) or sampled
        if listed and not entry.review:
            return _review(entry, None, sampled, actor)
        if entry.disputes:
            return entry.review
        if entry.review:
            done = f"labelled {entry.label}" if entry.label else "dismissed"
            raise InputError(f"{entry.name} is already {done}; nothing was changed")
        hint = f" (its site is {entry.site})" if entry.site != entry.name else ""
        raise InputError(f"{entry.name} is not waiting for review{hint}; nothing was changed")

    return _decide(store, DISMISS, names, actor, choose)


def unlabel(store: Store, names: Iterable[str], actor: str) -> list[audit.Entry]:
    """Hand sites back to the lists and the model."""

    def choose(entry: Entry, sampled: bool) -> None:
        if not entry.review:
            raise InputError(f"{entry.name} has not been reviewed; nothing was changed")

    return _decide(store, UNLABEL, names, actor, choose)


def undo(
    store: Store, actor: str, name: str | None = None, batch: int | None = None
) -> list[audit.Entry]:
    """Take back a batch, by default the last that stands, or only its decision on `name`."""
    with store.write() as db:
        # The names are not known until the revision's lock keeps other reviewers out.
        changes.announce(db)
        taken = _to_undo(db, name, batch)
        number = changes.announce(db, [entry.name for entry in taken])
        for entry in taken:
            reviews.put(db, entry.name, Review(**entry.before) if entry.before else None)
            audit.record(db, number, actor, UNDO, entry.name, entry.after, entry.before)
        ids = [entry.id for entry in taken]
        reopen = sa.update(t.disputes).where(t.disputes.c.settled_by.in_(ids))
        db.execute(reopen.values(settled_by=None))
        db.execute(sa.update(t.audit).where(t.audit.c.id.in_(ids)).values(undone=True))
        return audit.entries(db, t.audit.c.batch == number)[::-1]


def last_batch(db: Db) -> list[audit.Entry]:
    """What a plain `undo` would take back."""
    last = audit.entries(db, STANDING, limit=1)
    return audit.entries(db, STANDING, t.audit.c.batch == last[0].batch) if last else []


def undoable(db: Db, names: Sequence[str]) -> set[int]:
    """The id of the last decision that stands on each name."""
    last = sa.select(sa.func.max(t.audit.c.id)).where(STANDING, t.audit.c.name.in_(names))
    return set(db.scalars(last.group_by(t.audit.c.name)))


def _to_undo(db: Db, name: str | None, batch: int | None) -> list[audit.Entry]:
    named = [t.audit.c.name == name] if name else []
    if batch is not None:
        taken = audit.entries(db, STANDING, t.audit.c.batch == batch, *named)
    else:
        taken = audit.entries(db, STANDING, *named, limit=1) if name else last_batch(db)
    if not taken:
        raise InputError(f"there is nothing to undo{f' for {name}' if name else ''}")
    last = undoable(db, [entry.name for entry in taken])
    if overtaken := [entry.name for entry in taken if entry.id not in last]:
        raise InputError(f"{overtaken[0]} has been reviewed again since; undo that first")
    return taken


def _review(entry: Entry, category: str | None, sampled: bool, actor: str) -> Review:
    # Second thoughts on a spot check are still an answer to the guess that was sampled.
    if entry.review and entry.review.spot_check:
        return Review(entry.name, category, entry.review.guess, True, actor, time.time())
    return Review(entry.name, category, entry.guess, sampled, actor, time.time())


def _decide(
    store: Store, action: str, names: Iterable[str], actor: str, choose: Choice
) -> list[audit.Entry]:
    names = list(dict.fromkeys(names))
    if not names:
        raise InputError("no site was chosen")
    with store.write() as db:
        batch = changes.announce(db, names)
        sample, made = spotcheck.waiting(db), {}
        for entry in entries(db, names):
            review = choose(entry, entry.name in sample)
            reviews.put(db, entry.name, review)
            before, after = (asdict(r) if r else None for r in (entry.review, review))
            made[entry.name] = audit.record(db, batch, actor, action, entry.name, before, after)
        if action != UNLABEL:
            _settle(db, made, action)
        return audit.entries(db, t.audit.c.batch == batch)[::-1]


def _settle(db: Db, made: Mapping[str, int], action: str) -> None:
    """Close the disputes that these entries of the audit trail answer."""
    columns = t.disputes.c["id", "name", "host"]
    settled = []
    for number, name, host in db.execute(
        sa.select(*columns).where(t.disputes.c.settled_by.is_(None))
    ).all():
        answers: Sequence[str] = [name]
        if action == LABEL:
            # A site's label covers each of its hosts that has no label of its own.
            answers = [name, host]
            if site_of(name) in made and not ((own := reviews.get(db, name)) and own.category):
                answers = [name, host, site_of(name)]
        if by := next((made[answer] for answer in answers if answer in made), None):
            settled.append({"dispute": number, "entry": by})
    if settled:
        one = sa.update(t.disputes).where(t.disputes.c.id == sa.bindparam("dispute"))
        db.execute(one.values(settled_by=sa.bindparam("entry")), settled)
