import tomllib
from collections import Counter
from pathlib import Path

import pytest

from sitesieve_model import services
from sitesieve_model.categories import STANDARD
from sitesieve_model.hosts import normalise
from sitesieve_model.services import Service, service_of


@pytest.mark.parametrize(
    ("host", "service"),
    [
        ("facebook.com", Service("Facebook", "social")),
        ("scontent.xx.fbcdn.net", Service("Facebook", "social")),
        ("r3---sn-abc.googlevideo.com", Service("YouTube", "streaming")),
        ("youtubei.googleapis.com", Service("YouTube", "streaming")),
        ("www.google.com", Service("Google", "reference")),
        ("mail.google.com", Service("Gmail", "chat_mail")),
        ("www.tumblr.com", Service("Tumblr", "social")),
        ("64.media.tumblr.com", Service("Tumblr", "social")),
        ("au.download.windowsupdate.com", Service("Windows Update", "infrastructure")),
    ],
)
def test_the_most_specific_name_wins(host, service):
    assert service_of(host) == service


@pytest.mark.parametrize(
    "host",
    [
        "casino.tumblr.com",
        "www.casino.tumblr.com",
        "casino.github.io",
        "d111.cloudfront.net",
        "storage.googleapis.com",
        "sites.google.com",
        "a.sites.google.com",
        "notfacebook.com",
        "facebook.com.example.net",
        "com",
        "192.0.2.7",
    ],
)
def test_strangers_are_no_service(host):
    assert service_of(host) is None


def test_each_name_is_listed_once_in_normal_form_under_a_standard_category():
    listed = tomllib.loads(Path(services.__file__).with_suffix(".toml").read_text("utf-8"))
    names = Counter(listed.pop("user_content").split())
    names.update(" ".join(text for group in listed.values() for text in group.values()).split())
    assert set(listed) <= STANDARD
    assert [name for name, count in names.items() if count > 1 or normalise(name) != name] == []
