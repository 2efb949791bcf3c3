"""One adblock rule, as AdGuard's DNS filtering syntax defines it.

A pattern that matches whole names gives those names. One that also matches parts of names, as
`casino.test^` matches `mycasino.test`, gives only the whole ones.
"""

import ipaddress
import re
from typing import NamedTuple, Self

from sitesieve.lists.entries import ListEntry, Modifiers, Scope, Skip, Skipped, listed_host
from sitesieve_model.hosts import BadHost, is_address, normalise

_PATTERN = re.compile(
    r"""
    (?P<start> \|\| | \|?(?:https?)?:// | \| )?
    (?P<subdomains> \*?\. )?
    (?P<name> [^/^*|:?@\s]+ )
    (?: \^\|? | / | \| | (?<!\.) )  # "ads.news." is only the start of a name
    """,
    re.VERBOSE,
)
# With these, a rule still applies to every visit to the site.
_HONOURED = frozenset({"all", "doc", "document", "important", "denyallow", "dnsrewrite", "dnstype"})
_TAKE_A_VALUE = frozenset({"denyallow", "dnsrewrite", "dnstype"})
_EMPTY_ANSWERS = frozenset({"nxdomain", "refused", "servfail", "noerror"})
_ADDRESS_RECORDS = frozenset({"a", "aaaa"})


class AdblockRule(NamedTuple):
    """Two rules are equal if a $badfilter on one would disable the other."""

    exception: bool
    pattern: str
    options: frozenset[str]

    @classmethod
    def of(cls, text: str) -> Self:
        pattern, _, options = text.lower().removeprefix("@@").partition("$")
        # "NXDOMAIN;;" is "NXDOMAIN", and loses its semicolons anyway at the end of a line.
        stripped = (option.strip(" ;") for option in options.split(","))
        return cls(text.startswith("@@"), pattern, frozenset(stripped) - {""})

    def entry(self) -> ListEntry:
        """Raises `Skipped` if the rule cannot be honoured."""
        if "badfilter" in self.options:  # `badfilter.py` has taken out those that name a rule
            raise Skipped(Skip.BADFILTER)
        found = _PATTERN.fullmatch(self.pattern)
        if not found:
            raise Skipped(Skip.PATTERN)
        modifiers = self._modifiers()
        host = listed_host(found["name"])
        if found["subdomains"]:
            if is_address(host):
                raise Skipped(Skip.PATTERN)
            scope = Scope.SUBDOMAINS
        else:
            scope = Scope.DOMAIN if found["start"] in ("||", None) else Scope.HOST
        return ListEntry(host, scope, modifiers=modifiers)

    def _modifiers(self) -> Modifiers:
        values: dict[str, str] = {}
        for option in self.options:
            name, _, value = option.partition("=")
            if name not in _HONOURED or name in values or (value and name not in _TAKE_A_VALUE):
                raise Skipped(Skip.MODIFIER)
            values[name] = value
        if "dnstype" in values and not _covers_addresses(values["dnstype"]):
            raise Skipped(Skip.MODIFIER)
        rewrite = values.get("dnsrewrite")
        lifts_any_rewrite = self.exception and rewrite == ""
        if rewrite is not None and not lifts_any_rewrite:
            rewrite = _blocking_answer(rewrite)
        return Modifiers(
            exception=self.exception,
            important="important" in values,
            rewrite=rewrite,
            denyallow=_domains(values["denyallow"]) if "denyallow" in values else (),
        )


def _covers_addresses(dnstype: str) -> bool:
    """Whether a rule applies to both A and AAAA queries. If not, the site can still be reached."""
    types = set(dnstype.split("|"))
    excluded = {name[1:] for name in types if name.startswith("~")}
    included = {name for name in types if not name.startswith("~")}
    if included:
        return included - excluded >= _ADDRESS_RECORDS
    return excluded.isdisjoint(_ADDRESS_RECORDS)


def _blocking_answer(rewrite: str) -> str:
    """An answer that leads to no site, in its short form: `0.0.0.0` for `NOERROR;A;0.0.0.0`."""
    match rewrite.split(";"):
        case [""]:
            return "noerror"
        case [code] if code in _EMPTY_ANSWERS:
            return code
        case [value] | ["noerror", "a" | "aaaa", value]:
            try:
                address = ipaddress.ip_address(value)
            except ValueError:
                raise Skipped(Skip.REWRITE) from None
            if address.is_unspecified or address.is_loopback:
                return str(address)
    raise Skipped(Skip.REWRITE)


def _domains(denyallow: str) -> tuple[str, ...]:
    try:
        return tuple(sorted({normalise(name) for name in denyallow.split("|")}))
    except BadHost:  # the rule without this name would block more than its author meant
        raise Skipped(Skip.MODIFIER) from None
