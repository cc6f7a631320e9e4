"""Every new item reaches its room, once, whatever falls over."""

import pytest

from tests.e2e.rooms import BOT, Room, chat_server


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
