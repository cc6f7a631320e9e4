"""The reader as a browser without JavaScript sees it."""

import http.client
import json
import socket
import textwrap
from urllib.parse import quote

import pytest

from feedhost.web.arguments import MAX_FORM_BYTES, MAX_UPLOAD_BYTES
from feedhost.web.listing import PAGE
from tests.e2e.harness import Blog
from tests.servers.process import free_port, is_listening, wait_for
from tests.web.site import PASSWORD, TITLES, Site, count, ids

RICH = """<rss version="2.0" xmlns:georss="http://www.georss.org/georss"
  xmlns:creativeCommons="http://backend.userland.com/creativeCommonsRssModule"><channel>
<title>&lt;script&gt;Radio</title><item><title>Vec&lt;T&gt; on air</title>
<link>https://radio.example/1</link><category>c++ &amp; "more"</category>
<comments>https://radio.example/1/talk</comments><georss:point>50.1 -5.5</georss:point>
<creativeCommons:license>https://creativecommons.org/licenses/by/4.0/</creativeCommons:license>
<enclosure url="https://radio.example/1.mp3" type="audio/mpeg" length="2000000"/>
<description><![CDATA[<p onclick="x()">Hello<script>x()</script></p><a href="javascript:x()">a</a>
<img src="https://radio.example/pixel.gif" width="1" height="1">]]></description>
</item></channel></rss>"""


@pytest.fixture
def site(fh):
    return Site(fh)


def opml(*urls):
    outlines = "".join(f'<outline xmlUrl="{url}"/>' for url in urls)
    return f"<opml><body>{outlines}</body></opml>".encode()


def test_reading_follows_the_user_from_browser_to_browser(site, fh, blog):
    blog.publish("Second post")
    fh("add", blog.url)
    ada = site.start().admin()
    home = ada.get("/")
    assert home.find(TITLES) == ["Second post", "First post"]
    second, first = ids(home)

    for unasked in ({"Sec-Fetch-Dest": "image"}, {"Sec-Purpose": "prefetch"}):
        assert count(ada.get(f"/?item={second}", headers=unasked)) == 2
    opened = ada.get(f"/?item={second}")
    assert opened.find("//article//h2") == ["Second post"]
    assert (count(opened), ids(opened)) == (1, [second, first])
    assert opened.find("//a[@data-step='1']/@href") == [f"/?item={first}"]
    [back] = opened.find("//form[@class='toggles']/input[@name='back']/@value")
    assert count(ada.post(f"/item/{second}", mark="unread", back=back)) == 2
    ada.post(f"/item/{second}", mark="read")
    ada.post(f"/item/{first}", mark="flagged")

    stamp = json.loads(ada.get("/counts").text)["stamp"]
    blog.posts[0]["title"] = "First post, mended"
    blog.publish("Third post")
    fh("refresh", "--all")
    live = json.loads(ada.get(f"/counts?stamp={stamp}&last={second}&unread=1").text)
    assert (live["new"], live["counts"]) == (1, {"1": 2, "unread": 2, "view": 2, "flagged": 1})
    elsewhere = site.visitor()
    home = elsewhere.log_in("Ada ", PASSWORD)
    assert home.find(TITLES) == ["Third post", "First post, mended"]
    assert home.find("//li[@class='left-off']/following::li[1]/@data-id") == [first]
    assert home.find("//li[.//*[@class='updated']]/@data-id") == [first]
    assert ids(elsewhere.get("/flagged")) == [first]
    assert ids(elsewhere.get("/river")) == ids(home)

    # What arrived after the page was drawn is not marked with the rest.
    marked = ada.post("/read", upto=second, back="/")
    assert marked.find(TITLES) == ["Third post"]
    undone = ada.post(*marked.find("//*[@class='toast']/form/@action"), back="/")
    assert undone.find(TITLES) == ["Third post", "First post, mended"]
    ada.post("/read", upto=second)
    ada.post("/subscriptions", feed=1, do="unsubscribe")
    assert ids(ada.get("/all")) == []
    assert ada.get(f"/flagged?item={first}").find("//article//h2") == ["First post, mended"]
    assert ada.get(f"/all?item={second}").status == 404
    assert count(ada.post("/subscribe", url=blog.url)) == 1


