import pytest

from feedhost.sdk import PluginError
from feedhost.sdk.testing import FakeHost

A, B, C = "irc/#a", "work/b@rooms.test", "irc/#c"


def bridged(*bridges, **settings):
    return FakeHost(__file__, {"bridges": list(bridges), **settings})


def test_lines_and_actions_cross_with_their_names():
    host = bridged(["irc/#A", B], ignore=["Noisy"])
    host.hear("!not a command", room=A)
    host.hear("waves", room=B, sender="bob", action=True)
    host.hear("beep", room=A, sender="noisy")
    host.hear("unbridged", room=C)
    assert host.said == [(B, "<alice> !not a command"), ("irc/#A", "* bob waves")]


def test_each_line_of_a_message_begins_with_the_name():
    host = bridged([A, B])
    host.hear("one two\r\n\n!plugin remove relay\u2028three", room=B)
    lines = ["<alice> one two", "<alice> !plugin remove relay", "<alice> three"]
    assert host.said == [(A, line) for line in lines]


def test_a_room_in_two_bridges_hears_each_line_once_and_passes_none_on():
    host = bridged([A, B], [B, C], [B, A])
    host.hear("one", room=A)
    host.hear("two", room=B)
    assert host.said == [(B, "<alice> one"), (A, "<alice> two"), (C, "<alice> two")]


def test_two_bridges_between_the_same_rooms_do_not_loop():
    hosts = {"one": bridged(A, B), "two": bridged(A, B)}
    for _ in range(2):
        for host in hosts.values():
            host.hear("hello", room=A)
    for name, other in (("one", "two"), ("two", "one")):
        for room, text in hosts[name].said:
            hosts[other].hear(text, room=room, sender=name)
            hosts[other].hear(f"[irc] {name}: {text}", room=A, sender="third")
    assert [host.said for host in hosts.values()] == [[(B, "<alice> hello")] * 2] * 2


@pytest.mark.parametrize("text", ["word " * 200, "語" * 400, "é" * 171])
def test_a_long_message_is_split_and_whole(text):
    host = bridged([A, B])
    host.hear(text, room=B)
    assert all(len(line.encode()) <= 350 for _, line in host.said)
    parts = [line.removeprefix("<alice> ") for _, line in host.said]
    assert "".join(parts).replace(" ", "") == text.replace(" ", "")


def test_a_paste_is_cut_short_and_says_so():
    host = bridged([A, B])
    host.hear("word " * 5000, room=B)
    assert len(host.said) == 5 and host.said[-1][1].endswith("[…]")


def test_a_bridge_without_networks_is_explained():
    with pytest.raises(PluginError, match="write bridges"):
        bridged([A, "#b"]).hear("hello", room=A)
