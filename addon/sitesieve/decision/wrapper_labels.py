"""Host names that a translator or a cache has written as one label of its own name.

All of them write a dot as a hyphen, and a hyphen as two.
"""

from contextlib import suppress

from sitesieve_model.hosts import BadHost, normalise

_IDN = "xn--"


def translated_hosts(label: str) -> list[str]:
    """Each host that a label under translate.goog may stand for, the likeliest first.

    Google writes a leading "xn--" as "0-", and puts "1-" before a label that would be invalid
    without it. Only the query tells these from the hosts 0.example and 1.example, and a tunnel
    does not show the query.
    """
    spellings = [label]
    if label.startswith("1-"):
        spellings.insert(0, label[2:])
    names = [_with_dots(spelling) for spelling in spellings]
    if spellings[0].startswith("0-"):
        international = _IDN + _with_dots(spellings[0][2:])
        if not _to_unicode(international.partition(".")[0]).isascii():
            names.insert(0, international)
    return _valid(names)


def cached_hosts(label: str) -> list[str]:
    """The host that an AMP cache's label stands for. There is none if the label is a hash.

    The cache applies Punycode to the whole label, and puts "0-" and "-0" round one that would be
    invalid without them.
    """
    label = _to_unicode(label)
    if label.startswith("0-") and label.endswith("-0"):
        label = _to_unicode(label[2:-2])
    labels = _with_dots(label).split(".")
    return _valid([".".join(map(_to_ascii, labels))])


def _with_dots(label: str) -> str:
    return "-".join(part.replace("-", ".") for part in label.split("--"))


# Bare Punycode, since IDNA 2008 refuses names that are in use, such as those with emoji.
def _to_unicode(label: str) -> str:
    if label.startswith(_IDN):
        with suppress(UnicodeError):
            return label.removeprefix(_IDN).encode().decode("punycode")
    return label


def _to_ascii(label: str) -> str:
    return label if label.isascii() else _IDN + label.encode("punycode").decode()


def _valid(names: list[str]) -> list[str]:
    hosts = []
    for name in names:
        if "." in name:
            with suppress(BadHost):
                hosts.append(normalise(name))
    return hosts
