from support.dialect import sites_in_dialect
from support.pages import page
from support.proxy import eventually


def test_from_visits_through_reviews_to_a_new_model_and_back(new_proxy, web):
    proxy = new_proxy(policy='[default]\nblock = ["food"]').start()
    examples = sites_in_dialect(61)
    *reviewed, unseen = (web.site(page(e.page.title, e.page.text)) for e in examples)
    assert examples[-1].category == "food"
    assert {proxy.status(f"http://{site}/") for site in [*reviewed, unseen]} == {200}
    eventually(lambda: len(proxy.records("review", "list")) == 61)
    for example in examples[:3]:
        sites = [
            s for s, e in zip(reviewed, examples, strict=False) if e.category == example.category
        ]
        proxy.cli("review", "label", *sites, example.category)

    (report,) = proxy.records("retrain")
    assert report["outcome"] == "promoted"
    assert [(c["site"], c["before"], c["after"]) for c in report["changes"]] == [
        (unseen, None, "food")
    ]
    eventually(lambda: proxy.status(f"http://{unseen}/") == 403)

    proxy.cli("model", "rollback")
    eventually(lambda: proxy.status(f"http://{unseen}/") == 200)
    assert proxy.status(f"http://{reviewed[0]}/") == 403
    assert proxy.process.poll() is None
