"""Say how far a label or a grant reaches and who sent a dispute, and queue subdomains.

Labels and grants that exist keep the reach that they had.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("reviews", sa.Column("scope", sa.Text(), nullable=False, server_default="all"))
    op.add_column("reviews", sa.Column("lifted", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column(
        "grants",
        sa.Column("lifts_malware", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column("disputes", sa.Column("user", sa.Text()))
    op.add_column("disputes", sa.Column("sender", sa.Text(), nullable=False, server_default=""))
    op.execute("UPDATE grants SET lifts_malware = NOT past_warning")
    op.execute("UPDATE disputes SET sender = client")
    _complete_audit_trail()
    reviewable = sa.text("state <> 'labelled' AND (name = site OR state = 'uncertain')")
    op.drop_index("ix_verdicts_waiting", "verdicts")
    op.create_index(
        "ix_verdicts_waiting",
        "verdicts",
        ["state", "clients", "requests", "name", "guess", "runner_up", "title", "site"],
        sqlite_where=reviewable,
        postgresql_where=reviewable,
    )


def _complete_audit_trail() -> None:
    """`undo` restores a review from its copy in the trail, so the copies need the new fields."""
    columns: list[sa.ColumnClause[Any]] = [
        sa.column(name, sa.JSON(none_as_null=True)) for name in ("before", "after")
    ]
    audit = sa.table("audit", sa.column("id"), sa.column("action"), *columns)
    db = op.get_bind()
    of_reviews = audit.c.action.in_(["label", "dismiss", "unlabel", "undo"])
    for column in columns:
        rows = db.execute(sa.select(audit.c.id, column).where(of_reviews, column.is_not(None)))
        changed = [
            {"key": key, "copy": copy | {"scope": "all", "lifted": []}} for key, copy in rows
        ]
        if changed:
            one = sa.update(audit).where(audit.c.id == sa.bindparam("key"))
            db.execute(one.values({column: sa.bindparam("copy", type_=column.type)}), changed)
