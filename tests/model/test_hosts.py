import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitesieve_model import hosts

labels = st.from_regex(r"[a-z_][a-z0-9_-]{0,12}", fullmatch=True)
names = st.lists(labels, min_size=1, max_size=5).map(".".join)


@pytest.mark.parametrize(
    ("spelt", "host"),
    [
        ("Example.COM.", "example.com"),
        ("a_b.r3---sn-abc.example", "a_b.r3---sn-abc.example"),
        ("Straße.de", "xn--strae-oqa.de"),
        ("a_b.BÜCHER。example", "a_b.xn--bcher-kva.example"),
        ("ｅｘａｍｐｌｅ.com", "example.com"),
        ("192.0.2.7", "192.0.2.7"),
        ("3221225991", "192.0.2.7"),
        ("0xC0.0.01007", "192.0.2.7"),
        ("[::ffff:192.0.2.7]", "192.0.2.7"),
        ("[2001:DB8:0::7]", "2001:db8::7"),
        ("fe80::1%eth0", "fe80::1"),
        ("123.example", "123.example"),
    ],
)
def test_one_spelling(spelt, host):
    assert hosts.normalise(spelt) == host


@pytest.mark.parametrize(
    "text",
    [
        "",
        ".",
        "a..b",
        "a b",
        "a.com\n",
        "a/b",
        "a:80",
        "a.123",
        "1.2.3.4.5",
        "4294967296",
        "x" * 64,
    ],
)
def test_what_is_no_host(text):
    with pytest.raises(hosts.BadHost):
        hosts.normalise(text)


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("www.bbc.co.uk", "bbc.co.uk"),
        ("a.club.pages.dev", "club.pages.dev"),
        ("img.club.wordpress.com", "club.wordpress.com"),
        ("www.wordpress.com", "wordpress.com"),
        ("a.b.xn--55qx5d.cn", "b.xn--55qx5d.cn"),
        ("co.uk", "co.uk"),
        ("intranet", "intranet"),
        ("127.0.0.1", "127.0.0.1"),
        ("2001:db8::7", "2001:db8::7"),
    ],
)
def test_sites(host, site):
    assert hosts.site_of(host) == site


@pytest.mark.parametrize(
    ("pasted", "name"),
    [
        (" WWW.A.test/x?next=https://b.test/ ", "a.test"),
        ("2001:DB8::7", "2001:db8::7"),
        ("http://b.a.test:81", "b.a.test"),
    ],
)
def test_what_people_paste(pasted, name):
    assert hosts.name_of(pasted) == name


@given(st.text(max_size=30) | st.text("0123456789.:xXaf[]%ßéİ。-", max_size=20))
def test_any_text_is_refused_or_gets_a_stable_ascii_form(text):
    try:
        host = hosts.normalise(text)
    except hosts.BadHost:
        return
    assert host.isascii()
    assert hosts.normalise(host) == host
    assert hosts.site_of(host) in hosts.parents(host)


@given(names)
def test_case_a_final_dot_and_a_url_change_nothing(name):
    assert (
        hosts.normalise(f"{name.upper()}.") == hosts.host_in(f" https://u@{name}:81/x?y ") == name
    )


@given(st.ip_addresses(v=4))
def test_every_spelling_of_an_address(address):
    number, mapped = int(address), ipaddress.ip_address(f"::ffff:{address}")
    for spelt in (str(number), hex(number), f"0{number:o}", f"[{mapped.exploded}]"):
        assert hosts.normalise(spelt) == str(address)
