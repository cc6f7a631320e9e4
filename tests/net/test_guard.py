import pytest
from pytest_twisted import ensureDeferred

from feedhost.net import limits
from feedhost.net.exchange import FetchError, Request, Response
from feedhost.net.guard import Guard
from feedhost.net.redirects import RedirectChain
from tests.servers.web import WebServer

PRIVATE = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.169.254 172.31.0.1 192.168.0.1 198.18.0.1
224.0.0.1 255.255.255.255 168.63.129.16 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::7f00:1
64:ff9b:1::1 2002:7f00:1:: 2001::1 fc00::1 fe80::1%eth0 fec0::1 ff0e::1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_addresses(address):
    assert not Guard(()).permits(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "64:ff9b::808:808"])
def test_public_addresses(address):
    assert Guard(()).permits(address)


def test_only_the_allowed_range_opens():
    guard = Guard(["10.1.0.0/16"])
    assert guard.permits("10.1.2.3") and guard.permits("::ffff:10.1.2.3")
    assert not guard.permits("10.2.0.1")


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:7f00:1]"]
)
@ensureDeferred
async def test_no_spelling_of_loopback_is_reached(make_client, web, host):
    client, url = make_client(), f"http://{host}:{web.port}/"
    with pytest.raises(FetchError, match=r"private address.*fetch\.allow_private"):
        await client.fetch(Request(url))
    with pytest.raises(FetchError, match="private address"):
        await client.check(url)
    assert not web.requests


@ensureDeferred
async def test_check_dials_nothing(client, web):
    await client.check(web.url())
    assert not web.connections and not web.requests


@ensureDeferred
async def test_a_kept_connection_serves_no_stranger(make_client, web):
    client, url = make_client(), web.serve("/", "ok")
    assert (await client.fetch(Request(url, trusted=True))).body == b"ok"
    with pytest.raises(FetchError, match="private address"):
        await client.fetch(Request(url))
    assert len(web.requests) == 1


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2"])
@ensureDeferred
async def test_trust_ends_at_the_origin(make_client, web, host):
    client = make_client()
    with WebServer(host) as other:
        await client.fetch(Request(other.url("/kept-alive"), trusted=True))
        web.redirect("/b", other.url("/admin"))
        with pytest.raises(FetchError, match="private address"):
            await client.fetch(Request(web.redirect("/a", "/b"), trusted=True))
        assert web.hits("/b") and not other.hits("/admin")


@pytest.mark.parametrize(
    ("start", "then", "kept"),
    [
        ("http://wiki/", "https://wiki/", True),
        ("http://wiki/", "https://wiki:8443/", False),
        ("http://wiki:8080/", "https://wiki/", False),
        ("https://wiki/", "http://wiki/", False),
    ],
)
def test_only_a_plain_upgrade_keeps_trust_and_secrets(start, then, kept):
    chain = RedirectChain(Request(start.replace("//", "//a:b@"), (("X-Key", "k"),), trusted=True))
    chain.follow(Response(301, start, {"location": then}))
    sent = chain.message(None).headers
    assert chain.trusted is ("X-Key" in sent) is ("Authorization" in sent) is kept


@ensureDeferred
async def test_what_was_checked_is_what_is_dialled(make_client, web, names, monkeypatch):
    monkeypatch.setattr(limits, "NAME_SECONDS", 0)
    answers = iter([["127.0.0.1", "127.0.0.2"], ["127.0.0.1"]])
    names["shifty.test"] = lambda: next(answers)
    client = make_client(allow_private=("127.0.0.2/32",))
    with WebServer("127.0.0.2", port=web.port) as allowed:
        allowed.serve("/", "allowed", headers={"Connection": "close"})
        request = Request(f"http://shifty.test:{web.port}/")
        assert (await client.fetch(request)).body == b"allowed"
        with pytest.raises(FetchError, match="private address"):
            await client.fetch(request)
    assert not web.requests
