"""One suite of chat commands, on the console, IRC and XMPP."""

import re

import pytest

from tests.e2e.harness import Blog
from tests.e2e.rooms import BOT, Room, chat_server
from tests.servers.process import wait_for


@pytest.fixture(params=["console", "ngircd", "prosody"])
def room(request, fh, certificates):
    with chat_server(request.param, certificates) as server:
        yield Room(fh, server).start()


@pytest.fixture(params=["ngircd", "prosody"])
def chat(request, fh, certificates):
    with chat_server(request.param, certificates) as server:
        yield Room(fh, server).start()


def announce(room, blog, *titles, lines=None, **fields):
    start = len(room.lines)
    blog.publish(*titles, **fields)
    room.fh("refresh", "--all")
    return room.next_lines(start, len(titles) if lines is None else lines)


def in_private(user, room, command, lines=1):
    def said():
        return [each.text for each in list(user.heard) if each.target != room.name]

    start = len(said())
    user.say("bot@localhost" if "@" in room.name else BOT, command)
    wait_for(lambda: len(said()) >= start + lines, f"an answer to {command}")
    return "\n".join(said()[start:])


def test_following_and_finding(room, blog, web):
    p = room.prefix
    assert "subscribe" in room.ask("help")
    assert f"Example: {p}subscribe https://" in room.ask("help subscribe")
    assert "No feeds here yet" in room.ask("feeds")
    assert "Subscribed to Town news as town" in room.ask(f"subscribe {blog.url} Town")
    assert "already subscribed" in room.ask(f"subscribe {blog.url}")
    assert room.ask("feeds") == f"town: Town news {blog.url}"

    titles = [f"Café number {number}" for number in range(7)]
    heard = announce(room, blog, *titles, lines=6)
    assert heard[0] == "[Town news] Café number 0 https://town.example/feed.xml/2"
    assert heard[5] == "[Town news] and 2 more (!more)"
    assert "number 6" in room.ask("more", 2)
    assert room.ask("more") == "There is no more."

    found = room.ask("search cafe", 3).split("\n")
    assert found[0].startswith("[Town news] Café number 6 (")
    assert found[2].endswith(f"ago) https://town.example/feed.xml/6 (4 other results: {p}more)")
    assert "number 1" in room.ask("more", 3)
    assert "number 0" in room.ask("more")
    assert room.ask('search "unclosed OR -( * AND') == "Nothing found."
    assert "number 5" in room.ask("latest town 2", 2)
    assert "8 items; fetched" in room.ask("refresh town")
    assert "1 feed; last announcement" in room.ask("status")

    links = "".join(
        f"<link rel=alternate type=application/rss+xml href={each.path} title={each.title}>"
        for each in (Blog(web, "/a", "Posts"), Blog(web, "/b", "Comments"))
    )
    web.serve("/page", f"<html><head>{links}</head></html>")
    assert "2: Comments" in room.ask(f"subscribe {web.url('/page')}")
    assert "Subscribed to Comments" in room.ask("subscribe 2")
    assert room.ask("unsubscribe town").startswith("Unsubscribed from town.")
    assert room.ask("search cafe") == "Nothing found."


def test_tuning(room, blog):
    room.ask(f"subscribe {blog.url} town")
    assert room.ask("set town template $feed_name: $title") == "Preview: town: First post"
    assert "(1 of its last 1 items would pass)" in room.ask("filter town first OR /^riv/")
    assert announce(room, blog, "Fair", "River", lines=1) == ["town: River"]

    assert "announce is now off" in room.ask("set town announce off")
    assert "Watching for: flood" in room.ask("watch --me flood")
    nick = "alice" if room.server else "you"
    assert announce(room, blog, "River again", "Flood", lines=1) == [f"{nick}: town: Flood"]
    assert room.ask("watch") == f"Watching 1: flood (for {nick})"

    assert "paused for 2h" in room.ask("pause 2h")
    announce(room, blog, "Flood, later", lines=0)
    assert re.search("paused for .*; 1 filtered.*; 1 line waiting", room.ask("status"))
    assert "Flood, later" in room.ask("resume", 2)
    assert room.ask("unwatch") == "No longer watching: flood"
    assert room.ask("quiet 22-7:30 tokyo") == "Quiet from 22:00 to 07:30, Asia/Tokyo time."

    before = room.ask("set town")
    for command, complaint in {
        "filter twon x": "no feed called twon; did you mean town?",
        "filter town /(/": "no RE2 regular expression",
        "set town interval 5s": "the shortest interval allowed here is 5m",
        "set town template $titel": "the nearest is $title",
        "set town digets daily": "did you mean digest?",
        "set town edits maybe": "either on or off",
        "subscribe": "something is missing",
        "subscribe nonsense": "not an address",
        "pause soon": "not a length of time",
        "quiet 25-3": "24-hour clock",
        "timezone Berlinn": "did you mean Europe/Berlin?",
        "latest town x": "must be a number",
        "unwatch 7": "name one of the watches",
    }.items():
        answer = room.ask(command)
        assert complaint in answer
        assert f"Example: {room.prefix}{command.split()[0]}" in answer
    assert room.ask("set town") == before


