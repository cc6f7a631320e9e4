"""Digests, followed mixes and `why`, as they are typed."""

from contextlib import closing

import pytest

from feedhost.config.duration import DAY
from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from feedhost.store.schema.rooms import outbox
from tests.e2e.harness import Blog
from tests.e2e.rooms import Room, chat_server
from tests.web.site import Site

SPAM_FILTER = """
from feedhost.sdk import Plugin

plugin = Plugin()

@plugin.before_store()
def no_spam(feed, items):
    for item in items:
        if "Spam" in item.title:
            item.drop()
"""


@pytest.fixture
def room(fh, certificates):
    with chat_server("ngircd", certificates) as server:
        yield Room(fh, server)


def test_why_in_chat_and_on_the_command_line(room, fh, blog, tmp_path):
    (folder := tmp_path / "nospam").mkdir()
    (folder / "plugin.toml").write_text(
        'name = "nospam"\nversion = "1.0"\napi = 1\ndescription = "x"\n'
    )
    (folder / "__init__.py").write_text(SPAM_FILTER)
    fh("plugin", "install", folder)
    room.start().ask(f"subscribe {blog.url} town")
    assert "0 of its last 1 items" in room.ask("filter town harbour")
    assert "1 of the last 1 items" in room.ask("watch --urgent first")
    assert room.ask("watch") == "Watching 1: first (urgent)"
    assert room.ask("pause town 2h") == "town is paused for 2h. Nothing will be lost."
    blog.publish("Spam offer", "Football", "Harbour opens")
    room.ask("refresh town")
    assert room.ask("why spam") == '"Spam offer" from town: dropped by the plugin nospam'
    assert "nospam" in room.ask("why https://town.example/feed.xml/2")
    assert room.ask("resume") == "Resumed. Still paused until !resume NAME: town."
    assert "Harbour opens" in room.ask("resume town", 2)
    fh.wait_until_all_is_said()
    assert fh("why", "football") == '"Football" from town: filtered out by: harbour\n'
    assert fh.json("why", "town.example/feed.xml/4")[0]["fate"] == "announced"
    assert "before the subscription" in room.ask("why first post")
    assert "1 announced, 1 filtered out, 1 dropped by a plugin" in room.ask("status town")
    assert fh.json("status", "town")[0]["fates"]["filtered"] == 1
    assert "Not in any" in room.ask("why https://elsewhere.example/")


def test_a_room_follows_a_mix_and_gets_its_digest(room, fh, web, blog):
    site = Site(fh)
    fh.configure(web={"url": site.url})
    other = Blog(web, "/other.xml", "Other news")
    fh("mix", "add", "planet", blog.url, other.url)
    room.start()
    assert "as planet" in room.ask("subscribe mix:planet")
    assert room.ask("feeds") == "planet: planet mix:planet"
    blog.publish("At once")
    fh("refresh", "--all")
    assert room.wait_to_hear("At once").startswith("[Town news] At once")
    assert room.ask("digest weekly mon 9am") == "This room's digest is weekly mon 09:00, UTC time."
    blog.publish("One", "Two")
    other.publish("Three")
    fh("refresh", "--all")
    assert "held for the digest until 09:00 UTC" in room.ask("why three")
    room.daemon.stop()
    with closing(Database(Home(fh.home))) as database, database.write() as conn:
        conn.execute(outbox.update().values(queued_at=outbox.c.queued_at - 7 * DAY))
    room.start()
    heading = room.wait_to_hear("Weekly digest: 3 items from 2 feeds")
    assert room.wait_to_hear("2 items: ") == "[Town news] 2 items: One · Two"
    room.wait_to_hear("Three https://")
    assert room.ask("unsubscribe planet").startswith("Unsubscribed from planet")
    room.daemon.wait_for_log("web reader")
    page = site.visitor().get(heading[heading.index("/more/") :])
    assert page.find("//h1/text()") == ["Digest: 3 items from 2 feeds"]
    assert sorted(page.find("//main//li//a/text()")) == ["One", "Three", "Two"]
    assert len(page.find("//main//h2")) == 2
