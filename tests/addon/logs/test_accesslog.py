import json
import threading

import pytest

from sitesieve.logs import accesslog
from sitesieve.policy.load import PolicyError, parse_policy
from support.installed import line

DAY, NOW = 86_400, 1_803_895_200  # 2027-03-01T10:00Z


def numbers(folder):
    lines = (text for file in accesslog.files(folder) for text in file.read_text().splitlines())
    return [json.loads(text)["n"] for text in lines]


def test_old_days_go_and_the_last_kept_day_keeps_its_parts(tmp_path):
    names = ["02-26.0001", "02-26", "02-27.0001", "02-27", "03-01"]
    for name in names:
        (tmp_path / f"access-2027-{name}.jsonl").write_text("{}\n")
    (other := tmp_path / "notes.txt").write_text("kept")
    accesslog.expire(tmp_path, 2, NOW)
    assert [file.stem[12:] for file in accesslog.files(tmp_path)] == names[2:]
    assert other.exists()
    accesslog.expire(tmp_path / "absent", 2, NOW)


def test_the_size_is_bounded_and_the_newest_lines_stay_in_order(tmp_path):
    for batch in range(200):
        now = NOW + batch * DAY / 100
        lines = [line(n=batch * 10 + n) for n in range(10)]
        accesslog.append(accesslog.file_for(tmp_path, now), lines)
        accesslog.expire(tmp_path, 30, now, megabytes=0.1)
        size = sum(file.stat().st_size for file in accesslog.files(tmp_path))
        assert size <= 100_000
    assert size > 90_000
    kept = numbers(tmp_path)
    assert kept == list(range(2000 - len(kept), 2000))


def test_a_line_cut_short_does_not_spoil_the_next(tmp_path):
    (file := accesslog.file_for(tmp_path, NOW)).write_text('{"time": "20')
    accesslog.append(file, [{"n": 1}])
    assert file.read_text().splitlines()[1:] == ['{"n": 1}']


def test_removing_loses_nothing_that_is_written_or_rotated_meanwhile(tmp_path):
    file = accesslog.file_for(tmp_path, NOW)

    def write(first):
        for n in range(first, first + 500):
            accesslog.append(file, [line(n=n), line(n=-1)])
            if n % 50 == 0:
                accesslog.expire(tmp_path, 30, NOW, megabytes=2)

    writers = [threading.Thread(target=write, args=(first,)) for first in (0, 500, 1000)]
    for writer in writers:
        writer.start()
    removed, writing = 0, True
    while writing:
        writing = any(writer.is_alive() for writer in writers)
        removed += accesslog.remove(tmp_path, lambda text: b'"n": -1' in text)
    assert (removed, sorted(numbers(tmp_path))) == (1500, list(range(1500)))
    assert len(accesslog.files(tmp_path)) > 1


def test_a_file_larger_than_the_whole_limit_keeps_its_newest_lines(tmp_path):
    accesslog.append(accesslog.file_for(tmp_path, NOW), [line(n=n) for n in range(10_000)])
    accesslog.expire(tmp_path, 30, NOW, megabytes=1)
    assert 990_000 < sum(file.stat().st_size for file in accesslog.files(tmp_path)) <= 1_000_000
    kept = numbers(tmp_path)
    assert kept == list(range(10_000 - len(kept), 10_000))


@pytest.mark.parametrize(("keep_days", "kept"), [(0, [0]), (1, [1, 0]), (10**6, [2, 1, 0])])
def test_any_number_of_days(tmp_path, keep_days, kept):
    for n in range(3):
        accesslog.append(accesslog.file_for(tmp_path, NOW - n * DAY), [line(n=n)])
    accesslog.expire(tmp_path, keep_days, NOW)
    assert numbers(tmp_path) == kept


@pytest.mark.parametrize("setting", ["keep_days = true", "keep_days = -1", "max_megabytes = 0"])
def test_a_limit_that_would_delete_the_log_by_mistake_is_refused(tmp_path, setting):
    with pytest.raises(PolicyError, match=f"log.{setting.split()[0]}"):
        parse_policy(f"[default]\n[log]\n{setting}", tmp_path / "policy.toml")
