import pytest

from feedhost.config import ChatSettings, Config
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.service.run_options import RunOptions


@pytest.mark.parametrize(
    ("address", "rooms"),
    [
        ("ircs://irc.libera.chat/#News", {"libera/#news": None}),
        ("IRCS://irc.libera.chat:6697/news/", {"libera/#news": None}),
        ("ircs://irc.libera.chat##news", {"libera/##news": None}),
        ("ircs://irc.libera.chat/%23a, #b,", {"libera/#a": None, "libera/#b": None}),
        ("irc://[::1]/#a?key=word", {"localhost/#a": "word"}),
        ("matrix://bot@example.org/#News:example.org", {"example/#News:example.org": None}),
        ("matrix://bot@example.org/!AbC,%23b:c", {"example/!AbC": None, "example/#b:c": None}),
        ("xmpp://bot@example.org/News@rooms.a.org", {"example/news@rooms.a.org": None}),
    ],
)
def test_join_as_it_is_typed(address, rooms, monkeypatch):
    monkeypatch.setenv("FEEDHOST_PASSWORD", "secret")
    config, joined = RunOptions((address,)).apply(Config())
    assert (config.rooms(), joined) == (rooms, list(map(Room.parse, rooms)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (RunOptions(("irc://host/#a",), owners=("alice",)), "^--owner: 'alice' is no identity"),
        (RunOptions(("irc://host/#a",), nick="1x"), "^--nick: "),
        (RunOptions(("irc://host:x/#a",)), "^--join: expected ircs://HOST"),
        (RunOptions(("irc://host/,",)), "^--join takes"),
        (RunOptions(("matrix:r/a:b.org",)), "must have exactly one matrix:// network"),
        (RunOptions(("matrix://bot:secret@b.org/#a:b.org",)), "^--join: (?!.*secret)"),
        (RunOptions(("ircss://host/#a",)), "^--join: expected ircs://HOST"),
        (RunOptions(nick="bot"), "go with --join"),
        (RunOptions(feeds=("nonsense",)), "not an address"),
    ],
)
def test_a_mistake_names_its_option_before_anything_starts(options, message):
    with pytest.raises(FeedhostError, match=message):
        options.apply(Config())


@pytest.mark.parametrize(
    ("address", "room"),
    [
        ("matrix:r/news:example.org?action=join", "home/#news:example.org"),
        ("matrix:roomid/AbC:example.org?via=example.org", "home/!AbC:example.org"),
        ("matrix:#news:example.org", "home/#news:example.org"),
    ],
)
def test_a_rooms_own_link_joins_it_on_the_configured_network(address, room):
    config = Config(chat={"home": ChatSettings("matrix://bot@example.org", token="abc")})
    assert RunOptions((address,)).apply(config)[1] == [Room.parse(room)]
