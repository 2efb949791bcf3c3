"""Mending the times of rows that were written while a clock was wrong."""

from collections import Counter

import sqlalchemy as sa

from sitesieve.store import changes, demand
from sitesieve.store import tables as t
from sitesieve.store.database import Db
from sitesieve.verdict import HOUR, MINUTE

# Machines on one store may differ by this much.
_CLOCK_SKEW = 10 * MINUTE


def latest_use(db: Db) -> float | None:
    """When a site was last visited or somebody last decided something. None in a new store."""
    times = [
        db.scalar(sa.select(sa.func.max(at))) for at in (t.verdicts.c.visited_at, t.audit.c.at)
    ]
    return max((at for at in times if at is not None), default=None)


def drop_future_claims(db: Db, now: float) -> None:
    """Each would hold up its site's fetch. Its owner, if there is one, loses nothing."""
    db.execute(sa.delete(t.claims).where(t.claims.c.until > now + MINUTE))


def mend_future(db: Db, now: float, past_warning_seconds: float) -> None:
    """Count grants and disputes that are dated in the future as made `now`."""
    future = now + _CLOCK_SKEW
    ends = _ends_of_future_grants(db, now)
    too_long = t.grants.c.past_warning & (t.grants.c.until > future + past_warning_seconds)
    for number in db.scalars(sa.select(t.grants.c.id).where(too_long)):
        ends[number] = now + past_warning_seconds
    if ends:
        changes.announce(db)
    for number, until in ends.items():
        db.execute(sa.update(t.grants).where(t.grants.c.id == number).values(until=until))
    # They would count against their client's hourly limit until then.
    db.execute(sa.update(t.disputes).where(t.disputes.c.at > future).values(at=now))


def mend_past(db: Db, first: float, last: float, now: float) -> None:
    """Count what a slow clock dated from `first` to `last` as of `now`, or it would be pruned."""
    visited, disputed, hour = t.verdicts.c.visited_at, t.disputes.c.at, t.traffic.c.hour
    db.execute(sa.update(t.verdicts).where(visited.between(first, last)).values(visited_at=now))
    db.execute(sa.update(t.disputes).where(disputed.between(first, last)).values(at=now))
    # A more recent hour has true counts too, from which these cannot be told.
    too_old = hour.between(int(first) - HOUR, int(min(last, now - demand.TRAFFIC_KEPT)))
    this_hour = int(now) // HOUR * HOUR
    moved: Counter[tuple[int, str, str, str]] = Counter()
    for row in db.execute(sa.delete(t.traffic).where(too_old).returning(t.traffic)):
        moved[this_hour, row.action, row.state, row.category] += row.requests
    demand.add(db, demand.DemandCounts(traffic=moved), now)


def _ends_of_future_grants(db: Db, now: float) -> dict[int, float]:
    """The audit trail has when each grant was made, and so how long it was meant to last."""
    stored = dict(db.execute(sa.select(t.grants.c.id, t.grants.c.until)).all())
    made_later = (t.audit.c.action == "grant") & (t.audit.c.at > now + _CLOCK_SKEW)
    ends = {}
    for at, grant in db.execute(sa.select(t.audit.c.at, t.audit.c.after).where(made_later)):
        if stored.get(grant["id"]) == grant["until"]:  # neither revoked nor mended already
            ends[grant["id"]] = now + grant["until"] - at
    return ends
