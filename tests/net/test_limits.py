import contextlib
import gc
import gzip
import socket
import threading

import psutil
import pytest
from pytest_twisted import ensureDeferred
from twisted.internet.defer import CancelledError, Deferred, DeferredList, gatherResults

from feedhost.net import limits
from feedhost.net.exchange import FetchError, Request, Unreachable
from tests.servers.web import WebServer


def start(client, url):
    return Deferred.fromCoroutine(client.fetch(Request(url)))


def sockets_to(*ports):
    return sum(c.raddr.port in ports for c in psutil.Process().net_connections() if c.raddr)


@ensureDeferred
async def test_a_stalled_host_holds_only_its_own_turns(client, web, elsewhere, until):
    web.handle("/", lambda visit: (visit.stall(), "late")[1])
    direct = [start(client, web.url()) for _ in range(4)]
    await until(lambda: len(web.requests) == 4)
    redirected = [start(client, elsewhere.redirect("/go", web.url())) for _ in range(6)]
    await until(lambda: len(elsewhere.requests) == 6)
    assert (await start(client, elsewhere.serve("/", "ok"))).body == b"ok"
    assert sockets_to(web.port) == 4
    web.release()
    assert {response.body for response in await gatherResults(direct + redirected)} == {b"late"}
    await until(lambda: gc.collect() >= 0 and not client._turns)  # They are held weakly.


@ensureDeferred
async def test_the_deadline_starts_with_the_turn(make_client, web, monkeypatch):
    monkeypatch.setattr(limits, "DEADLINE", 0.5)
    client = make_client(allow_private=("127.0.0.1",), per_host=1)
    urls = [web.stall("/stall"), web.drip("/drip", "x" * 999), web.serve("/ok", "ok")]
    results = await DeferredList([start(client, url) for url in urls], consumeErrors=True)
    assert [str(result.value) for _, result in results[:2]] == ["timed out after 0.5 seconds"] * 2
    assert results[2][1].body == b"ok"


@ensureDeferred
async def test_a_request_may_have_its_own_deadline(client, web):
    with pytest.raises(FetchError, match=r"timed out after 0\.1 seconds"):
        await client.fetch(Request(web.stall("/"), deadline=0.1))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@ensureDeferred
async def test_a_request_may_have_its_own_size_limit(client, web, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_BODY", 100)
    url = web.serve("/", pack(bytes(2**20 + 1)))
    assert (await client.fetch(Request(url, gunzip=True, max_size=2**21))).size == 2**20 + 1
    with pytest.raises(FetchError, match="larger than 1 MB"):
        await client.fetch(Request(url, gunzip=True, max_size=2**20))


@ensureDeferred
async def test_redirects_share_one_deadline(client, web, monkeypatch):
    monkeypatch.setattr(limits, "DEADLINE", 0.3)
    web.handle("/", lambda visit: web.released.wait(0.1) or visit.redirect("/"))
    with pytest.raises(FetchError, match="timed out"):
        await start(client, web.url())


@ensureDeferred
async def test_a_silent_tls_handshake_times_out_and_closes(client, monkeypatch, until):
    monkeypatch.setattr(limits, "DEADLINE", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        for scheme in ("https", "gemini"):
            with pytest.raises(FetchError, match="timed out"):
                await start(client, f"{scheme}://127.0.0.1:{port}/")
        await until(lambda: not sockets_to(port))


@ensureDeferred
async def test_cancelling_at_any_stage_frees_the_turn_and_the_socket(client, web, until):
    url = web.stall("/")
    for arrived in (0, 4, 8):  # Each round needs all four turns back from the one before.
        fetches = [start(client, url) for _ in range(8)]
        await until(lambda n=arrived: len(web.requests) >= n)
        for fetch in fetches:
            fetch.cancel()
            with pytest.raises(CancelledError):
                await fetch
        await until(lambda: not sockets_to(web.port))


@ensureDeferred
async def test_close_ends_everything(client, web, until):
    await start(client, web.serve("/idle").replace("127.0.0.1", "localhost"))
    fetches = DeferredList([start(client, web.stall("/")) for _ in range(6)], consumeErrors=True)
    await until(lambda: len(web.requests) == 5)
    await client.close()
    assert not sockets_to(web.port)
    assert {result.type for _, result in await fetches} == {CancelledError}


@ensureDeferred
async def test_a_long_queue_of_instant_refusals(make_client, web):
    client = make_client(per_host=1)
    first = Deferred.fromCoroutine(client.fetch(Request(web.url(), trusted=True)))
    queue = DeferredList([start(client, web.url()) for _ in range(1000)], consumeErrors=True)
    await first
    assert {result.type for _, result in await queue} == {FetchError}


@ensureDeferred
async def test_idle_connections_are_bounded_and_expire(client, certificates, monkeypatch, until):
    monkeypatch.setattr(limits, "MAX_IDLE", 2)
    monkeypatch.setattr(limits, "IDLE_SECONDS", 1)
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(WebServer(tls=certificates)) for _ in range(5)]
        for server in servers:
            # It answers and then reads nothing more, not even TLS's goodbye.
            await start(client, server.handle("/", lambda visit: visit.reply() or visit.stall()))
        assert not sockets_to(servers[0].port)
        await until(lambda: not sockets_to(*(server.port for server in servers)))


@ensureDeferred
async def test_slow_names_starve_no_other(client, web, names):
    answer = threading.Event()
    slow = []
    for number in range(200):
        names[f"slow{number}.test"] = lambda: answer.wait() and ["127.0.0.1"]
        slow.append(Deferred.fromCoroutine(client.check(f"http://slow{number}.test/")))
    try:
        assert (await start(client, f"http://localhost:{web.port}/")).status == 404
        assert not any(check.called for check in slow)
        slow[0].cancel()
    finally:
        answer.set()
    assert [ok for ok, _ in await DeferredList(slow, consumeErrors=True)] == [False] + [True] * 199


@ensureDeferred
async def test_a_hosts_queue_keeps_its_order_when_some_leave(make_client, web):
    client = make_client(allow_private=("127.0.0.1",), per_host=1)
    fetches = [start(client, web.url(f"/{number}")) for number in range(9)]
    for fetch in fetches[1::3]:
        fetch.cancel()
    await DeferredList(fetches, consumeErrors=True)
    assert [seen.path for seen in web.requests] == ["/0", "/2", "/3", "/5", "/6", "/8"]


@ensureDeferred
async def test_a_port_that_never_accepts_is_unreachable(client, monkeypatch):
    monkeypatch.setattr(limits, "DEADLINE", 0.2)
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),  # takes the only place in its queue
        pytest.raises(Unreachable, match="timed out"),
    ):
        await start(client, f"http://127.0.0.1:{full.getsockname()[1]}/")
