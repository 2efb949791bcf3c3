"""What whole files, folders and archives mean."""

import bz2
import gzip
import io
import lzma
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitesieve.lists import build, files, ut1
from sitesieve.lists.entries import Skip
from sitesieve.lists.files import Unusable
from sitesieve.lists.table import ListTable
from sitesieve.policy.paths import canonical_path
from sitesieve_model.categories import RESTRICTED, STANDARD
from sitesieve_model.errors import InputError

TREE = {
    "gambling/domains": "casino.test\n192.0.2.7\nbet.br\n",
    "gambling/urls": "sites.test/view/arcade/\nfront.test/\nvideo.test/watch?v=1\n",
    "gambling/expressions": "(casino|poker)\n",
    "gambling/usage": "black\n",
    "games/domains": "casino.test\nchess.test\n",
    "forums/domains": "forum.test\n",
    "webhosting/domains": "pages.dev\nhosting.test\n",
    "bank/domains": "bank.test\n",
    "bank/usage": "white\n",
    "dating/domains": "advice.test\n",
    "dating/usage": "# our exceptions\r\nWhite\r\n",
    "educational_games/domains": "sums.test\n",
    "mixed_adult/domains": "pictures.test\n",
}


def compiled(path, category=None):
    return ListTable(memoryview(build.build(path, category, "").data))


def from_bytes(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "list")
        path.write_bytes(data)
        return compiled(path, "gambling")


def from_lines(*lines):
    return from_bytes("\n".join(lines).encode())


def categories(table, url):
    host, slash, path = url.partition("/")
    return {category for category, _ in table.match(host, canonical_path(path) if slash else None)}


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "blacklists"
    for name, text in TREE.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    (root / "chat").symlink_to("forums")
    return root


def packed(tree, kind):
    return Path(shutil.make_archive(tree.parent / "packed", kind, tree.parent, tree.name))


@pytest.mark.parametrize(
    ("lines", "covered", "spared"),
    [
        ("casino.test", "casino.test a.b.casino.test", "xcasino.test casino.test.example test"),
        ("0.0.0.0 casino.test", "casino.test", "www.casino.test"),
        ("0.0.0.0 ads.news.test", "ads.news.test", "news.test a.ads.news.test"),
        ("192.0.2.7", "192.0.2.7", "192.0.2.70 92.0.2.7"),
        # Case 5: a platform's entry says nothing about its tenants, either way.
        ("pages.dev", "pages.dev", "maths.pages.dev"),
        ("casino.pages.dev", "www.casino.pages.dev", "maths.pages.dev pages.dev"),
        ("wordpress.com", "wordpress.com www.wordpress.com", "maths.wordpress.com"),
        ("amazonaws.com", "www.amazonaws.com", "maths.s3.amazonaws.com"),
        ("||casino.pages.dev^\n@@||pages.dev^", "casino.pages.dev", "pages.dev"),
        ("co.uk\n*.uk\n||com^\n||com.au^", "", "bank.co.uk www.co.uk bank.com bank.com.au"),
        ("||a.test^\n@@||help.a.test^", "a.test b.a.test", "help.a.test x.help.a.test"),
        ("@@||a.test^\n||ads.a.test^\n||b.test^", "b.test", "ads.a.test"),
        ("[Adblock Plus 2.0]\n||a.test^\nbanner.zip", "a.test", "banner.zip"),
        ("# see\u2028bank.test\na.test", "a.test", "bank.test"),
        (
            "sites.test/view/arcade",
            "sites.test/view/%61rcade www.sites.test/View/Arcade sites.test/view/arcade/%00\udcff",
            "sites.test sites.test/ sites.test/view/arcade-history a.sites.test/view/arcade",
        ),
    ],
)
def test_what_an_entry_covers(lines, covered, spared):
    table = from_lines(lines)
    listed = [url for url in f"{covered} {spared}".split() if categories(table, url)]
    assert listed == covered.split()


def test_entries_come_narrowest_first():
    table = from_lines("a.test", "b.a.test", "b.a.test/x", "b.a.test/x/y", "b.a.test/z")
    entries = [entry for _, entry in table.match("b.a.test", "/x/y/z")]
    assert entries == ["b.a.test/x/y", "b.a.test/x", "b.a.test", "a.test"]
    assert [table.has_paths(h) for h in ("b.a.test", "www.b.a.test", "a.test")] == [1, 1, 0]


