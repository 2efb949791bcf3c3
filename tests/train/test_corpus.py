import gzip
import json
import re

import pytest

from sitesieve_model.errors import InputError
from sitesieve_model.page import Page
from sitesieve_train.corpus import Example, read_corpus, without_repeats

EXPECTED = [
    Example(Page(title="Café", text='Soup, "fresh" bread'), "food", "cafe.example"),
    Example(Page(text="Chess"), "games"),
]
JSONL = (
    '{"host": "cafe.example", "category": "food", "title": "Café", '
    '"text": "Soup, \\"fresh\\" bread"}\n{"category": "games", "text": "Chess", "title": null}\n'
)
CSV = 'host,category,title,text\ncafe.example,food,Café,"Soup, ""fresh"" bread"\n,games,,Chess\n'


def delimited(mark):
    return re.sub(",(?! )", mark, CSV)


def read(tmp_path, content, **options):
    path = tmp_path / "corpus"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_corpus([path], **options)


SAVED = {
    "json lines": JSONL,
    "gzipped": gzip.compress(JSONL.encode()),
    "json from Notepad": JSONL.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "json from PowerShell": JSONL.encode("utf-16"),
    "json under a comment": "# exported\n" + JSONL,
    "csv": CSV,
    "csv from Excel": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac lines": CSV.replace("\n", "\r"),
    "semicolons": "sep=;\n" + delimited(";"),
    "Excel's Unicode text": delimited("\t").encode("utf-16"),
    "title and empty rows": "Our sites,,,\n,,,\n" + CSV + ",,,\n\n",
    "two files joined": CSV + "host,category,title,text\n",
    "other headings": CSV.replace("host,category,title", "URL, Label ,Title"),
    "a URL for a host": CSV.replace("cafe.example", "HTTPS://Cafe.example:8443/menu"),
    "category in capitals": CSV.replace("food", " Ｆood. "),
    "a cell of two lines": CSV.replace("Soup, ", "Soup,\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == EXPECTED


def test_a_named_encoding(tmp_path):
    assert read(tmp_path, CSV.encode("cp1252"), encoding="windows-1252") == EXPECTED
    with pytest.raises(InputError, match='unknown encoding "klingon"'):
        read(tmp_path, CSV, encoding="klingon")


def test_a_cell_longer_than_the_csv_default(tmp_path):
    (example,) = read(tmp_path, "category,text\nfood," + "soup " * 100_000)
    assert example.page.text.startswith("soup soup")


FAULTS = [
    (JSONL + '{"category": "x", \n', "corpus:3: not valid JSON"),
    (JSONL + "\n[1]\n", "corpus:4: a line must be an object"),
    (JSONL + '{"text": "x"}', 'corpus:3: no "category"'),
    (JSONL + '{"category": ["a", "b"], "text": "x"}', 'corpus:3: "category" must be one'),
    ("{\n" * 12, "and 2 more"),
    (json.dumps([{"category": "a"}], indent=1), "one JSON array"),
    (CSV.replace("Soup, ", "Soup,\n") + "a,b,c,d,e\n", "corpus:5: 5 cells under 4 headings"),
    (CSV + ',food,,"open\n,games,,Go\n', "corpus:4: a quoted cell"),
    (CSV.encode("cp1252"), "corpus:2: this is not utf-8 text"),
    (CSV.replace("category", "catagory"), 'did you mean "category"'),
    ("category,text,Text\n", 'corpus:1: two columns are named "text"'),
    ("category,host\nfood,a.example\n", "corpus:1: no column holds page text"),
    ("category,file\nfood,gone.html\n", "corpus:2: cannot read"),
    ("category,text\n", "no examples"),
    ("\n", "has no rows"),
    (b"PK\x03\x04", "workbook"),
    (gzip.compress(JSONL.encode())[:-12], "gzip file is damaged"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_faults_are_named_with_their_place(tmp_path, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, content)


def test_nothing_is_left_out_in_silence(tmp_path):
    notes = []
    rows = CSV + "a,,,words\nb.example,food,,\nmy shop,food,,Pies\n"
    examples = read(tmp_path, rows, skip_bad=True, note=notes.append)
    assert examples == [*EXPECTED, Example(Page(text="Pies"), "food")]
    assert [re.search(r"corpus:(\d)", note)[1] for note in notes] == ["4", "5", "6"]


def test_own_categories_keep_their_commonest_spelling(tmp_path):
    rows = "category,text\nbook clubs,a\nBook Clubs,b\nBook Clubs,c\nAI Tools,d\n"
    assert [e.category for e in read(tmp_path, rows)] == ["Book Clubs"] * 3 + ["ai_tools"]


def test_a_folder_of_html(tmp_path):
    files = {
        "food/cafe.example.html": "<meta charset=latin1><title>Café</title>".encode("latin1"),
        "games/board/Page 1.HTM": b"<p>Chess</p>",
        "games/Page 1_files/advert.html": b"litter",
        "games/._Page 1.html": b"litter",
        "games/notes.txt": b"litter",
        "__MACOSX/games/a.html": b"litter",
    }
    for name, body in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(body)
    cafe = Example(Page(title="Café"), "food", "cafe.example")
    assert read_corpus([tmp_path]) == [cafe, EXPECTED[1]]
    with pytest.raises(InputError, match="a subfolder for each category"):
        read_corpus([tmp_path / "food"])


def test_a_folder_with_a_table_that_names_its_pages(tmp_path):
    (tmp_path / "1.html").write_text("<p>Chess</p>")
    (tmp_path / "Labels.TSV").write_text("file\tcategory\n1.html\tgames\n")
    assert read_corpus([tmp_path]) == [EXPECTED[1]]
    (tmp_path / "pages").mkdir()
    (tmp_path / "1.html").rename(tmp_path / "pages" / "1.html")
    read_corpus([tmp_path], note=(notes := []).append)
    assert notes[0].startswith("not read") and notes[0].endswith("Labels.TSV")


def test_repeats_conflicts_and_rare_categories_are_noted():
    pages = [Example(Page(text=f"page {n}"), "gambling", f"s{n}.example") for n in range(5)]
    mirror = Example(pages[0].page, "gambling", "www.s0.example")
    typo = Example(Page(text="other"), "gambeling", "s1.example")
    notes = []
    assert without_repeats([*pages, mirror, typo], notes.append) == [*pages, typo]
    assert [note.partition(": ")[2] for note in notes] == [
        "1",
        "s1.example",
        'gambeling (1) (did you mean "gambling"?)',
    ]
