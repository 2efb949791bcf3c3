"""$badfilter, which disables the rule that it repeats, wherever in the file that stands."""

from sitesieve.lists.adblock import AdblockRule
from sitesieve.lists.files import Part
from sitesieve.lists.lines import adblock_rule


def cancelled_lines(part: Part) -> set[int]:
    """The numbers of the disabled rules' lines, and of the $badfilter lines that disable them."""
    badfilters: dict[AdblockRule, list[int]] = {}
    for number, line in enumerate(part.lines(), 1):
        if "$" not in line:
            continue
        rule = adblock_rule(line)
        if rule and "badfilter" in rule.options:
            disabled = rule._replace(options=rule.options - {"badfilter"})
            badfilters.setdefault(disabled, []).append(number)
    if not badfilters:
        return set()

    cancelled: set[int] = set()
    for number, line in enumerate(part.lines(), 1):
        rule = adblock_rule(line)
        if rule and rule in badfilters:
            cancelled.update([number, *badfilters[rule]])
    return cancelled
