import gzip
import socket
import struct
import subprocess
import sys
from base64 import b64encode

import brotli
import pytest
import zstandard
from pytest_twisted import ensureDeferred

from feedhost import __version__
from feedhost.net import limits
from feedhost.net.exchange import FetchError, Request, Unreachable
from tests.servers.process import free_port
from tests.servers.web import Visit, WebServer

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(params=["http", "https"])
def either(request, certificates):
    with WebServer(tls=certificates if request.param == "https" else None) as server:
        yield server


@ensureDeferred
async def test_validators_go_back_byte_for_byte_on_a_kept_connection(client, either):
    headers = {"ETag": 'W/"caf\xe9\xa0"', "Last-Modified": "yesterday", "Content-Encoding": "gzip"}
    url = either.serve("/feed", gzip.compress(b"news"), headers=headers)
    first = await client.fetch(Request(url))
    assert (first.status, first.url, first.body, first.moved_to) == (200, url, b"news", None)
    again = Request(url, etag=first.headers["etag"], last_modified=first.headers["last-modified"])
    assert (await client.fetch(again)).status == 304
    before, after = either.requests
    assert after.headers["If-Modified-Since"] == "yesterday"
    assert after.headers["User-Agent"].startswith(f"feedhost/{__version__}")
    assert before.peer == after.peer


