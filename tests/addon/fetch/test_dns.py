"""Look-ups against a DNS server on loopback."""

import asyncio
import socket
import struct
import threading
from functools import partial
from types import SimpleNamespace

import psutil
import pycares
import pytest
import uvloop

from sitesieve.fetch import dns, resolver
from sitesieve.fetch.dns import Dns

A, AAAA, NXDOMAIN = 1, 28, 3


class NameServer(asyncio.DatagramProtocol):
    """It never answers for a name that starts with "silent", and is late for "slow"."""

    def __init__(self):
        self.addresses, self.ttl, self.asked = {"a.test": ["127.0.0.5"]}, 100, []

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, client):
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode())
            at += 1 + size
        name, kind = ".".join(labels).lower(), int.from_bytes(query[at + 1 : at + 3])
        self.asked.append(name)
        if name.startswith("silent"):
            return
        records = self.records(name, kind)
        flags = 0x8180 if name in self.addresses else 0x8180 | NXDOMAIN
        header = query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0)
        reply = header + query[12 : at + 5] + b"".join(records)
        delay = 2 if name.startswith("slow") else 0
        asyncio.get_running_loop().call_later(delay, self.transport.sendto, reply, client)

    def records(self, name, kind):
        family = socket.AF_INET if kind == A else socket.AF_INET6
        wanted = [a for a in self.addresses.get(name, []) if (":" in a) == (kind == AAAA)]
        packed = [socket.inet_pton(family, address) for address in wanted]
        return [struct.pack("!3HIH", 0xC00C, kind, 1, self.ttl, len(p)) + p for p in packed]


@pytest.fixture
def server():
    return NameServer()


@pytest.fixture(params=[asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def run(request, server, monkeypatch):
    async def with_server(steps):
        loop = asyncio.get_running_loop()
        transport, _ = await loop.create_datagram_endpoint(lambda: server, ("127.0.0.1", 0))
        only_ours = [f"127.0.0.1:{transport.get_extra_info('sockname')[1]}"]
        channel = partial(pycares.Channel, servers=only_ours, flags=pycares.ARES_FLAG_NOSEARCH)
        monkeypatch.setattr(pycares, "Channel", channel)
        monkeypatch.setattr(resolver, "_idle", [])
        try:
            return await steps(Dns())
        finally:
            transport.close()

    return lambda steps: request.param(with_server(steps))


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(dns, "time", clock)
    monkeypatch.setattr(resolver, "time", clock)
    return clock


def test_the_families_come_in_turn(run, server):
    server.addresses["a.test"] = ["127.0.0.5", "127.0.0.6", "::1"]
    found = run(lambda names: names.resolve("a.test"))
    assert sorted(found) == server.addresses["a.test"]
    assert "::1" in found[:2]


@pytest.mark.parametrize("name", ["none.test", "a..test", "a" * 300])
def test_a_name_without_an_address(run, name):
    assert run(lambda names: names.resolve(name)) == ()


def test_the_hosts_file_needs_no_server(run, server):
    assert "127.0.0.1" in run(lambda names: names.resolve("localhost"))
    assert server.asked == []


@pytest.mark.parametrize(("ttl", "kept"), [(0, 30), (100, 100), (86400, 3600)])
def test_an_answer_is_kept_for_its_ttl_and_then_serves_while_it_is_renewed(
    run, server, clock, ttl, kept
):
    async def steps(names):
        await names.resolve("a.test")
        server.addresses["a.test"] = ["127.0.0.6"]
        clock.now = kept - 1
        assert (await names.resolve("a.test"), names._asking) == (("127.0.0.5",), {})
        clock.now = kept + 1
        assert await names.resolve("a.test") == ("127.0.0.5",)
        await names._asking["a.test"]
        return await names.resolve("a.test")

    server.ttl = ttl
    assert run(steps) == ("127.0.0.6",)


def test_a_failed_renewal_keeps_the_answer_for_a_while(run, server, clock):
    async def steps(names):
        await names.resolve("a.test")
        server.addresses.clear()
        clock.now = 200
        await names.resolve("a.test")
        await names._asking["a.test"]
        assert names.known("a.test") == ("127.0.0.5",)
        clock.now = 800
        return await names.resolve("a.test")

    assert run(steps) == ()


def test_silent_names_take_no_thread_and_hold_up_no_other(run):
    async def steps(names):
        await names.resolve("none.test")
        threads = threading.active_count()
        silent = []
        for number in range(300):
            silent.append(asyncio.create_task(names.resolve(f"silent{number}.test")))
            await asyncio.sleep(0)  # or our server's socket would overflow
        assert await names.resolve("a.test") == ("127.0.0.5",)
        assert threading.active_count() <= threads
        return [task for task in silent if task.done()]

    assert run(steps) == []


def test_a_silent_server_is_given_up_on_and_its_socket_closed(run, monkeypatch):
    async def steps(names):
        assert await names.resolve("silent.test") == ()
        return [c for c in psutil.Process().net_connections("udp") if c.raddr]

    monkeypatch.setattr(resolver, "GIVE_UP_SECONDS", 0.1)
    assert run(steps) == []


def test_quick_answers_do_not_shorten_the_wait_for_a_slow_one(run, server):
    async def steps(names):
        for number in range(10):
            await names.resolve(f"none{number}.test")
        return await names.resolve("slow.test")

    server.addresses["slow.test"] = ["127.0.0.7"]
    assert run(steps) == ("127.0.0.7",)
