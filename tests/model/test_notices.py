import pytest

from sitesieve_model.notices import notice_in, why_no_page
from sitesieve_model.page import Page

ARTICLE = "Our gardeners share what they sowed, pruned and picked this month. " * 30


@pytest.mark.parametrize(
    ("title", "text", "kind"),
    [
        ("Just a moment...", "", "bot wall"),
        ("shop.test", "Verify you are human by completing the action below.", "bot wall"),
        ("shop.test", "Let’s make sure you’re not a robot.", "bot wall"),
        ("bees.com is for sale", ARTICLE, "parked"),
        ("bees.test", f"Buy this domain. {ARTICLE}", "parked"),
        ("Welcome", f"Your web server is working. {ARTICLE}", "placeholder"),
        ("Index of /files/2020/summer", "a.txt b.txt", "placeholder"),
        ("", "Coming soon", "placeholder"),
        ("404 - Page Not Found | Garden World", ARTICLE, "error"),
        ("", "Страница не найдена", "error"),
        ("Notice", "This website has been blocked by your provider.", "blocked"),
        ("Welcome", "You must be 18 or older to enter. Log in", "age gate"),
        ("Intranet", "User Password Sign in", "sign-in"),
    ],
)
def test_notices(title, text, kind):
    assert kind in notice_in(Page(title, text=text))


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("How to mend a 404 error in your blog", f"Page not found? {ARTICLE}"),
        ("Forbidden Planet", ARTICLE),
        ("Garden World | Log in", ARTICLE),
        ("Garden World", f"{ARTICLE} Our shop is coming soon. Trusted for over 18 years."),
        ("Plumber", "Drains unblocked. Call 555 1404 today."),
    ],
)
def test_pages_that_only_use_the_words(title, text):
    assert notice_in(Page(title, text=text)) is None


@pytest.mark.parametrize(
    ("status", "headers", "why"),
    [
        (200, {}, None),
        (203, {"content-type": "Text/HTML; charset=utf-8"}, None),
        (0, {}, "no page was fetched"),
        (404, {}, "the page has status 404"),
        (202, {"x-amzn-waf-action": "challenge"}, "the page is a bot wall"),
        (200, {"content-type": "application/json"}, "the answer is not a web page"),
    ],
)
def test_status_and_headers(status, headers, why):
    assert why_no_page(status, headers) == why
