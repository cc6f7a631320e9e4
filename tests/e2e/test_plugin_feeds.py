"""Feeds that a plugin fills, as the operator, rooms and web users meet them."""

import json

import pytest

from tests.e2e.rooms import Room, chat_server
from tests.servers.process import wait_for
from tests.updates.publishing import write_plugin
from tests.web.site import TITLES, Site

EMITTER = """
import json
from feedhost.sdk import Item

plugin.feeds("builds", "other", "copies")

@plugin.command("emit")
def emit(call):
    feed, items, options = json.loads(call.text)
    plugin.emit(feed, [Item(**each) for each in items], **options)

@plugin.command("follow")
def follow(call):
    return plugin.subscribe(call.room, call.text)
"""
BUILDS = "plugin:ci/builds"


def install(fh, tmp_path, more=""):
    fh("plugin", "install", write_plugin(tmp_path / "ci", 1, EMITTER + more, name="ci"))


def command(*items, feed="builds", **options):
    return f"emit {json.dumps([feed, items, options])}"


def test_the_operator_follows_a_feed_before_its_first_item(fh, tmp_path):
    assert "ci" in fh.fails("add", BUILDS)
    fh.configure(fetch={"allow_plugin_feeds": ["ci"]})
    assert "fetch.allow_plugin_feeds: expected" in fh.fails("check")
    fh.configure(fetch={"allow_plugin_feeds": []})
    install(fh, tmp_path)
    assert "builds" in fh.fails("add", "plugin:ci/bilds")
    assert "plugin:NAME/FEED" in fh.fails("add", "plugin:ci")
    assert "never fetched" in fh.fails("add", BUILDS, "--header", "A: b")
    assert "as builds" in fh("add", "Plugin:CI/Builds")
    room = Room(fh, None).start()
    first = {"id": "1", "title": "Build 1 passed", "link": "https://ci.example/1"}
    assert room.ask(command(first, title="CI")) == "[CI] Build 1 passed https://ci.example/1"
    room.ask("filter builds tag:failed")
    room.ask("set builds template $title!")
    passed, failed = {"id": "2", "title": "Two"}, {"id": "3", "title": "Three", "tags": ["failed"]}
    assert room.ask(command(passed, failed)) == "Three!"
    assert "never fetched" in room.ask("set builds interval 1h")
    assert "3 items; pushed by its plugin" in room.ask("refresh builds")
    assert "FEED has up to" in room.ask(command(first, feed="no good"))
    fh("refresh", "--all")
    assert not fh.json("status")[0]["rooms"][0]["failing"]
    assert len(fh.json("search", "passed")) == 1
    (exported := tmp_path / "feeds.opml").write_text(fh("export"))
    fh("remove", "builds")
    fh("import", exported)
    assert room.ask(command({"title": "Back"})) == "[CI] Back"


def test_web_users_follow_only_what_is_opened_and_not_private(fh, tmp_path):
    install(fh, tmp_path)
    fh("add", BUILDS)
    site = Site(fh).start()
    ann, daemon = site.user("ann"), site.daemon
    daemon.ask(command({"id": "1", "title": "Open news"}))
    for page in ("/add", "/subscribe"):
        refusal = ann.post(page, url=BUILDS).text
        assert "the operator can subscribe" in refusal and "Open news" not in refusal
    ann.upload("/import", f'<opml><body><outline xmlUrl="{BUILDS}"/></body></opml>'.encode())
    assert "the operator can subscribe" in daemon.ask("follow plugin:ci/other")
    assert not ann.get("/all").find(TITLES) and "Open news</" not in ann.get("/search?q=news").text

    fh.configure(fetch={"allow_plugin_feeds": ["plugin:ci/*"]})
    daemon.reload()
    daemon.wait_for_log("reloaded")
    assert "Open news" in ann.post("/add", url=BUILDS).text
    ann.post("/subscribe", url=BUILDS)
    ticked = ann.get("/new-mix").find("//input[@name='feed']/@value")
    ann.post("/new-mix", name="shown", cap=20, public="on", feed=ticked)
    assert ann.get("/all").find(TITLES) == ["Open news"]
    assert "Open news" in ann.get("/mix/shown.atom").text
    assert "no longer polled" not in ann.get("/health").text
    ann.upload("/import", b'<opml><body><outline xmlUrl="plugin:ci/other"/></body></opml>')
    assert "plugin:ci/other" in ann.get("/export.opml").text

    secret = {"id": "2", "title": "Secret builds", "link": "https://ci.example/builds/2"}
    line = daemon.ask(command(secret, private=True))
    assert line == "[builds] Secret builds https://ci.example/builds/2"
    daemon.ask(command({"id": "3", "title": "Secret too"}))
    for page in ("/all", "/mix/shown.atom"):
        assert "Secret" not in ann.get(page).text
    assert "no more items will come" in ann.get("/health").text
    left = ann.get("/new-mix").find("//input[@name='feed']/@value")
    ann.post("/subscriptions", do="unsubscribe", feed=left)
    assert "the operator can subscribe" in ann.post("/subscribe", url=BUILDS).text


def test_an_owner_subscribes_in_chat_and_a_rooms_operator_does_not(fh, tmp_path, certificates):
    install(fh, tmp_path)
    with chat_server("ngircd", certificates) as server:
        room = Room(fh, server).start()
        bob = server.user("bob")
        bob.join(room.name)
        room.alice.op(room.name, "bob")
        room.ask("help latest")
        bob.say(room.name, f"!subscribe {BUILDS}")
        room.wait_to_hear("the operator can subscribe")
        assert "Subscribed" in room.ask(f"subscribe {BUILDS}")
        item = {"id": "1", "title": "Fixed builds", "link": "https://ci.example/builds/1"}
        assert "Fixed builds https://ci.example/builds/1" in room.ask(command(item, private=True))


@pytest.mark.parametrize("hook", ["before_store", "after_store"])
@pytest.mark.parametrize("target", ["builds", "copies"])
def test_an_item_hook_that_always_emits_neither_hangs_nor_loops(fh, tmp_path, hook, target):
    copier = f"""
@plugin.{hook}()
def copy(feed, given):
    item = given[0] if isinstance(given, list) else given
    plugin.emit("{target}", [Item(title="Copy of " + item.title)])
"""
    install(fh, tmp_path, copier)
    room = Room(fh, None).start()
    for feed in {"builds", target}:
        room.ask(f"subscribe plugin:ci/{feed}")
    for title in ("one", "two"):
        room.say(command({"title": title}))
        room.wait_to_hear(f"] Copy of {title}")
        room.wait_to_hear(f"] {title}")
    wait_for(lambda: len(fh.json("search", "copy")) == 2, "no copies of copies")
