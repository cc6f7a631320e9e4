"""Changing a feed, and taking an unsubscription back, as typed in chat and on the command line."""

from tests.e2e.harness import Blog
from tests.e2e.rooms import Room
from tests.servers.irc import Ngircd

TOKEN = "Tq7xW2pL9vKd"


def test_in_a_room(fh, web):
    old, new = Blog(web, posts=["Bridge opens"]), Blog(web, f"/{TOKEN}/moved.xml", posts=[])
    new.publish("Bridge opens", "Missed in the move")
    with Ngircd() as irc:
        room = Room(fh, irc)
        fh("add", old.url, "--name", "town")
        room.start()
        room.ask(f"subscribe {old.url} town")
        assert room.ask("set town title The Town") == "town: title is now The Town"
        assert "digest default," in room.ask("set town")
        assert room.ask("set town digest off") == "town: digest is now off"
        assert "edits is now on for 1 feed" in room.ask("set all edits on")
        assert "each feed has a name of its own" in room.ask("set all name x")
        assert "404" in room.ask(f"set town url {web.url('/nothing.xml')}")

        room.say(f"!set town url {new.url} X-Key: hunter2hunter2")
        room.wait_to_hear("[The Town] Missed in the move")
        room.wait_to_hear("with headers X-Key. Its history and settings are kept")
        assert "header X-Key" in room.ask("set town")

        assert room.ask("unsubscribe town").endswith("within 30 days: !subscribe town")
        new.publish("While away")
        room.say("!subscribe town")
        room.wait_to_hear("Subscribed to The Town again as town")
        room.wait_to_hear("[The Town] While away")
        fh.wait_until_all_is_said()
        said = " ".join(room.lines)
        assert said.count("Missed in") == 1 and "Bridge opens" not in said
        assert TOKEN not in said and "hunter2" not in said
    assert [each["url"] for each in fh.json("feeds", "--room", "console")] == [old.url]


def test_on_the_command_line(fh, web):
    old, new = Blog(web), Blog(web, "/moved.xml", posts=["First post", "Second post"])
    fh.configure(chat={"net": {"url": "irc://127.0.0.1:1", "rooms": ["#a", "#b"]}})
    for room in ("net/#a", "net/#b"):
        fh("add", old.url, "--name", "town", "--to", room)
    assert "1 new item" in fh("set", "town", "url", new.url, "--header", "X-Key: one")
    ((url, rooms),) = [(each["url"], each["rooms"]) for each in fh.json("feeds")]
    assert (url, rooms) == (new.url, ["net/#a", "net/#b"])
    assert "X-Key" not in fh("set", "town", "header", "X-Key:")
    assert "choose one with --room" in fh.fails("set", "all", "digest", "daily")
    fh("set", "all", "digest", "daily", "--room", "net/#a")
    fh("unsubscribe", "town", "--room", "net/#a")
    assert "to net/#a again as town" in fh("subscribe", "town")
    assert "digest daily" in fh("set", "town", "--room", "net/#a")
