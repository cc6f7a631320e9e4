"""Queries, and flags that outlive a subscription, through the running program."""

import sqlite3
from contextlib import closing

from tests.e2e.rooms import Room
from tests.web.site import TITLES, Site, count, ids

TOO_MANY = "a* b* c* d* e*"


def test_standing_queries_in_a_room(fh, blog):
    fh("add", blog.url, "--name", "adv")
    assert "names no field" in fh.fails("filter", "adv", "package:openssl")
    assert "at most 16" in fh.fails("search", TOO_MANY)
    fh("filter", "adv", "(openssl critical) OR (curl high)")
    with closing(sqlite3.connect(next(fh.home.glob("*.db")))) as database, database:
        for query in ("package:zlib OR", "/[a-m].{1000}#/"):  # as an older release took them
            database.execute("INSERT INTO watches (room, query) VALUES ('console', ?)", [query])
    room = Room(fh, None).start()
    assert "at most 16" in room.ask(f"search {TOO_MANY}")
    assert "too slow" in room.ask("watch /[a-m].{999}#/")
    assert "1: package:zlib OR (needs mending: package:zlib names no" in room.ask("watch", lines=2)

    start = len(room.lines)
    titles = "curl critical", "openssl critical", "openssl high", "curl high", "package: zlib"
    blog.publish(*titles)
    fh("refresh", "--all")
    room.wait_to_hear("package: zlib")
    said = "\n".join(room.lines[start:])
    assert [title in said for title in titles] == [False, True, False, True, True]


def test_a_flagged_item_of_a_feed_that_was_left(fh, blog):
    blog.publish("Second post")
    fh("add", blog.url)
    site = Site(fh).start()
    ada, bob = site.admin(), site.user("bob")
    other, kept = ids(ada.get("/"))
    ada.post(f"/item/{kept}", mark="flagged")
    ada.post(f"/item/{other}", mark="unflagged")
    ada.post("/subscriptions", feed=1, do="unsubscribe")
    for query in ("post", "feed:town", "-absent"):
        assert ada.get(f"/search?q={query}").find(TITLES)[0].startswith("First")
        assert (ids(ada.get(f"/search?q={query}")), ids(bob.get(f"/search?q={query}"))) == (
            [kept],
            [],
        )

    page = ada.post(f"/item/{kept}", mark="unflagged", back=f"/flagged?item={kept}")
    assert (page.status, count(page, "flagged")) == (200, 0)
    assert ids(ada.get("/flagged")) == ids(ada.get("/search?q=post")) == []
    assert bob.post(f"/item/{kept}", mark="flagged").status == 404
    assert ada.post(f"/item/{other}", mark="flagged").status == 404
    assert ids(ada.post(f"/item/{kept}", mark="flagged", back="/flagged")) == [kept]

    [problem] = ada.get(f"/search?q={TOO_MANY.replace(' ', '+')}").find("//*[@role='alert']/span")
    assert "at most 16" in problem
