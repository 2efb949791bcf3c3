import asyncio

from sitesieve.verdicts.progress import LoadProgress
from sitesieve.verdicts.turns import Requester, TurnQueue


def order_of(*jobs):
    """Each job is a name and its requesters. All ask at once."""
    order = []

    async def work(turns, name, *requesters):
        progress = LoadProgress(turns, 3)
        for requester in requesters:
            progress.add_requester(requester)
        async with progress.in_turn(first=name.startswith("parse")):
            order.append(name)

    async def run():
        turns = TurnQueue()
        await asyncio.gather(*(work(turns, *job) for job in jobs))

    asyncio.run(run())
    return order


FLOODER, PUPIL, REFRESH = Requester("a", True), Requester("b", True), Requester("c", False)
FLOOD = [(f"flood {number}", FLOODER) for number in range(500)]


def test_a_client_waits_for_one_turn_of_a_flood():
    assert order_of(*FLOOD, ("own", PUPIL)).index("own") == 1


def test_a_site_that_the_flooder_asked_for_first_takes_the_other_clients_turn():
    order = order_of(*FLOOD, ("shared", FLOODER, PUPIL))
    assert (order.index("shared"), len(order)) == (1, 501)


def test_background_work_comes_last_and_a_page_that_has_come_first():
    order = order_of(("refresh", REFRESH), *FLOOD, ("parse", FLOODER))
    assert (order[0], order[-1]) == ("parse", "refresh")