def test_paging_searching_folders_and_health(site, fh, web):
    blog = Blog(web, posts=[f"Post {n}" for n in range(PAGE + 5)])
    blog.publish("Café news", text="Filler. " * 80 + "The post office sells crème now.")
    ada = site.start().admin()
    ada.post("/subscribe", url=blog.url, folder="A & b/c")
    page = ada.get(ada.get("/").find("//div[@class='folder']/a/@href")[0])
    rest = ada.get(page.find("//a[@rel='next']/@href")[0])
    assert page.find(TITLES) + rest.find(TITLES) == [post["title"] for post in reversed(blog.posts)]

    assert ids(ada.get(rest.find("//a[@rel='prev']/@href")[0])) == ids(page)
    # People keep these addresses as bookmarks.
    assert ids(ada.get(f"/all?before={page.find('//@data-at')[-1]}")) == ids(rest)
    assert ids(ada.get(f"/search?q=post&by=date&start={PAGE}")) == ids(rest)
    gone = ada.get(page.find("//a[@rel='next']/@href")[0] + "&item=9999")
    assert (gone.status, ids(gone)) == (404, ids(rest)) and "no longer kept" in gone.text
    edge = ada.get(rest.find("//ol[@class='items']//a/@href")[0])
    above = ada.get(edge.find("//a[@data-step='-1']/@href")[0])
    assert above.find("//*[@class='opened']/@data-id") == ids(page)[-1:]
    assert ada.get(above.find("//a[@data-step='1']/@href")[0]).find("//article//h2") == ["Post 5"]
    found = ada.get("/search?q=post&by=date")
    more = ada.get(found.find("//a[@rel='next']/@href")[0])
    assert ids(found) + ids(more) == ids(page) + ids(rest)
    assert ids(ada.get(more.find("//a[@rel='prev']/@href")[0])) == ids(found)

    assert ada.get("/search?q=cafe+CREME").find("//mark") == ["Café", "crème"]
    assert ids(ada.get("/search?q=post"))[0] != ids(ada.get("/search?q=post&by=date"))[0]
    saved = ada.post("/searches", q="crème", do="save", back="/")
    assert len(ids(ada.get(saved.find("//nav//a[contains(., 'crème')]/@href")[0]))) == 1
    for odd in ('"', "c++ OR", "-post", "\0", "a" * 5000, "feed:", "%ff"):
        assert ada.get(f"/search?q={quote(odd, '%')}&at={'9' * 30}").status == 200
    for odd in ("/?at=x_1&also=..x", "/?at=-5_9&item=%C2%B2", f"/?above={'9' * 18}_{'9' * 18}"):
        assert ada.get(odd).status == 200
    for odd in (
        f"/feed/{'9' * 30}",
        "/folder",
        "/mix/%00",
        "/%ff",
        "/static/..%2fserver.py",
        "//x",
    ):
        assert ada.get(odd).status in (400, 404)

    assert ada.post("/subscriptions", feed=1, do="move", folder="Town").find("//@data-folder") == [
        "Town"
    ]
    assert 'text="Town"' in ada.get("/export.opml").text
    web.serve(blog.path, b"", status=500)
    fh("refresh", "--all")
    assert "500" in ada.get("/health").find("//small[@class='bad']")[0]
    # The admin's list is the console's, but what is added on the web is not printed there.
    assert "announce off" in fh("set", "town-news")


def test_an_item_shows_its_trimmings_and_nothing_harmful(site, fh, web, tmp_path):
    plugin = tmp_path / "note"
    plugin.mkdir()
    (plugin / "plugin.toml").write_text(
        'name = "note"\nversion = "1.0"\napi = 1\ndescription = "A note"'
    )
    (plugin / "__init__.py").write_text(
        textwrap.dedent("""
        from feedhost.sdk import Plugin
        plugin = Plugin()
        @plugin.widget("below")
        def note(item):
            return "<b onclick='x()'>A widget</b><script>x()</script>"
        """)
    )
    fh("plugin", "install", plugin)
    fh("add", web.serve("/radio", RICH))
    ada = site.start().admin()
    page = wait_for(lambda: "A widget" in (got := ada.get("/?item=1")).text and got, "the widget")
    assert page.find("//article//h2") == ["Vec<T> on air"]
    assert [source[:7] for source in page.find("//audio/@src")] == ["/media/"]
    assert page.find("//p[@class='facts']/a") == ["Comments", "50.100, -5.500", "Licence"]
    assert ids(ada.get(page.find("//ul[@class='tags']//@href")[0])) == ["1"]
    assert "x()" not in page.find("//article")[0]
    assert not page.find(
        "//body//script | //@onclick | //article//img | //a[starts-with(@href, 'java')]"
    )
    assert "script-src 'self';" in page.headers["Content-Security-Policy"]
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert "note 1.0" in ada.get("/admin/plugins").find("//main//li//a")


def test_users_are_kept_apart(site, fh, blog, web):
    ada = site.start().admin()
    ada.post("/subscribe", url=blog.url)
    ada.post("/new-mix", name="mine", cap=5, feed=1)
    bob = site.user("bob")
    for path in ("/item/1", "/?item=1", "/feed/1", "/feed/1/edit", "/mixes/mine", "/mix/mine.atom"):
        assert (ada.get(path).status, bob.get(path).status) == (200, 404), path
    assert bob.get("/admin").status == 403
    assert ids(bob.get("/search?q=post")) == []
    assert bob.post("/item/1", mark="flagged").status == 404
    assert bob.post("/mixes/mine", do="remove").status == 404
    assert bob.post("/subscriptions", feed=1, do="unsubscribe").status == 422
    assert bob.post("/new-mix", name="theft", cap=5, feed=1).status == 422
    assert count(bob.post("/subscribe", url=blog.url)) == 1
    assert count(ada.get("/")) == 0
    assert site.visitor().get("/export.opml", follow=False).status == 303

    # What one calls a feed in an imported list is not shown to the next who follows it.
    nameless = web.serve("/nameless", '<rss version="2.0"><channel></channel></rss>')
    remark = f'<opml><body><outline text="My divorce" xmlUrl="{nameless}"/></body></opml>'
    assert "divorce" in ada.upload("/import", remark.encode()).text
    followed = bob.post("/subscribe", url=nameless)
    assert (followed.status, "divorce" in followed.text) == (200, False)


