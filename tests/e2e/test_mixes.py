import gzip
import json
import re

import feedparser
import pytest

from feedhost.web.publishing import PAGE
from tests.e2e.harness import Blog, Feedhost
from tests.servers.process import wait_for
from tests.web.site import Site

FORMS = ("", "/embed", ".atom", ".json", ".gmi")


@pytest.fixture
def site(fh):
    return Site(fh)


def entries(site, name):
    parsed = feedparser.parse(site.visitor().get(f"/mix/{name}.atom").body)
    assert (parsed.bozo, parsed.version) == (False, "atom10")
    return parsed.entries


def titles(site, name):
    return [entry.title for entry in entries(site, name)]


def test_a_mix_in_each_of_its_forms(site, fh, web):
    busy = Blog(web, "/busy", "Busy, very", [f"Busy {n}" for n in range(30)])
    calm = Blog(web, "/calm", "Calm", ["Fish & <chips>, twice"])
    calm.publish("Busy 29, retold", link=busy.posts[-1]["link"].replace("https://", "http://www."))
    fh("add", busy.url, "--name", "busy")
    assert "did you mean busy" in fh.fails("mix", "add", "town", "bussy")
    assert "404" in fh.fails("mix", "add", "town", calm.url, web.url("/none"))
    assert "private" in fh("mix", "add", "town", "busy", calm.url, "--cap", PAGE)
    anyone = site.start().visitor()
    assert {anyone.get(f"/mix/town{form}").status for form in FORMS} == {404}

    fh("mix", "add", "town", "--public", "--title", "Our town")
    expected = [*(f"Busy {n}" for n in range(29, 29 - PAGE, -1)), "Fish & <chips>, twice"]
    assert titles(site, "town") == expected
    assert [
        item["title"] for item in json.loads(anyone.get("/mix/town.json").body)["items"]
    ] == expected
    lines = anyone.get("/mix/town.gmi").text.splitlines()
    assert (
        lines[2] == "=> https://town.example/busy/30 2026-09-21T14:43:20+00:00, Busy very, Busy 29"
    )
    assert len([line for line in lines if line.startswith("=> ")]) == len(expected)
    page = anyone.get("/mix/town")
    older = anyone.get(page.find("//a[@rel='next']/@href")[0])
    assert page.find("//article//h2") + older.find("//article//h2") == expected
    assert page.find("//ul[@class='sources']//*[@class='name']") == ["Busy, very", "Calm"]
    embed = anyone.get("/mix/town/embed?n=2")
    assert embed.find("//li//a") == expected[:2]
    assert "frame-ancestors" not in embed.headers["Content-Security-Policy"]
    assert not anyone.cookies

    first = anyone.get("/mix/town.atom")
    assert (
        gzip.decompress(anyone.get("/mix/town.atom", headers={"Accept-Encoding": "gzip"}).body)
        == first.body
    )
    asked, conditional = len(web.requests), {"If-None-Match": first.headers["ETag"]}
    assert (anyone.get("/mix/town.atom", headers=conditional).status, len(web.requests)) == (
        304,
        asked,
    )
    busy.publish("Fresh")
    fh("refresh", "--all")
    wait_for(
        lambda: anyone.get("/mix/town.atom", headers=conditional).status == 200, "the new item"
    )

    # A story whose first telling does not match is told by the feed whose does.
    fh("mix", "add", "town", "--query", "retold OR fresh")
    wait_for(lambda: titles(site, "town") == ["Fresh", "Busy 29, retold"], "the query to apply")
    assert fh.json("mix", "list")[0]["feeds"] == ["busy", "calm"]
    fh("mix", "add", "town", "--private")
    wait_for(lambda: anyone.get("/mix/town.atom").status == 404, "the mix to be private")
    assert site.admin().get("/mix/town").headers["Cache-Control"] == "no-store"
    fh("mix", "remove", "town")
    assert fh.json("mix", "list") == []


def test_no_public_page_shows_a_secret_address(site, fh, web):
    path, key = "k3Zq9xW7pL2mV8tR", "hunter2hunter2"
    url = web.url(f"/private/{path}/feed.xml?token={key}")
    web.serve(
        f"/private/{path}/feed.xml",
        f"""<rss version="2.0"><channel><link>{url}</link><item><guid>{url}#1</guid>
        <title>Members</title><link>https://club.example/1?token={key}</link><category>club</category>
        <enclosure url="one.mp3" type="audio/mpeg"/><comments>?token={key}</comments>
        <description>&lt;img src="one.png"&gt;Your feed: {url}</description>
        </item></channel></rss>""",
    )
    fh("mix", "add", "club", url.replace("//", "//me:opensesame@"), "--public")
    anyone = site.start().visitor()
    for form in (*FORMS, "?tag=club"):
        text = anyone.get(f"/mix/club{form}").text
        assert "Members" in text and "https://club.example/1" in text
        assert not re.search(f"{path}|{key}|opensesame", text), form


def test_mixes_that_follow_each_other_settle(site, web, tmp_path):
    other = Site(Feedhost(tmp_path / "other"))
    ours, theirs = (
        Blog(web, "/ours", "Ours", ["Ours 1"]),
        Blog(web, "/theirs", "Theirs", ["Theirs 1"]),
    )
    ours.publish("Ours 2, with no link", link=" ")

    def exchange():
        for each in (site, other):
            each.fh("refresh", "--all")
        return [each.visitor().get("/mix/all.atom").body for each in (site, other)]

    try:
        site.fh("mix", "add", "all", ours.url, "--public", "--cap", 2)
        other.fh("mix", "add", "all", theirs.url, "--public")
        site.start()
        other.start().fh("mix", "add", "all", f"{site.url}/mix/all.atom")
        site.fh("mix", "add", "all", f"{other.url}/mix/all.json")
        # These push the first two past the cap, while the other mix still lists them.
        ours.publish("Ours 3", "Ours 4")
        exchange()
        settled = exchange()
        assert titles(site, "all") == ["Ours 4", "Ours 3", "Theirs 1"]
        assert sorted(titles(other, "all")) == [*(post["title"] for post in ours.posts), "Theirs 1"]
        assert exchange() == settled
    finally:
        other.fh.close()


def test_a_story_stays_when_its_first_copy_is_past_the_cap(site, fh, web):
    busy, calm = Blog(web, "/busy", "Busy", ["Story"]), Blog(web, "/calm", "Calm", [])
    calm.publish("Story, retold", link=busy.posts[0]["link"])
    fh("mix", "add", "town", busy.url, calm.url, "--public", "--cap", 2)
    assert titles(site.start(), "town") == ["Story"]
    busy.publish("Two", "Three")
    fh("refresh", "--all")
    wait_for(lambda: titles(site, "town") == ["Three", "Two", "Story, retold"], "the second copy")