@pytest.mark.parametrize(
    "raw",
    [
        b"HTTP/1.0 200 OK\n\nnews",
        CHUNKED + b"2\r\nne\r\n2\r\nws\r\n0\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK + b"Content-Length: 4\r\n\r\nnews",
        OK + b"Content-Length: 4\r\n\r\nnews and more than was promised",
        OK + b"Content-Security-Policy: " + b"x" * 40_000 + b"\r\n\r\nnews",
        OK + b"X Powered By: PHP\r\nNo colon here\r\n\r\nnews",
        CHUNKED + b"2   \r\nne\r\n 0002 ;a=b\r\nws\r\n0 \r\nTrailer: 1\r\n\r\n",
        OK + b"Transfer-Encoding: identity\r\n\r\nnews",
        OK + b"Transfer-Encoding: Identity\r\nContent-Length: 4\r\n\r\nnews and more",
        OK + b"Set-Cookie: caf\xe9=1\r\n\r\nnews",
        OK + b"Content-Encoding: br\r\n\r\n" + brotli.compress(b"news"),
        OK + b"Content-Encoding: zstd\r\n\r\n" + zstandard.compress(b"news"),
    ],
    ids=[
        *("until-close", "chunked", "hints", "surplus", "long-header", "sloppy-headers"),
        *("padded-chunks", "identity", "identity-with-length", "raw-cookie", "brotli", "zstd"),
    ],
)
@ensureDeferred
async def test_odd_but_whole_answers(client, either, raw):
    for _ in range(2):
        assert (await client.fetch(Request(either.raw("/", raw)))).body == b"news"


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "hung up without answering"),
        (OK + b"Content-Le", "cut short"),
        (OK + b"Content-Length: 9\r\n\r\nnews", "cut short"),
        (CHUNKED + b"4\r\nnews\r\n", "cut short"),
        (OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"news")[:-3], "cut short"),
        (CHUNKED + b"4\r\nnews and more\r\n", "not valid HTTP"),
        (b"HTTP/1.1 100 Continue\r\n\r\n" * 20_000, "headers are larger than 256 kB"),
        (OK + b"Transfer-Encoding: identity, chunked\r\n\r\n0\r\n\r\n", "not valid HTTP"),
        (CHUNKED + b"zz\r\n", "not valid HTTP"),
        (OK + b"Content-Length: many\r\n\r\n", "not valid HTTP"),
        (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP"),
        (OK + b"Content-Length: 99999999999\r\n\r\n", "larger than 32 MB"),
        (OK + b"X: y\r\n" * 100_000, "headers are larger than 256 kB"),
        (OK + b"X: " + b"y" * 600_000, "headers are larger than 256 kB"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
@ensureDeferred
async def test_broken_answers_name_their_cause(client, either, raw, cause):
    with pytest.raises(FetchError, match=cause):
        await client.fetch(Request(either.raw("/", raw)))


@ensureDeferred
async def test_a_gzip_file_is_unpacked_only_on_request(client, web):
    packed = gzip.compress(b"news")
    url = web.serve("/feed.xml.gz", packed)
    assert (await client.fetch(Request(url, gunzip=True))).body == b"news"
    assert (await client.fetch(Request(url))).body == packed


@ensureDeferred
async def test_an_endless_body_is_dropped(client, web, until):
    def endless(visit):
        visit.begin()
        while True:
            visit.wfile.write(bytes(2**16))

    with pytest.raises(FetchError, match="larger than 32 MB"):
        await client.fetch(Request(web.handle("/", endless)))
    await until(lambda: not web.connections)


@pytest.mark.parametrize(
    "lie", [b"Content-Length: 99", b"Transfer-Encoding: chunked", b"Content-Encoding: gzip"]
)
@ensureDeferred
async def test_an_error_status_outlives_its_broken_page(client, web, lie):
    raw = b"HTTP/1.1 429 \r\nRetry-After: 7\r\n%b\r\n\r\nslow\r\n" % lie
    response = await client.fetch(Request(web.raw("/", raw)))
    assert (response.status, response.headers["retry-after"]) == (429, "7")


@ensureDeferred
async def test_failures_to_connect(client):
    with pytest.raises(FetchError, match=r"^the name nowhere\.test was not found$"):
        await client.fetch(Request("http://al:hunter2@nowhere.test/?key=hunter2"))
    with pytest.raises(
        Unreachable, match=r"^could not connect to 127.0.0.1:\d+: connection refused$"
    ):
        await client.fetch(Request(f"http://al:hunter2@127.0.0.1:{free_port()}/"))


@ensureDeferred
async def test_the_next_address_is_tried_for_an_international_name(client, web, names):
    names["xn--bcher-kva.test"] = ["127.0.0.2", "127.0.0.1"]
    web.serve("/%C3%BC", "ok")
    assert (await client.fetch(Request(f"http://bücher.test:{web.port}/ü"))).body == b"ok"
    assert web.requests[0].headers["Host"] == f"xn--bcher-kva.test:{web.port}"


@pytest.mark.parametrize(
    ("statuses", "moved_to"),
    [((301, 308), "/2"), ((301, 302, 301), "/1"), ((302, 301), None), ((307,), None)],
)
@ensureDeferred
async def test_only_leading_permanent_redirects_move_a_feed(client, web, statuses, moved_to):
    for hop, status in enumerate(statuses):
        web.redirect(f"/{hop}", str(hop + 1), status)
    last = web.serve(f"/{len(statuses)}", "here")
    response = await client.fetch(Request(web.url("/0")))
    assert (response.url, response.body) == (last, b"here")
    assert response.moved_to == (moved_to and web.url(moved_to))


@ensureDeferred
async def test_ten_redirects_and_no_more(client, web):
    for hop in range(11):
        web.redirect(f"/{hop}", f"/{hop + 1}")
    assert (await client.fetch(Request(web.url("/1")))).status == 404
    with pytest.raises(FetchError, match="more than 10 redirects"):
        await client.fetch(Request(web.url("/0")))


@pytest.mark.parametrize(
    ("location", "path"),
    [("/é a".encode(), "/%C3%A9%20a"), (b"/\xe9", "/%E9"), (b"?p=2#top", "/a/b?p=2")],
)
@ensureDeferred
async def test_locations_as_servers_write_them(client, web, location, path):
    web.serve(path, "ok")
    url = web.redirect("/a/b", location.decode("latin-1"))
    assert (await client.fetch(Request(url))).body == b"ok"


@pytest.mark.parametrize("location", ["file:///etc/passwd", "http://[", "http://a b/"])
@ensureDeferred
async def test_a_redirect_to_nowhere(client, web, location):
    with pytest.raises(FetchError, match="redirect led to no valid"):
        await client.fetch(Request(web.redirect("/", location)))


@ensureDeferred
async def test_a_redirects_body_is_not_waited_for(client, web, until):
    web.serve("/new", "ok", headers={"Connection": "close"})
    url = web.handle("/", lambda v: (v.begin(302, {"Location": "/new"}, 99), v.rfile.read())[0])
    assert (await client.fetch(Request(url))).body == b"ok"
    await until(lambda: not web.connections)


@ensureDeferred
async def test_secrets_stay_at_their_origin(client, web, elsewhere):
    web.serve("/a", status=301, headers={"Location": web.url("/b"), "Set-Cookie": "pass=1"})
    web.redirect("/b", elsewhere.serve("/c", "ok"))
    url = web.url("/a").replace("//", "//al:p%40ss@")
    response = await client.fetch(Request(url, (("X-Api-Key", "k"), ("cookie", "own=1"))))
    assert (response.url, response.moved_to) == (elsewhere.url("/c"), url[:-1] + "b")
    home, abroad = web.requests[1].headers, elsewhere.requests[0].headers
    assert home["Authorization"] == f"Basic {b64encode(b'al:p@ss').decode()}"
    assert (home["X-Api-Key"], home["Cookie"]) == ("k", "own=1; pass=1")
    assert not {"Authorization", "X-Api-Key", "Cookie"} & set(abroad)
    await client.fetch(Request(web.url("/b")))
    assert web.requests[-1].headers["Cookie"] is None


@pytest.mark.parametrize("header", [("X", "a\r\nY: b"), ("X Y", "a"), ("content-length", "5")])
@ensureDeferred
async def test_a_header_cannot_forge_a_request(client, web, header):
    with pytest.raises(FetchError, match="header"):
        await client.fetch(Request(web.url(), (header,)))
    assert not web.requests


@ensureDeferred
async def test_posts_and_their_redirects(client, either, elsewhere):
    body = bytes(range(256)) * 2000
    either.redirect("/kept", "/seen", 307)
    either.redirect("/seen", "/done", 303)
    await client.fetch(Request(either.url("/kept"), method="POST", body=body))
    sent = [(seen.method, seen.body) for seen in either.requests]
    assert sent == [("POST", body), ("POST", body), ("GET", b"")]
    away = either.redirect("/away", elsewhere.url(), 307)
    with pytest.raises(FetchError, match="another site"):
        await client.fetch(Request(away, method="POST", body=b"token=1"))
    assert not elsewhere.requests


@ensureDeferred
async def test_head(client, web, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY", 2)
    response = await client.fetch(Request(web.serve("/", "news"), method="HEAD"))
    assert (response.body, response.headers["content-length"]) == (b"", "4")


@ensureDeferred
async def test_a_kept_connection_that_dies_is_replaced(client, either):
    url = either.serve("/", "ok")
    await client.fetch(Request(url))
    either.hang_up()
    assert (await client.fetch(Request(url))).body == b"ok"


@pytest.mark.parametrize("stale", [b"a 304's body\n", b"HTTP/1.1 408 Timeout\r\n\r\n"])
@ensureDeferred
async def test_what_is_left_on_a_kept_connection_is_no_answer(client, web, stale):
    web.handle("/", lambda v: v.raw(stale) if len(web.requests) == 2 else "ok")
    for _ in range(2):
        assert (await client.fetch(Request(web.url()))).body == b"ok"
    assert len(web.requests) == 3


@pytest.mark.parametrize("hangs_up", [True, False])
@ensureDeferred
async def test_gzip_with_its_unpacked_length_must_still_be_whole(client, either, hangs_up):
    text = b"news " * 100
    head = OK + b"Content-Encoding: gzip\r\nContent-Length: 500\r\n\r\n"
    raw = head + gzip.compress(text)
    url = either.handle("/", lambda v: v.raw(raw) or (None if hangs_up else v.stall()))
    assert (await client.fetch(Request(url))).body == text
    with pytest.raises(FetchError, match="cut short"):
        await client.fetch(Request(either.raw("/cut", raw[:-1])))


@ensureDeferred
async def test_a_reset_does_not_end_a_body(client, web):
    def reset(visit):
        visit.raw(OK + b"\r\nnew")
        visit.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.close(visit.connection.detach())

    with pytest.raises(FetchError, match="cut short"):
        await client.fetch(Request(web.handle("/", reset)))


@ensureDeferred
async def test_a_long_header_is_read_whole(client, web):
    link = f"<{'x' * 40_000}>; rel=alternate"
    response = await client.fetch(Request(web.serve("/", headers={"Link": link})))
    assert response.headers["link"] == link


@pytest.mark.parametrize("target", ["/a;", "/a//../b|[c]?x=%zz&&y=a=b+{c}", "/%7e?%2F", "//a/b"])
@ensureDeferred
async def test_a_target_is_sent_as_written(client, web, target):
    web.fallback = lambda visit: visit.requestline
    response = await client.fetch(Request(web.url(target)))
    assert response.body == f"GET {target} HTTP/1.1".encode()


@ensureDeferred
async def test_a_path_that_looks_like_a_broken_host(client, web):
    web.fallback = lambda visit: visit.requestline
    assert (await client.fetch(Request(web.url("//[a")))).body == b"GET //%5Ba HTTP/1.1"


@pytest.mark.parametrize("own", [None, "identity"])
@ensureDeferred
async def test_one_accept_encoding_is_sent(client, web, own):
    await client.fetch(Request(web.url(), (("Accept-Encoding", own),) if own else ()))
    assert web.requests[0].headers.get_all("Accept-Encoding") == [own or "gzip, deflate"]


@pytest.mark.parametrize(
    ("method", "body", "lengths"),
    [("POST", None, ["0"]), ("PATCH", None, ["0"]), ("DELETE", b"", ["0"]), ("GET", None, None)],
)
@ensureDeferred
async def test_the_length_of_no_body(client, web, method, body, lengths):
    await client.fetch(Request(web.url(), method=method, body=body))
    assert web.requests[0].headers.get_all("Content-Length") == lengths


@ensureDeferred
async def test_an_upload_that_is_refused_unread(client, either, monkeypatch):
    monkeypatch.setattr(Visit, "do_POST", lambda visit: visit.reply("no", 413) or visit.stall())
    response = await client.fetch(Request(either.url(), method="POST", body=bytes(2**23)))
    assert (response.status, response.body) == (413, b"no")


@ensureDeferred
async def test_a_redirects_cookie_goes_back_byte_for_byte(client, web):
    web.serve("/a", status=302, headers={"Location": "/b", "Set-Cookie": "a=caf\xe9%41; Path=/"})
    await client.fetch(Request(web.url("/a")))
    assert web.requests[1].headers["Cookie"] == "a=caf\xe9%41"


def test_treq_is_not_imported_before_the_first_request():
    code = "import sys, feedhost.net.client; sys.exit('twisted.web.client' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