def test_rights_and_manners(chat, blog):
    chat.ask(f"subscribe {blog.url} town")
    chat.ask("set town notice on")
    announce(chat, blog, *[f"Post {number}" for number in range(5)])
    assert chat.alice.heard[-1].notice == ("#" in chat.name)
    bob = chat.server.user("bob")
    bob.join(chat.name)

    def bob_asks(*texts):
        start = len(chat.lines)
        for text in texts:
            bob.say(chat.name, text)
        return chat.next_lines(start, 1)[0]

    assert "only for a room's operators" in bob_asks("!unsubscribe town")
    if "#" in chat.name:
        bob.say(chat.name, "!help", notice=True)
    assert bob_asks("!weather", "feedhost: is nice", "feeds", "Feedhost, feeds").startswith("town:")
    assert "in private" in bob_asks("!latest 6")
    assert bob.wait_to_hear("First post").target != chat.name
    assert "say that in the room" in in_private(bob, chat, "feeds")
    chat.alice.op(chat.name, "bob")
    assert "only for my owners" in bob_asks("!part")
    assert bob_asks("!unsubscribe town").endswith("within 30 days: !subscribe town")
    for _ in range(12):
        bob.say(chat.name, "!more")
    chat.wait_to_hear("bob: slow down")
    assert "No feeds" in chat.ask("feeds")
    assert sum("slow down" in line for line in chat.lines) == 1


def test_owners_manage_rooms_from_a_private_chat_and_it_lasts(chat, blog):
    alice, other = chat.alice, chat.server.room("other")
    alice.join(other)
    assert in_private(alice, chat, f"join {other}") == f"Joining net/{other}."
    alice.wait_to_see(other, BOT)
    assert "Subscribed" in in_private(alice, chat, f"subscribe {other} {blog.url}")
    assert "name the room first" in in_private(alice, chat, "feeds")
    assert "No feeds here" in chat.ask("feeds")
    assert chat.ask("search first") == "Nothing found."
    assert "Leaving" in in_private(alice, chat, f"part {chat.name}")
    wait_for(lambda: BOT not in alice.present(chat.name), "the bot to leave")

    chat.daemon.kill()
    blog.publish("After the restart")
    chat.fh.start()
    chat.fh("refresh", "--all")
    assert alice.wait_to_hear("After the restart").target == other
    assert BOT not in alice.present(chat.name)


def test_chat_cannot_reach_a_private_address_or_pass_the_caps(fh, certificates, web, blog):
    with chat_server("ngircd", certificates) as server:
        room = Room(fh, server, prefix="@@")
        room.prefix = "@@"
        limits = {"max_subscriptions": 1, "max_watches": 1}
        fh.configure(fetch={"allow_private": []}, announce=limits)
        fh("add", blog.url)
        room.start()
        assert "private" in room.ask(f"subscribe {blog.url}")
        assert len(web.requests) == 1

        fh.configure(fetch={"allow_private": ["127.0.0.1/32"]})
        room.daemon.reload()
        room.daemon.wait_for_log("reloaded")
        secret = blog.url.replace("//", "//ann:hunter2@") + "?token=s3cr3t"
        assert "Subscribed" in room.ask(f"subscribe {secret} town")
        assert "limit of 1 feed is" in room.ask(f"subscribe {blog.url}")
        room.ask("watch one")
        assert "limit of 1 watch is" in room.ask("watch two")
        web.serve(blog.path, "Oops", status=500)
        assert "HTTP 500" in room.ask("refresh town")
        room.ask("feeds")
        room.ask("status", 2)
        said = "\n".join(room.lines + room.daemon.log)
        assert "hunter2" not in said
        assert "s3cr3t" not in said
        assert sum("net: connected" in line for line in room.daemon.log) == 1


@pytest.mark.parametrize("kind", ["ngircd", "prosody"])
def test_an_operator_works_in_private_in_their_own_rooms_only(fh, blog, kind, certificates):
    with chat_server(kind, certificates) as server:
        room = Room(fh, server, owners=[], rooms=[server.room("news"), server.room("staff")])
        staff, alice, bob = server.room("staff"), room.alice, server.user("bob")
        bob.join(staff)
        alice.join(staff)
        room.start().daemon.wait_for_log(f"{staff}: joined")
        bot = BOT if kind == "ngircd" else f"{room.name}/{BOT}"

        def ask(user, text):
            before = len(user.heard)
            user.say(bot, text)
            return wait_for(lambda: user.heard[before:], text)[0].text

        assert "Subscribed" in ask(alice, f"subscribe {room.name} {blog.url}?token=abcdef123456 a")
        assert "UTC" in ask(alice, "timezone")
        assert "UTC" in ask(alice, f"{room.name} timezone")
        for elsewhere in (staff, f"net/{staff}"):
            assert "do not see you as an operator" in ask(alice, f"watch {elsewhere} rain")
        assert "only for my owners" in ask(alice, "plugin list")
        assert room.lines == []
        assert [feed["rooms"] for feed in fh.json("feeds")] == [[room.full_name]]
        bob.join(room.name)
        assert "operator" in ask(bob, f"unsubscribe {room.name} a")
        assert len(fh.json("feeds")) == 1