def test_a_private_feed_of_the_operator_is_out_of_reach(site, fh, blog, web):
    fh.configure(fetch={"allow_private": []})
    fh("add", blog.url)
    site.start()
    bob, asked = site.user("bob"), len(web.requests)
    for path in ("/add", "/subscribe"):
        refused = bob.post(path, url=blog.url)
        assert "private address" in refused.find("//*[@role='alert']")[0]
        assert refused.find("//input[@id='url']/@value") == [blog.url]
    # One that exists and one that does not get the same answer.
    reasons = bob.upload("/import", opml(blog.url, web.url("/none"))).find(
        "//ul[@class='skipped']/li"
    )
    assert len(reasons) == 2
    assert len({reason.partition(": ")[2] for reason in reasons}) == 1
    assert (ids(bob.get("/all")), len(web.requests)) == ([], asked)


def test_adding_importing_and_the_limits(site, blog, web):
    other = Blog(web, "/other.xml", "Other news")
    links = (
        f'<link rel="alternate" type="application/rss+xml" title="{b.title}" href="{b.url}">'
        for b in (blog, other)
    )
    page = web.serve(
        "/", f"<!doctype html><html>{''.join(links)}", headers={"Content-Type": "text/html"}
    )
    ada = site.start().admin()
    assert ada.post("/add", url=page).find("//button[@name='url']/@value") == [blog.url, other.url]
    assert "First post" in ada.post("/add", url=other.url).find("//main//strong")
    assert count(ada.post("/subscribe", url=other.url, read="on")) == 0
    imported = ada.upload("/import", opml(blog.url, other.url))
    assert imported.find("//*[@class='toast']") == ["Imported 1 feed. You had 1 already."]
    wait_for(lambda: count(ada.get("/")) == 1, "the imported feed's item")
    assert "web page" in ada.upload("/import", b"<html></html>").find("//*[@role='alert']")[0]

    assert ada.upload("/import", b" " * MAX_UPLOAD_BYTES).status == 413
    assert ada.request("POST", "/add", iter([b"x" * MAX_FORM_BYTES, b"x"])).status == 413
    # The refusal does not wait for the body.
    connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)
    connection.request("POST", "/login", headers={"Content-Length": str(10**12)})
    assert connection.getresponse().status == 413
    connection.close()


def test_the_link_after_a_fold_shows_just_those_items(site, fh, blog):
    fh.configure(web={"url": site.url}, announce={"burst": 1})
    fh("add", blog.url)
    site.start()
    blog.publish("One", "Two", "Three")
    fh("refresh", "--all")
    path = site.daemon.wait_for_line("/more/").split()[-1].removeprefix(site.url)
    assert site.visitor().get(path).find("//li//a") == ["Two", "Three"]
    assert site.visitor().get(path[:-1]).status == 404


@pytest.mark.parametrize("prefix", ["/news/reader", "/feed"])
def test_behind_a_proxy_with_a_prefix(site, fh, blog, prefix):
    fh.configure(web={"url": f"https://feeds.example.org{prefix}/"})
    fh("add", blog.url)
    ada = site.start().admin()
    ada.headers["Host"] = "feeds.example.org"
    for kept in ("", prefix):
        for path in ("/", "/feed/1?item=1", "/subscriptions"):
            page = ada.get(kept + path)
            own = page.find("(//@href | //@action | //@src)[starts-with(., '/')]")
            assert own and all(each.startswith(f"{prefix}/") for each in own)
        assert ada.get(f"{kept}/healthz").text == "ok\n"
    cookie = site.visitor().get("/login").headers["Set-Cookie"]
    assert all(part in cookie for part in (f"Path={prefix};", "Secure", "HttpOnly", "SameSite=lax"))
    assert site.visitor(Host="rebound.example.net").get("/login").status == 421


def test_a_taken_port_stops_only_the_web_reader(site, fh):
    with socket.create_server(("127.0.0.1", site.port)):
        daemon = fh.start()
        assert "change web.listen" in daemon.wait_for_log("no web reader")
        assert "feedhost user" in daemon.ask("login")
    port = free_port()
    fh.configure(web={"listen": f"127.0.0.1:{port}"})
    daemon.reload()
    daemon.wait_for_log(f":{port}/welcome/")
    assert is_listening(port)