TEXT = "# Casinos, café\ncasino.test\n\nbücher.test\n0.0.0.0 poker.test"


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(TEXT.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(TEXT.encode("utf-16"), id="UTF-16"),
        pytest.param(TEXT.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(TEXT.replace("\n", "\r").encode(), id="CR"),
        pytest.param(TEXT.upper().encode(), id="capitals"),
        pytest.param(TEXT.replace("ü", "u\u0308").encode(), id="decomposed"),
        pytest.param(TEXT.encode().replace("é".encode(), b"\xe9"), id="Latin-1 comment"),
        pytest.param(f"{TEXT}\n".encode("utf-8-sig") * 2, id="concatenated"),
        pytest.param(gzip.compress(TEXT.encode()), id="gzip"),
        pytest.param(gzip.compress(lzma.compress(TEXT.encode())), id="xz sent with gzip"),
        pytest.param(bz2.compress(TEXT.encode()), id="bzip2"),
    ],
)
def test_a_list_as_people_save_it(data):
    table = from_bytes(data)
    assert sorted(table.names(frozenset({"gambling"}))) == [
        ("casino.test", True),
        ("poker.test", False),
        ("xn--bcher-kva.test", True),
    ]
    assert (table.summary.entries, table.summary.skipped) == (3, [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\n<!DOCTYPE html>\n<p>Sign in at\nportal.test\n", "web page"),
        (b"<p>Sign in at\nportal.test\n", "web page"),
        (b'{"error":\n"portal.test"\n}', "not a text list"),
        (b'[\n"portal.test"\n]', "not a text list"),
        ("casino.test\n".encode("utf-16-le"), "save it as UTF-8"),
        (b"\x28\xb5\x2f\xfd\x24\n\x01\x00\ncasino.test\n", "unpack it"),  # as zstd might leave it
        (gzip.compress(TEXT.encode())[:-4], "cut short"),
        (bz2.compress(TEXT.encode())[:10] + bytes(50), "damaged"),
    ],
)
def test_other_files_are_refused(data, cause):
    with pytest.raises(Unusable, match=cause):
        from_bytes(data)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [(files, "MAX_UNPACKED", "larger"), (build, "MAX_ENTRIES", "more")],
)
def test_limits(monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(Unusable, match=cause):
        from_bytes(
            gzip.compress(
                b"a.test\n" * 9999
                if module is files
                else b"".join(b"%d.test\n" % n for n in range(1001))
            )
        )


def test_skipped_lines_are_counted_and_sampled_without_secrets():
    table = from_lines(
        "a.test", *["com"] * 5, "a.test/x?token=SECRET", "http://u:SECRET@a.test\x1b"
    )
    assert [(s.reason, s.count, s.samples) for s in table.summary.skipped] == [
        (Skip.ONE_LABEL, 5, ["line 2: com", "line 3: com", "line 4: com"]),
        (Skip.QUERY, 1, ["line 7: a.test/x?…"]),
        (Skip.UNREADABLE, 1, ["line 8: http://…@a.test "]),
    ]


@pytest.mark.parametrize("kind", ["folder", "tar", "gztar", "xztar", "zip"])
def test_a_ut1_tree_brings_its_own_categories(tree, kind):
    table = compiled(tree if kind == "folder" else packed(tree, kind))
    expected = {
        "www.casino.test": {"gambling", "games"},
        "192.0.2.7": {"gambling"},
        "sites.test/view/arcade/1": {"gambling"},
        "www.front.test": {"gambling"},
        "forum.test": {"social"},
        "bank.test": {"finance"},
        "www.hosting.test": {"technology"},
    }
    assert {url: categories(table, url) for url in expected} == expected
    spared = "sites.test/ video.test/watch a.front.test a.bet.br maths.hosting.test maths.pages.dev"
    spared += " advice.test sums.test pictures.test"
    assert [url for url in spared.split() if categories(table, url)] == []
    skipped = {omission.reason: omission.samples for omission in table.summary.skipped}
    assert skipped[Skip.ALLOW_LIST] == ["dating", "educational_games"]
    assert skipped[Skip.UNMAPPED] == ["mixed_adult"]
    assert skipped[Skip.EXPRESSIONS] == ["gambling/expressions"]


def test_a_category_picks_from_a_tree_and_names_a_lone_folder(tree):
    assert compiled(tree, "games").summary.counts == {"games": 2}
    assert compiled(tree / "mixed_adult", "adult").summary.counts == {"adult": 1}
    with pytest.raises(Unusable, match="no folder in it gives weapons"):
        compiled(tree, "weapons")


@pytest.mark.parametrize("folder", ["bank", "dating", "educational_games"])
def test_an_allow_list_cannot_be_relabelled(tree, folder):
    with pytest.raises(Unusable, match="is an allow list"):
        compiled(tree / folder, "adult")


@pytest.mark.parametrize(
    "usage",
    ["black\nwhite\n", "white\r\nBlack\r\nchat\r\n", "black, white", "white\nblack # mostly", ""],
)
def test_a_folder_that_is_both_black_and_white_is_read(tree, usage):
    expected = {"arjel": "gambling", "webmail": "chat_mail", "remote-control": "remote_access"}
    for folder in expected:
        (tree / folder).mkdir()
        (tree / folder / "domains").write_text(f"{folder}.test\n")
        (tree / folder / "usage").write_bytes(usage.encode())
    table = compiled(tree)
    for folder, category in expected.items():
        assert categories(table, f"{folder}.test") == {category}
        assert (category, f"{folder}.test") in ut1.labelled_hosts(tree)
    assert compiled(tree / "webmail", "social").summary.counts == {"social": 1}


@pytest.mark.parametrize("usage", ["white # never black", "# black\nwhite", "white\nblack tea"])
def test_a_mention_of_black_leaves_an_allow_list_one(tree, usage):
    (tree / "dating" / "usage").write_text(usage)
    assert categories(compiled(tree), "advice.test") == set()


@pytest.mark.parametrize("page", ["192.0.2.9/42", "192.0.2.9/24", "192.0.2.0/8/", "192.0.2.9/2007"])
def test_a_number_after_an_address_is_a_path_in_a_urls_file(tree, page):
    (tree / "games" / "urls").write_text(page)
    table = compiled(tree)
    assert categories(table, f"{page}/index.html") == {"games"}
    assert categories(table, page.partition("/")[0] + "/") == set()


def test_a_category_of_the_administrators_own(tree):
    assert compiled(tree / "games" / "domains", "iwf").summary.counts == {"iwf": 2}
    assert categories(compiled(tree / "games", "iwf"), "chess.test") == {"iwf"}
    assert compiled(tree, "mixed_adult").summary.counts == {"mixed_adult": 1}
    with pytest.raises(Unusable, match=r"gives iwf; remove `category`.*make that folder the"):
        compiled(tree, "iwf")


def test_folders_map_to_standard_categories():
    assert set(ut1.CATEGORIES.values()) <= STANDARD
    assert RESTRICTED.isdisjoint(ut1.TOPICS.values())


def test_a_folder_of_links_picks_categories(tree, tmp_path):
    (chosen := tmp_path / "chosen").mkdir()
    (chosen / "ours").symlink_to(tree / "games")
    (chosen / "loop").symlink_to(chosen)
    assert compiled(chosen).summary.counts == {"games": 2}


def test_an_archive_of_one_plain_list(tmp_path):
    (folder := tmp_path / "one").mkdir()
    for name in ("casinos.txt", ".DS_Store"):
        (folder / name).write_text("casino.test\n")
    assert compiled(packed(folder, "zip"), "gambling").summary.counts == {"gambling": 1}


@pytest.mark.parametrize("kind", ["tar", "gztar", "zip"])
def test_an_archive_cut_anywhere_is_refused(tree, kind):
    path = packed(tree, kind)
    data = path.read_bytes()
    for end in range(512, len(data.rstrip(b"\0")), 512 if kind == "tar" else 37):
        path.write_bytes(data[:end])
        with pytest.raises(Unusable, match="cut short"):
            compiled(path)


@pytest.mark.parametrize(
    ("record", "offset", "cause"), [(b"PK\1\2", 8, "a password"), (b"PK\5\6", 18, "damaged")]
)
def test_a_zip_that_cannot_be_read_says_why(record, offset, cause):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("list.txt", TEXT)
    data = bytearray(out.getvalue())
    data[data.index(record) + offset] |= 1
    with pytest.raises(Unusable, match=cause):
        from_bytes(data)


def test_labelled_hosts_for_a_crawl(tree):
    assert sorted(ut1.labelled_hosts(packed(tree, "gztar"))) == [
        ("finance", "bank.test"),
        ("gambling", "casino.test"),
        ("games", "casino.test"),
        ("games", "chess.test"),
        ("social", "forum.test"),
    ]
    with pytest.raises(InputError, match="domains: not a UT1"):
        list(ut1.labelled_hosts(tree / "games" / "domains"))


hosts = st.lists(st.sampled_from(["a", "b", "ab", "www"]), min_size=1, max_size=3).map(
    lambda labels: ".".join([*labels, "test"])
)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.sets(hosts), st.sets(hosts), st.sets(hosts, max_size=2), st.lists(hosts, min_size=8))
def test_the_index_agrees_with_a_plain_search(domains, exact, excepted, queries):
    table = from_lines(*domains, *(f"0.0.0.0 {h}" for h in exact), *(f"@@||{h}^" for h in excepted))
    for host in queries:
        above = {name for name in domains | excepted if f".{host}".endswith(f".{name}")}
        expected = set() if above & excepted else above | ({host} & exact)
        assert {entry for _, entry in table.match(host, "/")} == expected
