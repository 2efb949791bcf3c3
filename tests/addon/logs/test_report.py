import pytest

from sitesieve.home import Home
from sitesieve.logs import accesslog
from sitesieve.logs.report import boundary
from sitesieve_model.errors import InputError
from support.installed import command, line, records

CASINO = {"site": "casino.test", "category": "gambling", "group": "pupils", "client": "10.0.0.2"}
LINES = [
    line("2027-02-28T14:59:59Z"),
    line("2027-02-28T15:00:00Z", action="block", **CASINO),  # midnight in Tokyo
    line("2027-03-01T10:00:00Z", action="block", user="ann", path="/\udcff", **CASINO),
    line("2027-03-01T10:30:00Z", would="block", **CASINO),
    line("2027-03-02T10:00:00Z", "b.test", action="warn", category=None, user="\x1b[2Jbob"),
]


@pytest.fixture
def home(tmp_path):
    home = Home.at(tmp_path)
    home.policy.write_text('timezone = "Asia/Tokyo"\n[default]\n')
    for entry in LINES:
        accesslog.append(home.logs / f"access-{entry['time'][:10]}.jsonl", [entry])
    return home


@pytest.mark.parametrize(
    ("by", "options", "expected"),
    [
        ("day", "", [("2027-02-28", 1, 0), ("2027-03-01", 3, 2), ("2027-03-02", 1, 0)]),
        ("week", "", [("2027-W08", 1, 0), ("2027-W09", 4, 2)]),
        ("hour", "--user ann", [("2027-03-01 19:00", 1, 1)]),
        ("category", "", [("gambling", 3, 2), (None, 1, 0), ("food", 1, 0)]),
        ("site", "--top 1", [("casino.test", 3, 2)]),
        ("group", "--since 2027-03-01 --until 2027-03-01", [("pupils", 3, 2)]),
        ("group", "--until 2027-03-01T00:00", [("default", 1, 0)]),
        ("client", "--site https://WWW.casino.test/x --action block", [("10.0.0.2", 2, 2)]),
        ("site", "--client ::ffff:10.0.0.1 --category Food", [("a.test", 1, 0)]),
        ("site", "--group nobody", []),
        ("month,site", "--top 1", [("2027-02", "a.test", 1, 0), ("2027-03", "casino.test", 3, 2)]),
    ],
)
def test_tables(home, by, options, expected):
    rows = records("report", "--by", by, *options.split(), home=home)
    columns = [*by.split(","), "requests", "blocked"]
    assert [tuple(row[column] for column in columns) for row in rows] == expected


def test_the_overview(home):
    rows = records("report", home=home)
    counts = {"requests": 5, "allowed": 2, "warned": 1, "blocked": 2}
    assert rows[0] == {"table": "total", **counts, "would_warn": 0, "would_block": 1}
    assert [row["site"] for row in rows if row["table"] == "blocked_site"] == ["casino.test"]
    assert "site, most blocked" in command("report", home=home).stdout


def test_a_name_cannot_drive_the_terminal(home):
    assert " [2Jbob" in command("report", "--by", "user", home=home).stdout


def test_bad_lines_are_counted_and_the_first_is_named(home):
    with (file := accesslog.files(home.logs)[0]).open("ab") as out:
        out.write(b'\n\xff\n[]\n{"time": 1}\n{"time": "2027-')
    done = command("report", "--json", home=home)
    assert '"requests": 5' in done.stdout.splitlines()[0]
    assert f"Unreadable lines: 4; the first: {file}, line 4" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by sight", 'did you mean "site"'),
        ("--since 01/03/2027", "is not a time such as"),
        ("--until 9999-12-31", "is not a time such as"),
        ("--since 1d --until 2d", "must be before"),
        ("--client laptop", "is not an IP address"),
        ("--action deny", "it takes allow, warn, block"),
    ],
)
def test_mistakes(home, options, message):
    with pytest.raises(InputError, match=message):
        command("report", *options.split(), home=home)


def test_so_long_ago():
    assert [boundary(text, "--since", None, 1e6) for text in ("2h", " 1 D")] == [992_800, 913_600]
