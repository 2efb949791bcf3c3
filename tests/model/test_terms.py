import pytest

from sitesieve_model.page import Page
from sitesieve_model.terms import MAX_TEXT, count_terms, readable, split_terms


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Play MP3s, a free-for-all!", "play mp3s free for all"),
        ("ＣＡＳＩＮＯ Cafe\u0301", "casino café"),
        ("İDDİA Новости", "iddia новости"),
        ("हिन्दी समाचार", "हिन्दी समाचार"),
        ("VPN旅行社", "vpn 旅行 行社 旅 行 社"),
        ("カジノ", "カジ ジノ"),
        ("카지노", "카지 지노"),
        ("หวยดี", "หวย วยด ยดี"),
        ("!? 。", ""),
    ],
)
def test_split(text, terms):
    assert split_terms(text) == terms.split()


def test_title_and_meta_count_most():
    page = Page(title="aa", keywords="bb", description="cc aa", text="dd aa")
    assert count_terms(page) == {"aa": 30, "bb": 10, "cc": 10, "dd": 1}


def test_late_text_counts_less():
    page = Page(text="soon both".ljust(MAX_TEXT - 20) + "both late")
    assert count_terms(page) == {"soon": 1, "both": 1.45, "late": 0.45}


def test_text_is_bounded():
    assert set(count_terms(Page(text="soon " * MAX_TEXT + "late"))) == {"soon"}


def test_evidence_joins_overlapping_ngrams():
    page = Page(text="bonus オンラインカジノ")
    assert readable(["ジノ", "bonus", "カジ"], page) == ["カジノ", "bonus"]
