"""One line of a list."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitesieve.lists.entries import ListEntry, Modifiers, Scope, Skip, Skipped
from sitesieve.lists.lines import parse
from sitesieve_model.hosts import normalise

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
DOMAIN, HOST, PATH = Scope.DOMAIN, Scope.HOST, Scope.PATH


def entries(line):
    return parse(line)[1]


@pytest.mark.parametrize(
    "line",
    [
        "casino.test",
        "\ufeff  Casino.TEST.\r\n",
        "casino.test\xa0",
        "*.casino.test",
        ".casino.test",
        "https://casino.test/",
        "HTTP://casino.test:8080",
        "casino.test # added on Monday? see notes",
        "casino.test# note",
        "casino.test\t; note",
        '"casino.test",',
        '"casino.test","",',
        "“casino.test”",
        "casino.test;;",
        "ｃａｓｉｎｏ。test",
        "||casino.test^",
        "||CASINO.test^|",
        "||casino.test",
        "||casino.test/",
        "||casino.test^$all,document",
        "||casino.test^ ! note",
        "0.0.0.0 *.casino.test",
    ],
)
def test_spellings_of_a_domain(line):
    assert entries(line) == [ListEntry("casino.test", DOMAIN)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("0.0.0.0 a.test", [("a.test", HOST)]),
        ("127.0.0.1\tA.test  b.test#note", [("a.test", HOST), ("b.test", HOST)]),
        ("0.0.0.0 a.test ## b.test", [("a.test", HOST)]),
        (":: a.test", [("a.test", HOST)]),
        ("127.0.0.1 localhost a.test", [("a.test", HOST)]),
        ("0.0.0.0 https://a.test/", [("a.test", HOST)]),
        ("@@||a.test^", [("a.test", DOMAIN, "", Modifiers(exception=True))]),
        ("||*.a.test^", [("a.test", Scope.SUBDOMAINS)]),
        ("a.test/$x^y", [("a.test", PATH, "/$x^y")]),
        ("bücher.test", [("xn--bcher-kva.test", DOMAIN)]),
        ("a_b.test", [("a_b.test", DOMAIN)]),
        ("192.0.2.7", [("192.0.2.7", DOMAIN)]),
        ("3221225991", [("192.0.2.7", DOMAIN)]),
        ("2001:DB8:0::7", [("2001:db8::7", DOMAIN)]),
        ("http://[2001:db8::7]:80/", [("2001:db8::7", DOMAIN)]),
        ("https://www.sites.test/View/%61rcade/", [("sites.test", PATH, "/view/arcade")]),
        ("192.0.2.7/~ann", [("192.0.2.7", PATH, "/~ann")]),
        ("192.0.2.7/42", [("192.0.2.7", PATH, "/42")]),
        ("http://192.0.2.7/24", [("192.0.2.7", PATH, "/24")]),
    ],
)
def test_entries(line, expected):
    assert entries(line) == [ListEntry(*entry) for entry in expected]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "# a.test",
        "! a.test",
        "// a.test",
        ",,",
        "[Adblock Plus 2.0]",
        "127.0.0.1 localhost localhost.localdomain",
        "255.255.255.255 broadcasthost",
        "fe80::1%lo0 localhost",
        "ff02::1 ip6-allnodes",
        "0.0.0.0 0.0.0.0",
    ],
)
def test_comments_and_boilerplate_list_nothing(line):
    assert entries(line) == []


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("com", Skip.ONE_LABEL),
        ("*.com", Skip.ONE_LABEL),
        ("||com^", Skip.ONE_LABEL),
        ("0.0.0.0 my bank.test", Skip.ONE_LABEL),
        ("*", Skip.UNREADABLE),
        (".", Skip.UNREADABLE),
        ("casino .bank.test", Skip.UNREADABLE),
        ("ann@mail.test", Skip.UNREADABLE),
        ("https://bank.test@casino.test/", Skip.UNREADABLE),
        ("casino*.bank.test", Skip.UNREADABLE),
        ("bank.test,finance", Skip.UNREADABLE),
        ("bank.test/..", Skip.UNREADABLE),
        ("404", Skip.UNREADABLE),
        ("192.168.1", Skip.UNREADABLE),
        ("a.test/" + "x" * 5000, Skip.UNREADABLE),
        ("127.0.0.1", Skip.LOCAL),
        ("192.0.2.0/24", Skip.RANGE),
        ("192.0.2.7/8", Skip.RANGE),
        ("192.0.2.0/255.255.255.0", Skip.RANGE),
        ("2001:db8::/42", Skip.RANGE),
        ("0.0.0.0 192.0.2.0/24", Skip.RANGE),
        ("video.test/watch?v=1", Skip.QUERY),
        ("https://app.test/#/casino", Skip.QUERY),
        ("192.0.2.7 search.test", Skip.MAPPING),
        ("news.test##.banner", Skip.COSMETIC),
        ("news.test,bank.test#@#.banner", Skip.COSMETIC),
        ("news.test#?#div:has(> a)", Skip.COSMETIC),
        ("news.test$$script", Skip.COSMETIC),
        ("||news.test^$third-party", Skip.MODIFIER),
        ("||news.test^$important,badfilter", Skip.BADFILTER),
        ("@@||casino.test^$image", Skip.MODIFIER),
        ("||news.test/ads/", Skip.PATTERN),
        ("||news.test^*/ads", Skip.PATTERN),
        ("||ads.news.", Skip.PATTERN),
        ("|https://news.test/ad.js|", Skip.PATTERN),
        ("/^ads[0-9]+\\./", Skip.PATTERN),
        ("news.test/*/ads", Skip.PATTERN),
    ],
)
def test_a_doubtful_line_is_skipped_with_its_reason(line, reason):
    with pytest.raises(Skipped) as skipped:
        parse(line)
    assert skipped.value.reason is reason


labels = st.text("abcxyz019_-", min_size=1, max_size=8)
names = st.lists(labels, min_size=1, max_size=3).map(lambda parts: ".".join([*parts, "test"]))
pieces = st.sampled_from(
    [*'|^$#!*./:@?,; \t\0[]%\\"ß\ufeff', "||", "0.0.0.0 ", "a.test", "www.", "http://", "7", "xn--"]
)


@seeded
@given(
    names,
    st.sampled_from(["{}", "*.{}", "https://{}/", "||{}^", "0.0.0.0 {}", "127.0.0.1\t{}"]),
    st.sampled_from([str, str.upper, str.title]),
    st.sampled_from(["", "."]),
    st.sampled_from(["", " ", "\ufeff"]),
    st.sampled_from(["", "\r\n", "  # other.test"]),
)
def test_every_format_gives_the_same_name(name, form, case, dot, before, after):
    line = before + form.format(case(name) + dot) + after
    assert [entry.host for entry in entries(line)] == [name]


@settings(seeded, max_examples=600)
@given(st.one_of(st.text(), st.lists(pieces, max_size=9).map("".join)))
def test_any_line_gives_normal_hosts_or_a_reason(line):
    with suppress(Skipped):
        for host, scope, path, _ in entries(line):
            assert host == normalise(host)
            assert "." in host or ":" in host
            assert bool(path) == (scope is PATH)


@seeded
@given(
    names,
    st.sampled_from(["{}/{}", "https://{}/{}", "||{}/{}", "||{}^{}", "0.0.0.0 {}/{}", "{}##{}"]),
    labels,
    st.lists(pieces, max_size=4).map("".join),
)
def test_a_rule_about_part_of_a_site_never_lists_the_site(name, form, part, rest):
    with suppress(Skipped):
        assert all(e.path for e in entries(form.format(name, part + rest)) if e.host == name)
