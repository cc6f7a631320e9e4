import pytest
from pytest_twisted import ensureDeferred

from feedhost.net import limits
from feedhost.net.exchange import FetchError, Request, Unreachable
from tests.servers.process import free_port
from tests.servers.proxy import Proxy
from tests.servers.web import WebServer


@ensureDeferred
async def test_plain_http_with_a_name_that_only_the_proxy_knows(make_client, web):
    web.serve("/feed", "news")
    with Proxy({"news.test:80": web.port}, "al:p@ss") as proxy:
        client = make_client(proxy=proxy.url().replace("//", "//al:p%40ss@"))
        assert (await client.fetch(Request("http://u:p@news.test/feed"))).body == b"news"
    assert proxy.requests[0].path == "http://news.test/feed"


@ensureDeferred
async def test_https_is_tunnelled_and_still_verified(make_client, certificates):
    with (
        WebServer(tls=certificates) as web,
        Proxy({"localhost:443": web.port, "news.test:443": web.port}, "al:pw") as proxy,
    ):
        web.serve("/feed", "news")
        client = make_client(proxy=proxy.url().replace("//", "//al:pw@"))
        assert (await client.fetch(Request("https://localhost/feed", trusted=True))).body == b"news"
        with pytest.raises(FetchError, match="another name"):
            await client.fetch(Request("https://news.test/feed"))
        with pytest.raises(FetchError, match="the proxy answered HTTP 502"):
            await client.fetch(Request("https://other.test/"))
    assert (proxy.requests[0].method, proxy.requests[0].path) == ("CONNECT", "localhost:443")
    assert web.requests[0].headers["Proxy-Authorization"] is None


@pytest.mark.parametrize("scheme", ["http", "https", "gemini"])
@ensureDeferred
async def test_a_wrong_password(make_client, scheme):
    with Proxy({}, "al:pw") as proxy, pytest.raises(FetchError, match=r"407.*fetch\.proxy"):
        await make_client(proxy=proxy.url()).fetch(Request(f"{scheme}://news.test/"))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "mixed.test", "wiki", "db.internal"])
@ensureDeferred
async def test_the_guard_comes_before_the_proxy(make_client, names, host):
    names["mixed.test"] = ["127.0.0.2", "127.0.0.1"]
    with Proxy({}) as proxy, pytest.raises(FetchError, match=r"private address|not found"):
        client = make_client(proxy=proxy.url(), allow_private=("127.0.0.2",))
        await client.fetch(Request(f"http://{host}/"))
    assert not proxy.requests


@pytest.mark.parametrize("extra", [{"Content-Length": 0}, {"Connection": "close"}])
@ensureDeferred
async def test_a_tunnel_outlives_the_proxys_headers(make_client, certificates, monkeypatch, extra):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0)
    with WebServer(tls=certificates) as web, Proxy({"localhost:443": web.port}) as proxy:
        web.serve("/", "news")
        proxy.tunnel_headers = extra
        client = make_client(proxy=proxy.url())
        assert (await client.fetch(Request("https://localhost/", trusted=True))).body == b"news"


@pytest.mark.parametrize(("raw", "cause"), [(b"", "hung up"), (b"SSH-2.0\r\n", "not valid HTTP")])
@ensureDeferred
async def test_a_proxy_that_is_none(make_client, web, raw, cause):
    web.fallback = lambda visit: visit.raw(raw)
    with pytest.raises(FetchError, match=f"^the proxy failed: .*{cause}"):
        await make_client(proxy=web.url()).fetch(Request("https://news.test/"))


@ensureDeferred
async def test_a_proxy_that_is_down_says_nothing_of_the_site(make_client):
    client = make_client(proxy=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(FetchError, match="could not connect to the proxy") as raised:
        await client.fetch(Request("https://news.test/"))
    assert not isinstance(raised.value, Unreachable)
