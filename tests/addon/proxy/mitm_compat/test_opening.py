"""The start of a tunnel, beside the faults in stock mitmproxy."""

import pytest
from mitmproxy.proxy import events, layer, layers
from mitmproxy.proxy.layers.http import HTTPMode

from sitesieve.proxy.mitm_compat.http_layer import Http
from sitesieve.proxy.mitm_compat.opening import OpeningLayer, Step, choose_layers_at_once
from support.layers import GET, Driver, new_context, restore_afterwards
from support.proxy import client_hello


def tunnel_context():
    context = new_context()
    context.server.address = ("site.test", 443)
    return context


def opening(*steps):
    """A tunnel whose hook answers with each of `steps` in turn."""
    left = list(steps)
    ours = OpeningLayer(tunnel_context(), lambda context: Http(context, HTTPMode.transparent, None))
    return Driver(ours, tunnel_opening=lambda data: setattr(data, "step", left.pop(0)))


def silent(driver):
    driver.feed(events.Wakeup(driver.timers[-1]))
    return driver


@pytest.mark.parametrize("faulty", [True, False])
def test_no_layer_is_chosen_until_the_client_speaks(faulty, monkeypatch):
    restore_afterwards(monkeypatch)
    if not faulty:
        choose_layers_at_once()
    asked = []
    Driver(layer.NextLayer(tunnel_context()), next_layer=asked.append)
    assert (not asked) is faulty


def test_stock_closes_a_passed_tunnel_whose_dial_fails():
    context = tunnel_context()
    tls = layers.ServerTLSLayer(context)
    tls.child_layer = layers.ClientTLSLayer(context)
    driver = Driver(tls, tls_clienthello=lambda data: setattr(data, "ignore_connection", True))
    driver.dial_error = "refused"
    assert driver.from_client(client_hello("site.test")).closed == [driver.client]


def test_ours_can_still_answer_then():
    driver = opening(Step.RELAY, Step.HTTP)
    driver.dial_error = "refused"
    assert driver.from_client(GET).answer.startswith(b"HTTP/1.1 502")


@pytest.mark.parametrize("ending", [silent, Driver.origin_closes])
def test_an_origin_that_accepts_and_never_answers_counts_as_a_failed_dial(ending):
    def hook(data):
        data.step, data.answer_seconds = Step.HTTP if data.dial_failed else Step.RELAY, 8

    driver = opening()
    driver.hooks["tunnel_opening"] = hook
    ending(driver.from_client(GET))
    assert [driver.sent[origin][:4] for origin in driver.origins] == [b"GET "] * 2
    assert driver.client not in driver.closed


def test_an_origins_greeting_passes_only_once_the_hook_says_so():
    assert silent(opening(Step.LISTEN, Step.RELAY)).from_origin(b"hello").answer == b"hello"
    refused = silent(opening(Step.LISTEN, Step.CLOSE)).from_origin(b"hello")
    assert (refused.answer, refused.closed) == (b"", [*refused.origins, refused.client])


def test_the_connection_that_was_listened_on_is_not_used_for_http():
    driver = silent(opening(Step.LISTEN, Step.HTTP)).from_client(GET)
    listened_on, used = driver.origins
    assert (driver.closed, driver.sent[listened_on]) == ([listened_on], b"")
    assert driver.sent[used].startswith(b"GET ")


def test_a_tunnel_is_closed_if_the_hook_sets_nothing():
    driver = Driver(OpeningLayer(tunnel_context(), None)).from_client(b"anything")
    assert (driver.origins, driver.closed) == ([], [driver.client])
