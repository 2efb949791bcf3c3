"""The names under which a request is judged."""

from contextlib import suppress

from sitesieve.decision.records import Request
from sitesieve.fetch.routes import Routes
from sitesieve_model import hosts

_TRANSLATOR = ".translate.goog"


def names_of(request: Request, routes: Routes) -> dict[str, bool]:
    """Each name, the dialled one first, and whether it only carries another name's content.

    A carrier obeys site rules, lists and reviewers, but its own front page says nothing.
    """
    if not (request.aliases or request.host.endswith(_TRANSLATOR)):
        return {request.host: False}
    names = dict.fromkeys((request.host, *request.aliases), False)
    if len(names) > 1 and hosts.is_address(request.host):
        # SOCKS and transparent clients dial an address. Believe the name only if it leads there.
        names[request.host] = any(
            address == request.host
            for alias in list(names)[1:]
            for address, _ in routes.known(alias, request.port) or ()
        )
    for name in list(names):
        if name.endswith(_TRANSLATOR):
            with suppress(hosts.BadHost):
                names[_untranslated(name)] = False
                names[name] = True
    return names


def _untranslated(name: str) -> str:
    """Google Translate writes a dot as a hyphen, and a hyphen as two."""
    parts = name.removesuffix(_TRANSLATOR).split("--")
    return hosts.normalise("-".join(part.replace("-", ".") for part in parts))
