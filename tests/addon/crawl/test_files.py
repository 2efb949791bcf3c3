import gzip
import json

import pytest

from sitesieve.crawl.ledger import open_ledger
from sitesieve.crawl.listing import read_listing
from sitesieve.crawl.seeds import choose
from sitesieve_model.errors import InputError
from sitesieve_model.page import Page

PAIRS = [("food", "ladle.test"), ("ai_tools", "xn--bcher-kva.test")]
CLEAN = "host,category\nladle.test,food\nbücher.test,ai_tools\n"


def read(tmp_path, content):
    (file := tmp_path / "list.csv").write_bytes(content)
    warnings = []
    return list(read_listing(file, warnings.append)), warnings


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        f"sep=;\nMy sites;\n\n{CLEAN.replace(',', ';')};\n".encode(),
        'No, Label, URL\n1, Food, https://LADLE.test/\n2, "AI tools", http://bücher.test'.encode(),
        "ladle.test,food\nbücher.test,ai_tools".encode(),
        "# mine\nfood,ladle.test\nai_tools,bücher.test".encode(),
    ],
)
def test_a_table_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == (PAIRS, [])


def test_unusable_rows_are_named(tmp_path):
    pairs, warnings = read(tmp_path, f"{CLEAN}a.test/blog,food\nb.test\nc.test,\x1b[1ma".encode())
    assert pairs == PAIRS
    assert "line 4: left out, since 'a.test/blog' is not a host" in warnings[0]
    assert "line 5: left out, since 'b.test' has no usable category" in warnings[1]
    assert "line 6: left out" in warnings[2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "host,category"),
        (b"a.test\nb.test\n", "host,category"),
        (b"host,label,category\na.test,1,food", "two category columns"),
        (CLEAN.encode("cp1252"), "line 3 is not UTF-8"),
        (b'host,category\na.test,"food\nb.test,news\n', "line 2 opens a quote"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    ],
)
def test_a_table_that_cannot_be_read(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"list\.csv: .*{message}"):
        read(tmp_path, content)


def test_seeds_from_a_ut1_tree(tmp_path):
    folders = {
        "cooking": "ladle.test www.ladle.test both.test",
        "warez": "both.test crack.test",
        "phishing": "bait.test",
    }
    for name, domains in folders.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "domains").write_text(domains.replace(" ", "\n"))
    listed = list(read_listing(tmp_path, pytest.fail))
    seeds = choose(listed)
    assert seeds.hosts == {"food": ["ladle.test"], "piracy": ["crack.test"]}
    assert (seeds.ambiguous, seeds.passed_over) == (1, ["malware_phishing"])
    assert choose(listed, ["malware_phishing"]).hosts == {"malware_phishing": ["bait.test"]}
    with pytest.raises(InputError, match='did you mean "piracy"'):
        choose(listed, ["pirasy"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"c.jsonl": "my own rows"}, "no crawl to resume"),
        ({"c.jsonl": "{}\nhalf", "c.dropped": ""}, "line 1"),
        ({"c.csv": "host"}, r"end its name in \.jsonl"),
    ],
)
def test_other_files_are_left_as_they_are(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message), open_ledger(tmp_path / next(iter(files))):
        pass
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


def test_a_corpus_cut_at_any_byte_resumes(tmp_path):
    corpus = tmp_path / "c.jsonl"
    pages = {"a.test": Page("é\u2028"), "b.test": Page("茶")}
    with open_ledger(corpus) as ledger:
        for host, page in pages.items():
            ledger.keep(host, "food", page)
    whole = corpus.read_bytes()
    assert [json.loads(line)["host"] for line in whole.splitlines()] == [*pages]
    for size in range(len(whole)):
        corpus.write_bytes(whole[:size])
        with open_ledger(corpus) as ledger:
            for host in sorted(pages.keys() - ledger.results):
                ledger.keep(host, "food", pages[host])
        assert corpus.read_bytes() == whole
