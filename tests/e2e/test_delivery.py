"""Every new item reaches its room, once, whatever falls over."""

import random
import threading
from collections import Counter

import pytest

from tests.e2e.harness import Blog
from tests.e2e.rooms import BOT, Room, chat_server
from tests.servers.process import wait_for


@pytest.mark.parametrize("kind", ["ngircd", "inspircd"])
def test_one_command_from_nothing_to_a_channel(fh, certificates, blog, kind):
    (fh.home / "feedhost.toml").unlink()
    fh.environment["SSL_CERT_FILE"] = str(certificates / "ca.pem")
    with chat_server(kind, certificates) as server:
        alice = server.user("alice")
        alice.join("#room")
        arguments = ["--join", f"{server.url}/#Room", "--feed", blog.url]
        daemon = fh.start(*arguments)
        daemon.wait_for_log("follows Town news")
        blog.publish("東京" * 300, "A\u202eB &#1;ACTION&#1;&#13;&#10;QUIT &#2;&#3;4")
        fh("refresh", "--all")
        alice.wait_to_hear("/feed.xml/3")
        long, hostile = alice.texts("#room")
        assert long.endswith("… https://town.example/feed.xml/2")
        assert hostile.isprintable()
        assert "already running" in fh.fails("run")

        assert daemon.stop() == 0
        blog.publish("While it was down")
        fh.start(*arguments)
        fh("refresh", "--all")
        alice.wait_to_hear("While it was down")
        assert len(alice.texts("#room")) == 3
        assert len(fh.json("feeds")) == 1


def test_one_daemon_serves_irc_and_xmpp_with_one_fetch(fh, certificates, web, blog):
    with chat_server("inspircd", certificates) as irc, chat_server("prosody", certificates) as xmpp:
        irc.register(BOT, "sesame")
        channel = Room(fh, irc, password="sesame")
        settings = fh.config["chat"]["net"]
        muc = Room(fh, xmpp)
        fh.configure(chat={"irc": settings})
        channel.daemon = muc.start().daemon
        for room in ("irc/#news", muc.full_name):
            fh("add", blog.url, "--to", room)
        blog.publish("For both")
        fh("refresh", "--all")
        assert channel.wait_to_hear("For both") == muc.wait_to_hear("For both")
        assert len(web.requests) == 3


def test_what_comes_while_the_server_is_down_waits_and_folds(fh, certificates, blog):
    with chat_server("ngircd", certificates) as server:
        room = Room(fh, server).start()
        room.ask(f"subscribe {blog.url}")
        room.ask("pause")
        server.stop()
        blog.publish(*(f"Post {number}" for number in range(50)))
        fh("refresh", "--all")
        assert "50 lines waiting" in fh("status")
        server.start()
        room.enter()
        room.alice.wait_to_see(room.name, BOT)
        assert "and 45 more" in room.ask("resume", 7)


def test_a_moderated_channel_gets_its_lines_once_we_may_speak(fh, certificates, blog):
    with chat_server("ngircd", certificates) as server:
        room = Room(fh, server).start()
        room.ask(f"subscribe {blog.url}")
        room.alice.moderate(room.name)
        blog.publish("Muted")
        fh("refresh", "--all")
        wait_for(lambda: "1 refused (" in fh("status"), "the refusal to show")
        room.alice.op(room.name, BOT)
        room.wait_to_hear("Muted")


@pytest.mark.parametrize(("kind", "full"), [("ngircd", 110), ("prosody", 55)])
def test_soak_kill_9_loses_nothing(fh, certificates, web, soak, kind, full):
    kills = full if soak else 4
    chance = random.Random(kills)
    blogs = [Blog(web, f"/{number}") for number in range(2)]
    with chat_server(kind, certificates) as server:
        room = Room(fh, server)
        names = [room.name, server.room("second")]
        room.alice.join(names[1])
        fh.configure(fetch={"interval": "1s"}, announce={"burst": 0, "template": "$title"})
        for blog, name in zip(blogs, names, strict=True):
            fh("add", blog.url, "--to", f"net/{name}")

        def repeats(name):
            return sum(count - 1 for count in Counter(room.alice.texts(name)).values())

        for kill in range(kills):
            before = [repeats(name) for name in names]
            heard, fetched = len(room.alice.heard), len(web.requests)
            for blog in blogs:
                blog.publish(*(f"{kill}.{number}" for number in range(12)))
            daemon = fh.start(wait=False)
            # The moment falls in start-up, in a poll, or among the lines being sent.
            moment = chance.choice([(0, 0, 0.6), (0, 1, 0.05), (1, 0, 0.04), (1, 0, 0.04)])
            wait_for(
                lambda m=moment, h=heard, f=fetched: (
                    len(room.alice.heard) >= h + m[0] and len(web.requests) >= f + m[1]
                ),
                "the daemon to get going",
            )
            killer = threading.Timer(chance.uniform(0, moment[2]), daemon.process.kill)
            killer.start()
            killer.join()
            daemon.kill()
            room.alice.sync()
            assert all(repeats(name) - was <= 1 for name, was in zip(names, before, strict=True))

        fh.start()
        fh("refresh", "--all")
        fh.wait_until_all_is_said()
        room.alice.sync()
        for blog, name in zip(blogs, names, strict=True):
            titles = [post["title"] for post in blog.posts[1:]]
            assert list(dict.fromkeys(room.alice.texts(name))) == titles
            print(f"{kind}: {kills} kills, {len(titles)} items, {repeats(name)} repeated")
            assert repeats(name) <= (0 if kind == "prosody" else kills)
