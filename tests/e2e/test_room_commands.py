"""A room's commands on the command line."""

from tests.e2e.rooms import Room
from tests.servers.irc import Ngircd

NETWORKS = {"libera": {"url": "irc://127.0.0.1:9", "rooms": ["#news", "#dev"]}}


def test_the_command_line_gives_chats_answers(fh):
    fh.configure(chat=NETWORKS)
    news = ("--room", "libera/#News")
    assert fh("watch", "rust", "-game", "--mention", "alice", *news) == (
        "Watching for: rust -game (mentioning alice)\n"
    )
    assert fh("watch", "libera/#news") == "Watching 1: rust -game (for alice)\n"
    assert (
        fh("quiet", "22-8", "Berlin", *news) == "Quiet from 22:00 to 08:00, Europe/Berlin time.\n"
    )
    assert "paused until someone says resume" in fh("pause", *news)
    assert "Example: feedhost unwatch all" in fh.fails("watch", "off", *news)


def test_a_room_is_never_guessed_wrong(fh, blog):
    fh.configure(chat=NETWORKS)
    assert "libera/#dev, libera/#news" in fh.fails("pause")
    assert "did you mean libera/#news?" in fh.fails("pause", "--room", "libera/#nwes")
    assert "did you mean libera?" in fh.fails("add", blog.url, "--to", "liberra/#news")
    assert "liberra" not in fh("status")


def test_a_running_daemon_joins_and_parts(fh, certificates):
    with Ngircd(certificates) as server:
        room = Room(fh, server).start()
        assert fh("join", "net/#other") == "Joining net/#other.\n"
        room.daemon.wait_for_log("net/#other: joined")
        assert fh("part", "net/#news") == "Leaving net/#news.\n"
        room.daemon.wait_for_log("net/#news: parted by an owner")
