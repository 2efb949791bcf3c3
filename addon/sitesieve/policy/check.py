"""Rules that are valid but can never apply, or not as their author will expect."""

from collections.abc import Collection, Iterator

from sitesieve.policy.rules import Rulebook
from sitesieve.policy.schema import Default, Policy, Restrictions
from sitesieve.policy.sites import EVERY_SITE, Pattern, Range, SiteTable
from sitesieve_model import hosts


def policy_warnings(policy: Policy, available: Collection[str]) -> list[str]:
    """`available` holds the categories that the model or a list can give."""
    found = [*_about_members(policy), *_about_reach(policy)]
    said: set[str] = set()
    for name, group in reversed(Rulebook(policy).groups.items()):
        place = name if name == "default" else f"groups.{name}"
        for warning in _about_rules(group, available):
            if warning not in said:  # an inherited rule is reported where it is written
                said.add(warning)
                found.append(f"{place}: {warning}")
    return found


def _about_members(policy: Policy) -> Iterator[str]:
    earlier: list[Range] = []
    users: set[str] = set()
    for name, group in policy.groups.items():
        place = f"groups.{name}"
        if group.users and not policy.network.htpasswd:
            yield f"{place}: users match only where clients log in; set network.htpasswd"
        for user in sorted(users.intersection(group.users)):
            yield f'{place}: user "{user}" always matches an earlier group first'
        for block in group.clients:
            if any(block[0] in other and block[-1] in other for other in earlier):
                yield f"{place}: {block} always matches an earlier group first"
            if not any(block.overlaps(other) for other in policy.network.clients):
                yield f"{place}: {block} is outside network.clients, so it is never admitted"
        earlier += group.clients
        users.update(group.users)


def _about_reach(policy: Policy) -> Iterator[str]:
    """Rules that let through more than they seem to."""
    inherited, network = policy.default.block, policy.network
    for name, group in policy.groups.items():
        # A shorter or longer copy of the default's list is surely meant as it stands.
        if inherited and group.block and not set(inherited) & set(group.block):
            yield (
                f"groups.{name}: its block list replaces the default's, so it allows "
                f"{', '.join(inherited)}; repeat those that should stay blocked"
            )
    for block in network.clients:
        if block.prefixlen == 0 and not network.htpasswd:
            yield f"network.clients: {block} admits the whole internet with no login"


def _about_rules(group: Default, available: Collection[str]) -> Iterator[str]:
    tables: list[Restrictions] = [group, *group.schedule]
    exempt = SiteTable((pattern, True) for pattern in group.decrypt_exempt_sites)
    for table in tables:
        for category in table.block + table.warn:
            if category not in available:
                yield f'"{category}" needs a list: the model does not give it'
        for category in sorted(set(table.warn) & {*table.block, *group.block}):
            yield f'"{category}" is blocked, so the warning for it never shows'
        for pattern in table.allow_sites + table.block_sites:
            yield from _about_site(pattern, group, exempt)
    if group.decrypt == "never" and (group.unlabelled == "warn" or any(t.warn for t in tables)):
        yield 'with decrypt = "never" a warning cannot be shown on HTTPS, so it blocks there'
    for pattern in group.decrypt_exempt_sites:
        if pattern.path != "/":
            yield f'"{pattern}" can never exempt: a path is not known before decrypting'


def _about_site(pattern: Pattern, group: Default, exempt: SiteTable[bool]) -> Iterator[str]:
    name = pattern.place if isinstance(pattern.place, str) else str(pattern.place[0])
    if pattern.path != "/" and group.decrypt != "all":
        yield f'the path rule "{pattern}" can never apply to HTTPS; that needs decrypt = "all"'
    elif pattern.path != "/" and exempt.match(name):
        yield f'the path rule "{pattern}" can never apply to HTTPS; the site is exempt'
    if name != EVERY_SITE and hosts.is_suffix(name):
        yield f'"{pattern}" is not one site: it covers every name that ends in ".{name}"'
