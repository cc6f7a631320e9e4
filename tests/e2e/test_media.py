"""The media proxy and icons, on one daemon."""

import http.client
from concurrent.futures import ThreadPoolExecutor
from html import escape
from types import SimpleNamespace

import psutil
import pytest

from feedhost.web.media.turns import LOADING_FOR_EACH
from tests.e2e.harness import Feedhost
from tests.servers.process import wait_for
from tests.servers.web import WebServer
from tests.web.site import Site, ids

TOKEN = "k3J9x7Qw2Lm8Zr5T"
PNG = {"Content-Type": "image/png"}
EPISODE = 200 * 2**20
BROWSER = {"Accept": "text/html"}


def feed(title, urls, site=""):
    pictures = "".join(f'<img alt="{name}" src="{url}">' for name, url in urls.items())
    item = f"<item><title>{title}</title><description>{escape(pictures)}</description></item>"
    return f"<rss><channel><title>{title}</title><link>{site}</link>{item}</channel></rss>"


def addresses(page):
    return dict(
        zip(*(page.find(f"//*[@class='prose']//img/@{a}") for a in ("alt", "src")), strict=True)
    )


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """`web` counts as public. `lan` is private and has the operator's feed; `other` has none."""
    fh = Feedhost(tmp_path_factory.mktemp("media") / "home")
    with WebServer() as web, WebServer("127.0.0.2") as lan, WebServer("127.0.0.2") as other:
        site = Site(fh)
        names = ("a.png", "moved", "page.png", "big", "cut", "gone", "slow", "episode", "f.svg")
        urls = {name: web.url(f"/{name}") for name in names}
        urls |= {"secret": web.url(f"/a.png?token={TOKEN}"), "lan": lan.url("/a.png")}
        urls |= {"inward": web.redirect("/inward", lan.url("/a.png"))}
        for server in (web, lan, other):
            server.serve(
                "/a.png", b"picture", headers={**PNG, "ETag": '"you"', "Set-Cookie": "a=b"}
            )
        web.serve("/", '<link rel="icon" href="/logo">', headers={"Content-Type": "text/html"})
        web.serve("/logo", b"logo", headers=PNG)
        club = web.serve("/club", feed("Club", urls, web.url("/club/")))
        inner = {"own": "/a.png", "other": other.url("/a.png")}
        inner["onward"] = lan.redirect("/onward", other.url("/a.png"))
        fh("add", f"{club}?token={TOKEN}".replace("://", "://al:opensesame@"))
        fh("add", lan.serve("/feed", feed("Office", inner)))
        fh("add", web.serve("/second", feed("Second", {}, web.url("/second/"))))
        ada = site.start().admin()
        files = addresses(ada.get("/river"))
        yield SimpleNamespace(**locals())
    fh.close()


def test_a_picture_comes_through_us_and_nothing_of_the_reader_or_the_feed_goes_out(world):
    headers = {"Referer": "http://ours/", "User-Agent": "Ada's", "Accept-Language": "cy"}
    answer = world.ada.get(world.files["secret"], headers=headers)
    assert (answer.status, answer.body) == (200, b"picture")
    assert [answer.headers[name] for name in ("ETag", "Set-Cookie")] == [None, None]
    assert answer.headers["Cache-Control"].startswith("private, max-age=")
    assert answer.headers["Content-Security-Policy"].endswith("sandbox")
    seen = world.web.hits(f"/a.png?token={TOKEN}")[-1].headers
    assert set(seen) == {"Host", "User-Agent", "Accept", "Accept-Encoding"}
    assert seen["User-Agent"].startswith("feedhost/")
    head = world.ada.request("HEAD", world.files["a.png"])
    assert (head.status, head.headers["Content-Length"]) == (200, "7")


def test_an_address_is_only_for_the_user_who_was_given_it(world):
    address, asked = world.files["a.png"], len(world.web.requests)
    changed = address[:20] + ("B" if address[20] == "A" else "A") + address[21:]
    for path in (changed, address[:-4], "/media/", "/media/%C3%A9", "/media/icon/%00"):
        assert world.ada.get(path).status == 404
    assert world.site.visitor().get(address).status == 404
    assert world.site.user("bob").get(address).status == 404
    assert world.ada.get(address, headers={"Sec-Fetch-Site": "cross-site"}).status == 403
    assert len(world.web.requests) == asked


def test_only_the_operators_feed_reaches_a_private_address_and_only_its_own(world):
    before = len(world.lan.requests)
    for name in ("lan", "inward", "other", "onward"):
        answer = world.ada.get(world.files[name])
        assert (answer.status, "private" in answer.text) == (502, True), name
    assert [seen.path for seen in world.lan.requests[before:]] == ["/onward"]
    assert world.other.requests == []
    assert world.ada.get(world.files["own"]).body == b"picture"


def test_what_is_no_whole_picture_is_refused(world):
    web, ada, files = world.web, world.ada, world.files
    web.serve("/page.png", "<script></script>", headers={"Content-Type": "text/html"})
    web.handle("/big", lambda visit: visit.begin(200, PNG, 2**30))
    web.handle("/cut", lambda visit: visit.cut(b"x" * 100, PNG))
    assert [ada.get(files[name]).status for name in ("page.png", "big", "gone")] == [502, 502, 404]
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        ada.get(files["cut"])


