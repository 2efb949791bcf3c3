"""The spot check's queries."""

import sqlalchemy as sa

from sitesieve.store.database import Db
from sitesieve.store.tables import reviews, verdicts
from sitesieve.verdict import State


def sample(db: Db, size: int) -> list[str]:
    """Sites that the model labelled and nobody has reviewed, each as likely as any other."""
    labelled = sa.select(verdicts.c.name).where(verdicts.c.state == State.LABELLED)
    unchecked = [
        verdicts.c.name == verdicts.c.site,
        ~sa.exists().where(reviews.c.name == verdicts.c.name),
    ]
    # SQLite's random() is any 64-bit integer, and PostgreSQL's is between 0 and 1.
    low, span = (-(2.0**63), 2.0**64) if db.dialect.name == "sqlite" else (0.0, 1.0)
    # Thinning by chance keeps the draw uniform, and spares reading a million rows to shuffle them.
    for share in (0.001, 0.03, 1):
        thinned = labelled.where(sa.func.random() <= low + span * share, *unchecked)
        names = list(db.scalars(thinned.order_by(sa.func.random()).limit(size)))
        if len(names) == size:
            break
    return names


def latest_answers(db: Db, limit: int) -> list[bool]:
    """For each of the latest spot checks, whether the reviewer agreed with the model."""
    agreed = sa.select(reviews.c.category == reviews.c.guess).where(
        reviews.c.spot_check, reviews.c.category.is_not(None)
    )
    return list(map(bool, db.scalars(agreed.order_by(reviews.c.at.desc()).limit(limit))))
