"""How publishers see us."""

import base64
import threading

from feedhost.polling.hosts import PATIENCE_UNKNOWN
from tests.e2e.harness import Blog
from tests.servers.process import wait_for
from tests.servers.web import WebServer


def state(fh, name):
    return next(feed for feed in fh.json("feeds") if feed["name"] == name)


def test_validators_credentials_and_headers_go_with_each_request(fh, web, blog):
    date = "Tuesday, 01-Dec-26 09:00:00 GMT"
    web.serve(blog.path, blog.xml(), headers={"ETag": 'W/"é1"', "Last-Modified": date})
    fh("add", blog.url.replace("//", "//ann:pw@"), "--header", "X-Api-Key: k")
    web.serve(blog.path, status=304, headers={"ETag": '"2"'})
    fh("refresh", "--all")
    fh("refresh", "--all")
    first, second, third = (request.headers for request in web.requests)
    assert first["User-Agent"].startswith("feedhost/")
    assert (second["If-None-Match"], second["If-Modified-Since"]) == ('W/"é1"', date)
    assert (third["If-None-Match"], third["If-Modified-Since"]) == ('"2"', date)
    assert third["Authorization"] == "Basic " + base64.b64encode(b"ann:pw").decode()
    assert third["X-Api-Key"] == "k"
    assert "pw@" not in fh("feeds") + fh("feeds", "--json")


def test_the_schedule_outlives_the_process(fh, web, blog):
    fh("add", blog.url, "--name", "town")
    assert "Fetched 0 feeds" in fh("refresh")
    daemon = fh.start()
    assert "next in 1" in daemon.ask("status town")
    assert len(web.requests) == 1

    blog.publish("By the timer")
    fh.configure(fetch={"interval": "1s"})
    daemon.reload()
    daemon.wait_for_line("By the timer")


def test_retry_after_holds_the_whole_host(fh, web, tmp_path):
    for number in range(20):
        web.serve(f"/{number}", status=429, headers={"Retry-After": "7200"})
    with WebServer("127.0.0.2") as other:
        urls = [web.url(f"/{number}") for number in range(20)] + [Blog(other).url]
        (tmp_path / "urls").write_text("\n".join(urls))
        fh("import", tmp_path / "urls")
        fh("refresh", "--all")
        asked = len(web.requests)
        assert 1 <= asked <= 4
        fh("refresh", "--all")
        assert "try again in 1h" in fh.fails("add", web.url("/another"))
        assert (len(web.requests), len(other.requests)) == (asked, 2)


def test_permanent_moves_are_adopted_and_gone_ends_polling(fh, web):
    for name, status in (("moved", 308), ("found", 302)):
        web.redirect(f"/{name}", Blog(web, f"/new-{name}").url, status)
        fh("add", web.url(f"/{name}"), "--name", name)
    for name in ("parked", "gone"):
        fh("add", Blog(web, f"/{name}").url, "--name", name)
    web.serve("/for-sale", "<html><body>Buy this domain</body></html>")
    web.redirect("/parked", "/for-sale", 301)
    web.serve("/gone", status=410)
    for _ in range(3):
        fh("refresh", "--all")
    urls = {feed["name"]: feed["url"].rpartition("/")[2] for feed in fh.json("feeds")}
    assert urls == {"moved": "new-moved", "found": "found", "parked": "parked", "gone": "gone"}
    assert sum(request.path == "/gone" for request in web.requests) == 2
    assert "has that feed already" in fh("add", web.url("/moved"))
    assert "no longer polled: HTTP 410" in fh.start().wait_for_line("gone")


def test_a_stalled_host_delays_no_other_and_gets_few_requests(fh, blog, tmp_path):
    with WebServer("127.0.0.2") as stalled:
        for number in range(450):
            stalled.stall(f"/{number}")
        (tmp_path / "urls").write_text("\n".join(stalled.url(f"/{n}") for n in range(450)))
        fh("import", tmp_path / "urls")
        fh.configure(fetch={"interval": "1s"})
        daemon = fh.start()
        wait_for(lambda: len(stalled.requests) >= 4, "the stall")
        fh("add", blog.url)
        blog.publish("Meanwhile")
        daemon.wait_for_line("Meanwhile")
        given_up_at = stalled.requests[0].time + PATIENCE_UNKNOWN / 2  # at the earliest
        assert len([each for each in stalled.requests if each.time < given_up_at]) <= 4
        assert daemon.stop() == 0


def test_a_server_that_cuts_and_lies_loses_nothing(fh, web, blog):
    fh("add", blog.url, "--name", "town")
    daemon = fh.start()
    blog.publish("Second", "Third")
    whole = blog.xml()

    def fetch(cause):
        fh("refresh", "--all")
        assert cause in (state(fh, "town")["error"] or "fine")

    web.cut(blog.path, whole)
    fetch("cut")
    web.serve(blog.path, whole, headers={"Content-Encoding": "br"})
    fetch("br")
    web.serve(blog.path, whole[: whole.index("Second")], headers={"ETag": '"whole"'})
    fetch("fine")
    blog.save()
    fetch("fine")
    assert "If-None-Match" not in web.requests[-1].headers
    daemon.wait_for_line("Second")
    assert [line.split()[2] for line in daemon.lines] == ["Third", "Second"]


def test_a_redirect_or_a_page_cannot_lead_to_another_private_address(fh, web):
    with WebServer() as inner:
        url = Blog(inner).url
        web.redirect("/redirect", url)
        web.serve("/page", f"<html><link rel=alternate type=application/rss+xml href={url}></html>")
        for path in ("/redirect", "/page"):
            assert "allow_private" in fh.fails("add", web.url(path))
        assert not inner.requests


def test_refresh_fetches_again_when_a_poll_was_under_way(fh, web, blog):
    fh("add", blog.url)
    old, go_on = blog.xml(), threading.Event()
    web.handle(blog.path, lambda visit: old if go_on.wait(60) else None)
    daemon = fh.start()
    daemon.type("refresh town-news")
    wait_for(lambda: len(web.requests) == 2, "the slow poll")
    blog.publish("Just now")
    refresh = threading.Thread(target=fh, args=("refresh", "--all"))
    refresh.start()
    go_on.set()
    refresh.join()
    assert len(fh.json("search", "just")) == 1
