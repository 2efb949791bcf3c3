"""The audit trail, in words."""

from collections.abc import Sequence

from sitesieve.logs.accesslog import timestamp
from sitesieve.store import audit
from sitesieve.store.grants import Grant
from sitesieve.store.reviews import LabelScope


def describe(entry: audit.AuditEntry) -> str:
    """What an entry did to its name."""
    match entry.action:
        case audit.LABEL:
            was = f" (was {_standing(entry.before)})" if entry.before else ""
            return _standing(entry.after) + was
        case audit.DISMISS:
            return "dispute dismissed" if entry.before == entry.after else "dismissed"
        case audit.UNLABEL:
            return f"review removed (was {_standing(entry.before)})"
        case audit.UNDO if entry.before == entry.after:
            return "decision undone"
        case audit.UNDO:
            return f"{_standing(entry.after)} again (was {_standing(entry.before)})"
        case "grant" if entry.after:
            grant = Grant(**entry.after)
            return f"granted to {grant.holder} until {timestamp(grant.until)}"
        case "revoke" if entry.before:
            return f"grant to {Grant(**entry.before).holder} revoked"
        case "use_model" | "rollback_model" if entry.before:
            how = "put in use" if entry.action == "use_model" else "put back in use"
            return f"model {how} (was {entry.before['model']})"
    return entry.action


def summary(batch: Sequence[audit.AuditEntry]) -> str:
    """One line for entries that were made together."""
    if len(batch) == 1:
        return f"{batch[0].name}: {describe(batch[0])}"
    outcomes = {_standing(entry.after) for entry in batch}
    done = {audit.LABEL: "labelled", audit.DISMISS: "dismissed", audit.UNDO: "restored"}
    alike = len(outcomes) == 1 and batch[0].action == audit.LABEL
    outcome = outcomes.pop() if alike else done.get(batch[0].action, "unreviewed")
    return f"{len(batch):,} sites {outcome}"


def _standing(review: audit.Snapshot) -> str:
    if not review:
        return "unreviewed"
    if not review["category"]:
        return "dismissed"
    if review["scope"] == LabelScope.ALL:
        return f"labelled {review['category']}, over all lists and subdomains"
    if review["lifted"]:
        return f"labelled {review['category']}, lifting the lists' {', '.join(review['lifted'])}"
    return f"labelled {review['category']}"
