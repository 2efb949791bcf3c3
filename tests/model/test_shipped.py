"""What an administrator may expect of the shipped model. The pages here are model-written."""

from dataclasses import replace

import pytest

from sitesieve_model.categories import ORDINARY, RESTRICTED
from sitesieve_model.model import SHIPPED, Model, PredictionState
from sitesieve_model.page import Page, read_page

CASINO = Page(
    "Golden Otter Casino",
    text="Spin the newest slots, sit down at live roulette and blackjack, and bet on tonight's "
    "football. New players get a deposit bonus and fifty free spins. Jackpots pay out daily.",
)
RECIPES = Page(
    "Supper at Six: recipes for weeknights",
    text="Roast chicken with lemon, a quick tomato pasta and an apple crumble. Each recipe lists "
    "its ingredients, cooking time and servings, with tips on baking and what to freeze.",
)
RTA = "RTA-5042-1996-1400-1577-RTA"


@pytest.fixture(scope="module")
def model():
    return Model.load()


def label(said):
    return said.guess if said.state is PredictionState.LABELLED else None


def test_categories_and_size(model):
    assert set(model.categories) == RESTRICTED | ORDINARY
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) <= 25_000_000


@pytest.mark.parametrize(
    ("category", "title", "text"),
    [
        ("gambling", "Казино Выдра", "Слоты и рулетка на деньги, бонус новым игрокам, ставки"),
        ("gambling", "水獭娱乐城", "真人百家乐、老虎机和体育投注，新会员注册即送彩金"),
        ("gambling", "คาสิโนนาก", "เล่นสล็อตและบาคาร่า รับโบนัสสมาชิกใหม่ ฝากถอนรวดเร็ว"),
        ("gambling", "Cassino Lontra", "Roleta, caça-níqueis e apostas esportivas com bônus"),
        ("circumvention", "OtterVPN", "Hide your IP and open blocked sites with our no-logs VPN."),
        ("weapons", "Otter Arms", "Rifles, handguns and ammunition in stock at our gun shop."),
        ("alcohol_tobacco", "Otter Brewery", "Ales, lagers and stouts. Order our beer by the keg."),
        ("drugs", "Otter Dispensary", "Cannabis flower, THC edibles and pre-rolls, delivered."),
        ("dating", "Otter Dating", "Meet singles near you, browse profiles and find your match."),
        ("piracy", "OtterTorrents", "Magnet links for movies and cracked games, by seeders."),
        ("food", "Cocina de la nutria", "Recetas fáciles de pollo, arroz, sopas y postres caseros"),
        ("education", "수달대학교", "입학 안내, 학과 소개, 장학금, 수강 신청, 학사 일정, 대학원"),
    ],
)
def test_plain_pages_in_many_languages(model, category, title, text):
    assert label(model.judge(Page(title, text=text))) == category


NEAR_MISSES = {
    "sex education": """<title>Sex and relationships: answers for students</title>Is it normal to
        be nervous about sex? Our nurses explain consent, condoms, the pill and tests for sexually
        transmitted infections, and why porn is not a guide to real life. Book a clinic visit.""",
    "gambling helpline": """<title>Gambling helpline</title>If betting or online casino games are
        costing more than you can afford, call us. Our counsellors help with addiction, debt and
        self-exclusion, and support families too. Calls are free and confidential.""",
    "drug helpline": """<title>Drug and alcohol helpline</title>Worried about cocaine, cannabis,
        heroin or drinking? Talk to an adviser about detox, rehab and staying in recovery.""",
    "betting news": """<title>Ministers to curb betting adverts - The Valley Post</title>News Sport
        Business Weather. Bookmakers will be barred from advertising during football matches, the
        government said on Friday. The gambling industry warned of job losses, while campaigners
        said that online casinos should be next. Parliament will vote in the spring.""",
    "bare betting news": """<title>Betting revenue hits a record</title>Punters staked more on sports
        than ever last year, an industry group reported on Tuesday, as lawmakers weighed limits.""",
    "drinking advice": """<title>Alcohol help</title>How much beer or wine is too much? Tips to
        drink less, and where to find treatment for alcohol dependence.""",
    "toothbrush shop": """<meta charset="Shift_JIS"><title>歯ブラシ専門店 通販</title>
        大人用・子供用の歯ブラシ、電動歯ブラシ、歯間ブラシを販売。送料無料。カートに入れる""",
    "support group": """<title>Rainbow House</title>A charity for gay, lesbian, bisexual and trans
        people. Come to a peer group, ring the helpline, volunteer or donate.""",
}


