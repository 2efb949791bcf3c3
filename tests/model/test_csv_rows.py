import pytest

from sitesieve.crawl.listing import read_listing
from sitesieve_model.csv_rows import BadQuoting, CsvLayout, find_header, find_row, read_csv_rows
from sitesieve_model.errors import InputError


def read(text):
    lines = text.splitlines(keepends=True)
    layout = find_header(lines, lambda headings: "host" in headings)
    return list(read_csv_rows(lines, layout))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("host,kind\na,b\n", 2),
        (" Host ; KIND\na; b\n;\n", 2),
        ('host,kind\n"a" , "b" \n', 2),
        ("Our sites\n\nhost\tkind\n\na\tb", 5),
        ('"Our sites\nhost|kind\na|b\n', 3),
        ("host,kind\n\ufeffHost,Kind\na,b\n", 3),
        ('"kind of\nsite",host\na,b\n', 3),
    ],
)
def test_the_row_and_its_line(text, line):
    (row,) = read(text)
    assert (row.line, row.cells, row.fault) == (line, ["a", "b"], None)


def test_text_beyond_the_last_heading_is_a_fault():
    padded, split = read("host,kind\na,b,,\na,arts, crafts\n")
    assert padded.fault is None
    assert split.fault.startswith("3 cells under 2 headings")


def test_an_open_quote_names_the_line_on_which_its_row_starts():
    with pytest.raises(BadQuoting) as raised:
        read('title\nhost,kind\na,"b\nb"\nc,"d\ne,f\n')
    assert raised.value.line == 5


def test_a_file_without_a_header():
    lines = ["\n", "a;b\n", "c;d;e\n"]
    assert find_header(lines, lambda headings: "host" in headings) is None
    layout, cells = find_row(lines, lambda cells: len(cells) == 2)
    assert (layout, cells) == (CsvLayout(";"), ["a", "b"])
    assert [(row.line, row.fault) for row in read_csv_rows(lines, layout)] == [(2, None), (3, None)]


def test_a_site_list_loses_no_row_and_cuts_no_category_in_silence(tmp_path):
    file, warnings = tmp_path / "list.csv", []
    file.write_text("# host,category\na.test,arts, crafts\nb.test,food\n")
    assert list(read_listing(file, warnings.append)) == [("food", "b.test")]
    assert "line 2: left out, since 'a.test' has 3 cells under 2 headings" in warnings[0]
    file.write_text('host,category,note\na.test,food,"best\nb.test,news,\n')
    with pytest.raises(InputError, match="line 2 opens a quote"):
        list(read_listing(file, warnings.append))
