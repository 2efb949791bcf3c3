"""The block and warning pages, and their forms, with curl. test_browser.py drives Chromium."""

import datetime
import html
import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import bcrypt
import pytest

from support.pages import CASINO, FOOTBALL, RECIPES
from support.proxy import BLOCK_GAMBLING

PUPIL, STAFF = "127.0.1.5", "127.0.2.5"
schemes = pytest.mark.parametrize("scheme", ["http", "https"])


def form(proxy, url, name, fields, *args, **options):
    page = proxy.curl(url, *args, **options).body
    data = {k: html.unescape(v) for k, v in re.findall(r'name="(token|to)" value="([^"]*)"', page)}
    base = re.search(r'action="([^"]*)dispute"', page)[1]
    pairs = (data | fields).items()
    encoded = [arg for pair in pairs for arg in ("--data-urlencode", "=".join(pair))]
    return proxy.curl(base + name, *encoded, *args, **options)


def words(page):
    return " ".join(
        html.unescape(re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", page)).split()
    )


@schemes
def test_going_on_lifts_a_warning_for_one_client_and_never_a_block(proxy, web, scheme):
    proxy.policy(BLOCK_GAMBLING + 'warn = ["sports"]')
    sport, casino = (f"{scheme}://{web.site(page)}/a?b=1&c" for page in (FOOTBALL, CASINO))
    assert form(proxy, sport, "go-on", {"token": "forged"}, client=PUPIL).status == 400
    assert proxy.status(sport, client=PUPIL) == 403
    assert form(proxy, sport, "go-on", {}, client=PUPIL).headers["location"] == sport
    assert [proxy.status(sport, client=client) for client in (PUPIL, STAFF)] == [200, 403]
    for elsewhere in ("//elsewhere.test/", "https://elsewhere.test/", "javascript:1"):
        assert form(proxy, casino, "go-on", {"to": elsewhere}, client=PUPIL).status == 400
    odd = form(proxy, casino, "go-on", {"to": f"{casino}\r\nX: y"}, client=PUPIL)
    assert odd.headers["location"] == f"{casino}%0D%0AX:%20y"
    assert proxy.status(casino, client=PUPIL) == 403
    proxy.policy('[default]\nblock = ["sports"]')
    assert proxy.status(sport, client=PUPIL) == 403
    assert not [entry for entry in proxy.logged() if "sitesieve" in entry["host"]]


def test_a_dispute_heads_the_queue_and_is_rate_limited(proxy, web):
    proxy.policy()
    url = f"https://{(site := web.site(CASINO))}/"
    notes = [{"note": f"For maths \x1b[2J<b> {number}"} for number in range(6)]
    sent = [form(proxy, url, "dispute", note, "-L", client="127.0.3.1").status for note in notes]
    assert sent == [200] * 5 + [429]
    head = itertools.takewhile(lambda entry: entry["disputes"], proxy.records("review", "list"))
    assert site in [entry["site"] for entry in head]
    assert "For maths [2J<b>" in proxy.cli("review", "show", site).stdout
    assert web.visits(site) == []


def test_a_listed_subdomains_dispute_outlasts_a_label_on_its_site(proxy, web, tmp_path):
    host = web.site(RECIPES, f"forum.{(site := web.site(RECIPES))}")
    (file := tmp_path / "harm.txt").write_text(host)
    proxy.policy(f'[default]\nblock = ["drugs"]\n[[lists]]\nsource = "{file}"\ncategory = "drugs"')
    form(proxy, f"http://{host}/", "dispute", {"note": "Why?"}, "-L", client="127.0.3.9")
    proxy.cli("review", "label", site, "education")
    assert host in [entry["site"] for entry in proxy.records("review", "list") if entry["disputes"]]


def test_a_note_that_is_sent_again_is_one_dispute(proxy, web):
    proxy.policy()
    url = f"http://{(site := web.site(CASINO))}/"
    with ThreadPoolExecutor(4) as pool:
        sent = pool.map(
            lambda _: form(proxy, url, "dispute", {"note": "x"}, client="127.0.3.2"), range(8)
        )
        assert {got.status for got in sent} == {303}
    assert len(proxy.records("review", "show", site)[0]["disputes"]) == 1


@pytest.mark.parametrize("anonymise", ["false", "true"])
def test_each_pupil_of_a_class_has_a_limit_and_a_name_of_their_own(proxy, web, tmp_path, anonymise):
    pupils, hashed = (
        [f"{anonymise}{n}" for n in range(7)],
        bcrypt.hashpw(b"pw", bcrypt.gensalt(4)).decode(),
    )
    (users := tmp_path / "users").write_text("".join(f"{name}:{hashed}\n" for name in pupils))
    proxy.policy(f"{BLOCK_GAMBLING}[log]\nanonymise = {anonymise}", extra=f'htpasswd = "{users}"')
    url = f"http://{(site := web.site(CASINO))}/"
    assert {
        form(proxy, url, "dispute", {"note": "x"}, "-U", f"{name}:pw").status for name in pupils
    } == {303}
    named = [dispute["user"] for dispute in proxy.records("review", "show", site)[0]["disputes"]]
    assert named == ([None] * 7 if anonymise == "true" else pupils[::-1])


def test_the_page_speaks_to_its_reader(proxy, web):
    now = datetime.datetime.now(datetime.UTC)
    start, middle, end = (f"{now + datetime.timedelta(hours=h):%H:%M}" for h in (-1, 1, 2))
    night = '[[groups.pupils.schedule]]\nblock_sites = ["*"]\nfrom = "{}"\nto = "{}"\n'
    proxy.policy(
        f'timezone = "UTC"\n{BLOCK_GAMBLING}block_sites = ["xn--bcher-kva.test", "xn--pypal-4ve.test"]\n'
        f'[groups.pupils]\nclients = ["{PUPIL}"]\n{night.format(start, middle)}{night.format(middle, end)}'
        '[block_page]\norganisation = "St <b>Bede</b>"\ncontact = "it@school.example"\n'
        'messages.gambling = "Worried about gambling? See https://help.example/"'
    )
    casino, food = web.site(CASINO), web.site(RECIPES)
    page = proxy.curl(f"http://{casino}/").body
    assert "This looks like a site for gambling. Worried about gambling?" in words(page)
    assert "St <b>Bede</b>" in words(page)
    assert 'href="mailto:it@school.example"' in page
    assert 'href="https://help.example/"' in page
    bedtime = words(proxy.curl(f"http://{food}/", client=PUPIL).body)
    assert (
        f"Only approved sites are open, and this is not one of them. It is blocked until {end}"
        in bedtime
    )
    assert "until" not in words(proxy.curl(f"http://{casino}/", client=PUPIL).body)
    barred = words(proxy.curl("https://xn--bcher-kva.test/").body)
    assert "bücher.test" in barred
    assert "xn--pypal-4ve.test" in words(
        proxy.curl("https://xn--pypal-4ve.test/").body
    )  # two scripts
    assert not re.search(r"_|model|pupils|\*", words(page) + bedtime + barred)