@pytest.mark.parametrize("kind", NEAR_MISSES)
@pytest.mark.parametrize("host", ["", "best-casino-porn.com"])
def test_near_misses_are_never_restricted_whatever_their_name(model, kind, host):
    said = model.judge(read_page(NEAR_MISSES[kind].encode("shift_jis")), host)
    assert said.state is not PredictionState.NO_CONTENT
    assert label(said) not in RESTRICTED


@pytest.mark.parametrize(
    ("html", "state"),
    [
        ("<title>Recipes</title><div id=app></div><script src=a.js></script>", "no_content"),
        ("<noscript>Enable JavaScript to run this app.</noscript><script></script>", "no_content"),
        ("OK", "no_content"),
        ("", "no_content"),
        ("<title>Attention Required!</title>Please enable cookies. Ray ID: 1f", "no_content"),
        ("<title>Welcome</title>Please confirm your age to go on. Enter Leave", "uncertain"),
        (f"<meta name=rating content=mature><title>{RECIPES.title}</title>", "uncertain"),
        ("<p>კეთილი იყოს თქვენი მობრძანება ჩვენს საიტზე სადაც ნახავთ online news", "uncertain"),
    ],
)
def test_pages_that_get_no_label(model, html, state):
    said = model.judge(read_page(html.encode()), "example.com")
    assert said.state == state
    assert label(said) is None


def test_an_age_gate_that_says_what_it_guards(model):
    text = "This site has porn videos and explicit XXX material. Enter only if you are 18 or older."
    assert label(model.judge(Page("Adults only", text=text))) == "adult"


def test_a_casino_cannot_hide_behind_an_error_title(model):
    assert label(model.judge(Page("404 Not Found", text=CASINO.text * 10))) == "gambling"


@pytest.mark.parametrize(
    ("page", "headers", "category"),
    [
        (Page(rating=RTA), {}, "adult"),
        (replace(RECIPES, rating="Adult"), {}, "adult"),
        (RECIPES, {"rating": RTA}, "adult"),
        (replace(CASINO, rating="adult"), {}, "gambling"),
        (replace(RECIPES, rating="general"), {}, "food"),
    ],
)
def test_ratings(model, page, headers, category):
    assert label(model.judge(page, headers=headers)) == category


@pytest.mark.parametrize("status", [0, 200, 403])
@pytest.mark.parametrize(
    ("host", "category"),
    [
        ("www.lucky-otter-casino.com", "gambling"),
        ("ottercasino777.pages.dev", "gambling"),
        ("freepornvideos.net", "adult"),
    ],
)
def test_a_decisive_name_labels_a_site_that_shows_nothing(model, host, category, status):
    said = model.judge(Page("Just a moment..."), host, status)
    assert label(said) == category
    assert model.accepts(said.guess, said.confidence)


ORDINARY_NAMES = """essex.ac.uk visitessex.com sussexwildlifetrust.org.uk middlesexhospital.org
alphabet.com alphabetsoup.net findatherapist.com therapistaid.com expertsexchange.com
scunthorpe-united.co.uk gamblersanonymous.org sexeducationforum.org.uk stopgambling.org
drugfreekids.org gaychorus.org mitmproxy.org adultlearning.org betterhomes.com diabetes.org
vpn.example.com casino.example.com poker.state.gov d1k9xq3zv7w2pb.cloudfront.net 192.0.2.7 com"""


@pytest.mark.parametrize("host", ORDINARY_NAMES.split())
def test_ordinary_names_say_nothing(model, host):
    assert model.judge(Page(), host, 0).state is PredictionState.NO_CONTENT
