"""How soon a room hears of news, and what `status` says of any wait."""

import re
import sqlite3
import time
from contextlib import closing

from tests.e2e.rooms import Room, chat_server
from tests.servers.process import wait_for


def test_a_quiet_release_feed_is_announced_on_time(fh, web, blog, certificates):
    def serve():
        headers = {"ETag": f'"{len(blog.posts)}"', "Cache-Control": "max-age=86400"}
        web.serve(blog.path, blog.xml(), headers=headers)

    serve()
    fh("add", blog.url, "--name", "releases")
    assert "next in 23h, as its server's Cache-Control" in fh("status", "releases")
    with closing(sqlite3.connect(fh.home / "feedhost.db")) as database, database:
        database.execute("UPDATE feeds SET news_at = news_at - 8 * 86400")
    with chat_server("ngircd", certificates) as server:
        room = Room(fh, server).start()
        room.ask(f"subscribe {blog.url} releases")
        assert re.search("next in 1[45]m", room.ask("status releases"))
        fh.configure(fetch={"interval": "1s"})
        room.daemon.reload()
        wait_for(lambda: web.requests[-1].headers["If-None-Match"], "a conditional poll")
        blog.posts.append({"number": 2, "title": "v2.0", "text": "", "link": "https://a.example/"})
        serve()
        room.wait_to_hear("v2.0")


def test_refresh_by_name_asks_outright_or_says_why_not(fh, web, blog):
    web.serve(blog.path, blog.xml(), headers={"ETag": '"stuck"'})
    fh("add", blog.url, "--name", "town")
    blog.publish("Hidden")
    web.serve(blog.path, blog.xml(), headers={"ETag": '"stuck"'})
    assert "0 new" in fh("refresh", "--all")
    assert "1 new" in fh("refresh", "town")
    reset = str(int(time.time()) + 7000)
    web.serve(blog.path, status=429, headers={"RateLimit-Remaining": 0, "RateLimit-Reset": reset})
    fh("refresh", "town")
    asked = len(web.requests)
    daemon = fh.start()
    daemon.wait_for_line("Hidden")
    for answer in (fh("refresh", "town"), daemon.ask("refresh town")):
        assert "left alone for 1h, as its server's rate limit is used up" in answer
    assert len(web.requests) == asked