def test_a_long_episode_seeks_and_is_fetched_no_faster_than_it_is_read(world):
    sent, ended, piece = [0], [], b"x" * 2**16

    def episode(visit):
        start = int((visit.headers["Range"] or "=0-").partition("=")[2].rstrip("-"))
        part = {"Content-Range": f"bytes {start}-{EPISODE - 1}/{EPISODE}"}
        visit.begin(206, {"Content-Type": "audio/mpeg", **part}, EPISODE - start)
        visit.connection.settimeout(1)
        try:
            for at in range(start, EPISODE, len(piece)):
                visit.wfile.write(piece[: EPISODE - at])
                sent[0] += len(piece)
        except TimeoutError:  # Nobody takes any more.
            ended.append(visit.connection)
            visit.connection.settimeout(None)
            visit.connection.recv(1)

    with WebServer() as cdn:
        world.web.redirect("/moved", cdn.handle("/episode", episode))
        address = world.files["moved"]
        end = world.ada.get(address, headers={"Range": f"bytes={EPISODE - 5}-"})
        assert (end.status, end.body) == (206, b"xxxxx")
        assert end.headers["Content-Range"] == f"bytes {EPISODE - 5}-{EPISODE - 1}/{EPISODE}"

        daemon = psutil.Process(world.site.daemon.process.pid)
        memory = daemon.memory_info().rss
        player = http.client.HTTPConnection("127.0.0.1", world.site.port, timeout=60)
        cookie = "; ".join(map("=".join, world.ada.cookies.items()))
        player.request("GET", address, headers={"Cookie": cookie})
        playing = player.getresponse()
        assert len(playing.read(EPISODE // 4)) == EPISODE // 4
        wait_for(lambda: ended, "the publisher to be held back")
        assert sent[0] < EPISODE * 3 // 4
        assert daemon.memory_info().rss - memory < 16 * 2**20
        playing.close()
        player.close()
        wait_for(lambda: ended[0] not in cdn.connections, "the publisher to be let go")


def test_slow_pictures_hold_up_no_page_and_no_feed_of_their_host(world):
    web, ada = world.web, world.ada
    web.stall("/slow")
    with ThreadPoolExecutor(LOADING_FOR_EACH) as threads:
        slow = [threads.submit(ada.get, world.files["slow"]) for _ in range(LOADING_FOR_EACH)]
        wait_for(lambda: len(web.hits("/slow")) == LOADING_FOR_EACH, "every turn to be taken")
        waiting = ada.get(world.files["a.png"])
        assert (waiting.status, waiting.headers["Location"]) == (307, "?waits=1")
        assert ids(ada.get("/all"))
        assert "Third" in ada.post("/add", url=web.serve("/third", feed("Third", {}))).text
        assert not any(each.done() for each in slow)
        web.release()
    assert ada.get(world.files["a.png"] + "?waits=1").body == b"picture"


def test_a_public_mix_relays_its_pictures_while_it_is_public(world):
    ada, visitor = world.ada, world.site.visitor()
    mix = {"name": "town", "title": "Town", "feed": [1, 2], "cap": 20}
    ada.post("/new-mix", **mix, public="on")
    files = addresses(visitor.get("/mix/town"))
    assert visitor.get(files["a.png"]).body == b"picture"
    assert visitor.get(files["own"]).status == 502
    with_token = len(world.web.hits(f"/a.png?token={TOKEN}"))
    visitor.get(files["secret"])
    assert len(world.web.hits(f"/a.png?token={TOKEN}")) == with_token
    for form in ("atom", "json"):
        text = visitor.get(f"/mix/town.{form}").text
        assert world.urls["a.png"] in text and "/media/" not in text
    ada.post("/mixes/town", **mix)
    assert visitor.get(files["a.png"]).status == 404
    private = addresses(ada.get("/mix/town"))["a.png"]
    assert (ada.get(private).status, visitor.get(private).status) == (200, 404)


def test_icons_are_fetched_once_for_a_site_and_only_when_someone_reads(world):
    web, ada = world.web, world.ada
    assert web.hits("/") == []

    def icons():
        found = ada.get("/all", headers=BROWSER).find("//nav//img[@class='badge']/@src")
        return len(found) == 2 and found

    first, second = wait_for(icons, "both feeds' icons")
    assert (first, ada.get(first).body) == (second, b"logo")
    assert [seen.headers["Authorization"] for seen in web.hits("/") + web.hits("/logo")] == [
        None
    ] * 2


def test_addresses_and_icons_outlast_a_restore_and_the_proxy_can_be_turned_off(world, tmp_path):
    fh, site, ada = world.fh, world.site, world.ada
    assert site.daemon.stop() == 0
    fh("backup", tmp_path / "backup")
    site.fh = restored = Feedhost(tmp_path / "restored")
    try:
        restored("restore", tmp_path / "backup")
        restored.configure(**fh.config)
        site.start()
        assert ada.get(world.files["a.png"]).body == b"picture"
        assert addresses(ada.get("/river")) == world.files
        restored.configure(web={"media_proxy": False})
        site.daemon.reload()
        site.daemon.wait_for_log("reloaded")
        page = ada.get("/river")
        assert addresses(page)["a.png"] == world.urls["a.png"]
        assert "img-src * data:; media-src *" in page.headers["Content-Security-Policy"]
        assert ada.get(world.files["a.png"]).status == 404
    finally:
        restored.close()
