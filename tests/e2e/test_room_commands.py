"""A room's commands on the command line."""

from tests.e2e.rooms import Room
from tests.servers.irc import Ngircd

NETWORKS = {"libera": {"url": "irc://127.0.0.1:9", "rooms": ["#news", "#dev"]}}


def test_the_command_line_gives_chats_answers(fh):
    fh.configure(chat=NETWORKS)
    news = ("--room", "libera/#News")
    assert "Watching for: rust -game" in fh("watch", "rust", "-game", "--mention", "alice", *news)
    assert fh("watch", "libera/#news") == "Watching 1: rust -game (for alice)\n"
    assert (
        fh("quiet", "22-8", "Berlin", *news) == "Quiet from 22:00 to 08:00, Europe/Berlin time.\n"
    )
    assert "paused until someone says resume" in fh("pause", *news)
    assert "Example: feedhost unwatch all" in fh.fails("watch", "off", *news)


def test_a_room_is_never_guessed_wrong(fh, blog):
    fh("add", blog.url, "--to", "libera/news")
    fh.configure(chat=NETWORKS)
    assert fh("room", "remove", "libera/news") == "Removed libera/news, with 1 feed.\n"
    assert "libera/#dev, libera/#news" in fh.fails("pause")
    assert "did you mean libera/#news?" in fh.fails("pause", "--room", "libera/#nwes")
    assert "did you mean libera?" in fh.fails("add", blog.url, "--to", "liberra/#news")
    assert "liberra" not in fh("status")


def test_a_room_moves_to_another_network_and_a_mistyped_one_is_removed(fh, blog, certificates):
    with Ngircd(certificates) as server:
        room = Room(fh, server).start()
        fh("add", blog.url, "--name", "town")
        fh("pause", "--room", "console")
        blog.publish("Held back")
        fh("refresh", "town")
        assert "with 1 line waiting. It is paused" in room.ask("room move console #news")
        room.say("!resume")
        room.wait_to_hear("Held back")
        assert not [line for line in room.daemon.lines + room.lines if "First post" in line]

        assert fh("join", "net/#nwes") == "Joining net/#nwes.\n"
        room.daemon.wait_for_log("net/#nwes: joined")
        assert fh("room", "remove", "net/#nwes") == "Removed net/#nwes, with 0 feeds.\n"
        assert [each["room"] for each in fh.json("status")[0]["rooms"]] == ["net/#news"]
        assert fh("part", "net/#news") == "Leaving net/#news.\n"
        room.daemon.wait_for_log("net/#news: parted by an owner")
