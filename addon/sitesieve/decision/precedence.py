"""From facts and rules to a decision. All precedence is here, and nothing here waits or writes."""

from collections.abc import Sequence

from sitesieve.decision.records import Decision, Facts
from sitesieve.policy.actions import STRICTNESS, Action
from sitesieve.policy.rules import Rules
from sitesieve.policy.schema import Decrypt
from sitesieve.verdict import State
from sitesieve_model.hosts import is_address

type Label = tuple[str, str]
"""A category, and who gave it."""

_WHY_UNLABELLED = {
    State.UNCERTAIN: "the model is unsure of this site",
    State.PENDING: "this site has not been classified yet",
    State.NO_CONTENT: "the front page has nothing to classify",
    State.UNREACHABLE: "the front page could not be fetched",
    State.INTERNAL: "this host has a private address",
}
_DONE = {Action.ALLOW: "allowed", Action.WARN: "to be warned of", Action.BLOCK: "blocked"}


def decide(facts: Facts, rules: Rules) -> Decision:
    """A grant wins, then a site rule, then the strictest category, then `unlabelled`."""
    labels = _labels(facts, rules)
    category = None
    if labels:
        category, source = labels[0]
        if len(labels) > 1:
            category, source = max(labels, key=lambda label: STRICTNESS[rules.action_for(label[0])])
        state, action = State.LABELLED, rules.action_for(category)
        reason = f"{source} it as {category}, which is {_DONE[action]}"
    else:
        state = _unlabelled_state(facts)
        doubtful = state in (State.UNCERTAIN, State.PENDING) and not facts.carrier
        action = rules.unlabelled if doubtful else Action.ALLOW
        reason = f"{_WHY_UNLABELLED[state]}, and such sites are {_DONE[action]}"
    # A model's label is never final: it expires. Only a list's block makes a fetch pointless.
    settled = Action.BLOCK in [rules.action_for(entry.category) for entry in facts.listings]

    if facts.grant and not facts.grant.past_warning:
        action, reason, settled = Action.ALLOW, f"grant {facts.grant.id} allows it", True
    elif facts.rule:
        pattern, action = facts.rule
        reason, settled = f"{pattern} is in {action}_sites", True
    elif facts.grant and action is Action.WARN:
        action, reason = Action.ALLOW, "the user went on past the warning"

    # Whether to decrypt depends on the category, even where a rule allows the site or a part of it.
    wanted = not settled or (
        rules.decrypt == "all" and (action is Action.ALLOW or rules.sites.has_paths(facts.host))
    )
    wanted &= not (facts.review or facts.service or facts.internal or facts.carrier)
    return Decision(
        action=action,
        host=facts.host,
        site=facts.site,
        group=rules.group,
        reason=reason,
        state=state if wanted or state is not State.PENDING else None,
        category=category,
        decrypt=_decrypt(facts, rules, labels),
        wants_verdict=wanted,
        facts=facts,
        rules=rules,
    )


def strictest(parts: Sequence[Decision]) -> Decision:
    """One decision for a request's several names, the dialled one first. One block is enough."""
    dialled = parts[0]
    if len(parts) == 1:
        return dialled
    chosen = max(parts, key=lambda part: (STRICTNESS[part.action], not _is_carrier(part)))
    exempt = is_address(dialled.host) and dialled.rules and dialled.rules.exempt_sites
    if exempt and exempt.match(dialled.host):
        chosen.decrypt = dialled.decrypt
    elif any(part.decrypt == "all" for part in parts):  # or one exempt name would shield another
        chosen.decrypt = "all"
    return chosen


def _is_carrier(part: Decision) -> bool:
    return bool(part.facts and part.facts.carrier)


def _labels(facts: Facts, rules: Rules) -> list[Label]:
    listed = [(entry.category, "a list names") for entry in facts.listings]
    if facts.review:
        kept = [label for label in listed if label[0] == "malware_phishing"]
        return [(facts.review, "a reviewer labelled"), *kept]
    if facts.service:
        return [(facts.service.category, "the table of well-known services names"), *listed]
    labels: list[Label] = []
    for verdict in (facts.own_verdict, facts.verdict):
        if verdict and verdict.category:
            labels.append((verdict.category, "the model labelled"))
        elif verdict and verdict.seen and rules.action_for(verdict.seen) is not Action.ALLOW:
            labels.append((verdict.seen, "the model, from a user's view, labelled"))
    return labels + listed


def _unlabelled_state(facts: Facts) -> State:
    if facts.internal:
        return State.INTERNAL
    return facts.verdict.state if facts.verdict else State.PENDING


def _decrypt(facts: Facts, rules: Rules, labels: list[Label]) -> Decrypt:
    if rules.decrypt != "all":
        return rules.decrypt
    exempt = (
        facts.internal
        or (facts.carrier and is_address(facts.host))
        or rules.exempt_sites.match(facts.host)
        or any(category in rules.exempt_categories for category, _ in labels)
        # It may yet prove to be a bank. If not, the tunnel is closed when the verdict comes.
        or not (labels or facts.verdict or facts.carrier or not rules.exempt_categories)
    )
    return "block-pages" if exempt else "all"
