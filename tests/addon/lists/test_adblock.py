"""AdGuard's DNS filtering syntax, from a list's text to look-ups and exported names."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitesieve.lists import build
from sitesieve.lists.entries import Skip
from sitesieve.lists.table import ListTable

HOSTS = {"a": "a.test", "b": "b.a.test", "c": "c.b.a.test", "w": "www.a.test", "x": "xa.test"}


def compiled(*lines, encoding="utf-8"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "list")
        path.write_text("\n".join(lines), encoding)
        return ListTable(memoryview(build.build(path, "gambling", "").data))


def listed(table):
    return "".join(letter for letter, host in HOSTS.items() if table.match(host, "/"))


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("||a.test^", "abcw"),
        ("||a.test|", "abcw"),
        ("a.test^", "abcw"),
        ("a.test$important", "abcw"),
        ("|a.test^", "a"),
        ("|a.test^|", "a"),
        ("|a.test|", "a"),
        ("://a.test^", "a"),
        ("|https://a.test^", "a"),
        ("||*.a.test^", "bcw"),
        ("*.a.test^", "bcw"),
        (".a.test^", "bcw"),
        # Exceptions
        ("||a.test^ @@||b.a.test^|", "aw"),
        ("||a.test^ @@|b.a.test^|", "acw"),
        ("||a.test^ @@|a.test^", "bcw"),
        ("||a.test^ @@||*.b.a.test^", "abw"),
        ("||a.test^ @@b.a.test", "aw"),
        ("a.test @@|www.a.test|", "abc"),
        # $important
        ("||a.test^$important @@||b.a.test^", "abcw"),
        ("||b.a.test^$important ||a.test^ @@||a.test^", "bc"),
        ("|b.a.test^$important @@||a.test^", "b"),
        ("||a.test^$important @@||b.a.test^$important", "aw"),
        ("||b.a.test^$important @@||a.test^$important", ""),
        ("||a.test^$important @@|a.test^|$important", "bcw"),
        ("||a.test^ @@||b.a.test^$important", "aw"),
        # $badfilter
        ("||a.test^ ||a.test^$badfilter", ""),
        ("||A.test^$BADFILTER ||a.test^ ||a.test^ ||b.a.test^", "bc"),
        ("||a.test^ @@||b.a.test^ @@||b.a.test^$badfilter", "abcw"),
        ("||a.test^$important ||a.test^$badfilter,important", ""),
        ("||a.test^$important ||a.test^ ||a.test^$badfilter", "abcw"),
        ("||a.test^$important ||a.test^ ||a.test^$important,badfilter @@||b.a.test^", "aw"),
        ("||a.test^ |a.test^ ||a.test^$badfilter", "a"),
        ("||a.test^$dnsrewrite=REFUSED;; ||a.test^$dnsrewrite=REFUSED;;,badfilter", ""),
        ("/ads/ /ads/$badfilter", ""),
        # $denyallow
        ("||a.test^$denyallow=b.a.test", "aw"),
        ("||a.test^$denyallow=c.b.a.test|WWW.a.test", "ab"),
        ("||a.test^$denyallow=b.a.test ||c.b.a.test^", "acw"),
        ("||a.test^ @@||a.test^$denyallow=b.a.test", "bc"),
        # $dnsrewrite
        ("||a.test^$dnsrewrite=NXDOMAIN", "abcw"),
        ("||a.test^$dnsrewrite=REFUSED;;", "abcw"),
        ("||a.test^$dnsrewrite=NOERROR;;,important", "abcw"),
        ("|a.test^$dnsrewrite=SERVFAIL", "a"),
        ("||a.test^$dnsrewrite=0.0.0.0", "abcw"),
        ("||a.test^$dnsrewrite=NOERROR;AAAA;::", "abcw"),
        ("||a.test^$dnsrewrite=NXDOMAIN @@||b.a.test^$important", "abcw"),
        ("||a.test^$dnsrewrite=NXDOMAIN @@||b.a.test^$dnsrewrite", "aw"),
        ("||a.test^$dnsrewrite=NXDOMAIN @@||b.a.test^$dnsrewrite=REFUSED", "abcw"),
        ("||a.test^$dnsrewrite=0.0.0.0 @@||b.a.test^$dnsrewrite=NOERROR;A;0.0.0.0", "aw"),
        ("||a.test^$dnsrewrite=NXDOMAIN,important @@||b.a.test^$dnsrewrite", "abcw"),
        ("||a.test^ @@||a.test^$dnsrewrite", "abcw"),
        # $dnstype
        ("||a.test^$dnstype=A|AAAA", "abcw"),
        ("||a.test^$dnstype=~TXT|~MX", "abcw"),
    ],
)
def test_what_rules_list(rules, expected):
    for order in (rules.split(), rules.split()[::-1]):
        table = compiled(*order)
        assert (listed(table), table.summary.skipped) == (expected, [])


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("||a.test^$dnsrewrite=192.0.2.7", Skip.REWRITE),
        ("||a.test^$dnsrewrite=safe.a.test", Skip.REWRITE),
        ("||a.test^$dnsrewrite=NOERROR;CNAME;safe.a.test", Skip.REWRITE),
        ("||a.test^$dnsrewrite=NOERROR;TXT;0.0.0.0", Skip.REWRITE),
        ("||a.test^$dnstype=AAAA", Skip.MODIFIER),
        ("||a.test^$dnstype=~A", Skip.MODIFIER),
        ("||a.test^$dnstype=", Skip.MODIFIER),
        ("||a.test^$dnstype=HTTPS,dnsrewrite=REFUSED", Skip.MODIFIER),
        ("||a.test^$client='Ann laptop'", Skip.MODIFIER),
        ("||a.test^$important,ctag=user_child", Skip.MODIFIER),
        ("||a.test^$denyallow=*.a.test", Skip.MODIFIER),
        ("||a.test^$denyallow=", Skip.MODIFIER),
        ("||a.test^$denyallow=b.a.test,denyallow=www.a.test", Skip.MODIFIER),
        ("*$denyallow=com|net", Skip.PATTERN),
        ("$dnsrewrite=REFUSED", Skip.PATTERN),
        ("||*a.test^", Skip.PATTERN),
        ("|a.", Skip.PATTERN),
        ("|https://a.test/|", Skip.PATTERN),
        ("||*.pages.dev^", Skip.TENANTS),
        ("||a.test^$badfilter", Skip.BADFILTER),
    ],
)
def test_what_cannot_be_honoured_is_counted_and_lists_nothing(rule, reason):
    summary = compiled(rule).summary
    assert (summary.entries, [(s.reason, s.count) for s in summary.skipped]) == (0, [(reason, 1)])


@pytest.mark.parametrize("line", ["0.0.0.0 a.test", "a.test", "|a.test^", "||a.test^$important"])
def test_badfilter_disables_only_the_rule_that_it_repeats(line):
    assert compiled(line, "||a.test^$badfilter").match("a.test", None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_badfilter_in_a_list_as_people_save_it(encoding):
    lines = ['"||a.test^" ', "||b.a.test^", "||a.test^$badfilter ! wrong", "!||b.a.test^$badfilter"]
    assert listed(compiled(*lines, encoding=encoding)) == "bc"


def test_a_name_listed_in_two_ways_is_found_once():
    assert compiled("||a.test^", "||a.test^$important").match("a.test", None) == [
        ("gambling", "a.test")
    ]


def test_denyallow_rules_beyond_the_limit_are_skipped(monkeypatch):
    monkeypatch.setattr(build, "MAX_DENYALLOW", 1)
    table = compiled("||a.test^$denyallow=b.a.test", "||xa.test^$denyallow=b.xa.test")
    assert (listed(table), table.summary.skipped[0].reason) == ("aw", Skip.DENYALLOW)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("||a.test^$important @@||b.a.test^", {"a.test": True}),
        ("||a.test^ @@|b.a.test^|", {"a.test": False}),
        ("||a.test^$denyallow=b.a.test", {"a.test": False}),
        ("|a.test^ ||xa.test^$dnsrewrite=NXDOMAIN", {"a.test": False, "xa.test": True}),
        ("||a.test^ ||xa.test^ ||a.test^$badfilter", {"xa.test": True}),
        ("||*.a.test^", {}),
    ],
)
def test_exported_names(rules, expected):
    assert dict(compiled(*rules.split()).names(frozenset({"gambling"}))) == expected


rules = st.tuples(
    st.sampled_from(["", "", "@@"]),
    st.sampled_from(["||", "||", "|", "||*."]),
    st.sampled_from(list(HOSTS.values())),
    st.sampled_from(["^", "^", "^$important", "^$denyallow=b.a.test", "^$dnsrewrite"]),
).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(rules, min_size=1, max_size=5))
def test_exported_names_never_cover_more_than_a_look_up(lines):
    table = compiled(*lines)
    hosts = [prefix + host for host in HOSTS.values() for prefix in ("", "other.")]
    for name, wide in table.names(frozenset({"gambling"})):
        covered = [host for host in hosts if host == name or (wide and host.endswith(f".{name}"))]
        assert all(table.match(host, None) for host in covered)
