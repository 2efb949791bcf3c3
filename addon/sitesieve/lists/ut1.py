"""UT1 and squidGuard trees: a folder for each category, holding `domains`, `urls` and `usage`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sitesieve.lists import files
from sitesieve.lists.entries import Skip, Skipped
from sitesieve.lists.files import Part, Unusable
from sitesieve.lists.lines import parse
from sitesieve_model.categories import STANDARD
from sitesieve_model.errors import InputError
from sitesieve_model.hosts import is_address, is_suffix


def _by_folder(**folders: str) -> dict[str, str]:
    return {name: category for category, names in folders.items() for name in names.split()}


# UT1 marks these as allow lists, but each is simply the sites of one harmless topic.
TOPICS = _by_folder(
    ai_tools="ai",
    finance="bank",
    health="sexual_education",
    infrastructure="update",
    jobs="jobsearch",
    news="press",
    reference="translation",
    shorteners="shortener",
    technology="cleaning",
)
# Left out on purpose, as they hold search engines and general sites: mixed_adult,
# strict_redirector, strong_redirector. "mail" is a second name for "forums".
CATEGORIES = (
    {name: name for name in STANDARD}
    | TOPICS
    | _by_folder(
        ads_tracking="publicite ads marketingware",
        adult="porn",
        chat_mail="chat webmail",
        cheating="tricheur",
        circumvention="redirector proxy vpn doh residential-proxies",
        crypto="bitcoin",
        drugs="drogue",
        entertainment="celebrity manga",
        file_sharing="filehosting",
        finance="financial",
        food="cooking",
        gambling="arjel",
        hacking="ddos",
        hate_violence="agressif aggressive violence dangerous_material",
        lifestyle="astrology",
        malware_phishing="malware phishing cryptojacking stalkerware dialer",
        piracy="warez",
        religion="associations_religieuses",
        remote_access="remote-control",
        shopping="lingerie",
        social="blog forums social_networks",
        streaming="audio-video radio",
        technology="webhosting dynamic-dns",
    )
)
# Every name in these is a platform, whether or not the Public Suffix List knows it.
PLATFORMS = frozenset({"webhosting", "dynamic-dns"})
# Known by name, since a copy may have lost its `usage` file.
_ALLOW_LISTS = frozenset(TOPICS) | {
    "child",
    "download",
    "educational_games",
    "examen_pix",
    "exceptions_liste_bu",
    "liste_blanche",
    "liste_bu",
}


def categories(parts: Sequence[Part], asked: str | None) -> dict[str, str | Skip]:
    """Each folder's category, or why it is left out.

    `asked` names the category of a lone folder, and picks among several: it never relabels a
    whole tree, nor an allow list.
    """
    folders = sorted({part.folder for part in parts})
    uses = {part.folder: _uses(part) for part in parts if part.role == "usage"}
    found: dict[str, str | Skip] = {}
    for folder in folders:
        name = folder.lower()
        if _is_allow_list(name, uses.get(folder, set())):
            topic = TOPICS.get(name)
            found[folder] = topic if topic and asked in (None, topic) else Skip.ALLOW_LIST
        elif asked and (len(folders) == 1 or name.replace("-", "_") == asked):
            found[folder] = asked
        elif category := CATEGORIES.get(name):
            found[folder] = category if asked in (None, category) else Skip.OTHER_CATEGORY
        else:
            found[folder] = Skip.UNMAPPED
    if all(isinstance(category, Skip) for category in found.values()):
        raise Unusable(_why_no_folder(found, asked))
    return found


def _uses(usage: Part) -> set[str]:
    """Which of "black" and "white" a `usage` file says. Its other lines describe the folder."""
    uses: set[str] = set()
    for line in usage.lines():
        words = set(re.findall(r"\w+", line.partition("#")[0].lower()))
        if words <= {"black", "white", "and", "or", "list"}:
            uses |= words
    return uses & {"black", "white"}


def _is_allow_list(name: str, uses: set[str]) -> bool:
    """A folder that serves both ways, as webmail does, is simply the sites of its topic."""
    return "black" not in uses and ("white" in uses or name in _ALLOW_LISTS)


def _why_no_folder(found: Mapping[str, str | Skip], asked: str | None) -> str:
    if asked and len(found) > 1:
        mend = f"to label one folder as {asked}, make that folder the source"
        return f"no folder in it gives {asked}; remove `category` to use them all, or, {mend}"
    reasons = "; ".join(f'"{name}" is {why}' for name, why in list(found.items())[:3])
    return f"no folder in it gives {asked or 'a category'}: {reasons}"


def labelled_hosts(path: Path) -> Iterator[tuple[str, str]]:
    """(category, host) for each site that a folder or archive names, as the seeds of a crawl.

    Addresses, platforms and entries with a path are left out: their front pages are not what
    was labelled.
    """
    try:
        parts = files.read(path)
        if not all(part.role for part in parts):
            raise Unusable("not a UT1 or squidGuard folder or archive")
        by_folder = categories(parts, None)
    except Unusable as error:
        raise InputError(f"{path}: {error}") from None
    for part in parts:
        category = by_folder[part.folder]
        if part.role != "domains" or isinstance(category, Skip) or part.folder.lower() in PLATFORMS:
            continue
        for line in part.lines():
            with suppress(Skipped):
                for entry in parse(line)[1]:
                    if entry.lists_domain and not (is_address(entry.host) or is_suffix(entry.host)):
                        yield category, entry.host
