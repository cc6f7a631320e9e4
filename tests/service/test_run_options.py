import pytest

from feedhost.config import Config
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
    ],
)
def test_join_as_it_is_typed(address, rooms):
    config, joined = RunOptions((address,)).apply(Config())
    assert (config.rooms(), joined) == (rooms, list(map(Room.parse, rooms)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (RunOptions(("irc://host/#a",), owners=("alice",)), "^--owner: 'alice' is no identity"),
        (RunOptions(("irc://host/#a",), nick="1x"), "^--nick: "),
        (RunOptions(("irc://host:x/#a",)), "^--join: expected ircs://HOST"),
        (RunOptions(("irc://host/,",)), "^--join takes"),
        (RunOptions(nick="bot"), "go with --join"),
        (RunOptions(feeds=("nonsense",)), "not an address"),
    ],
)
def test_a_mistake_names_its_option_before_anything_starts(options, message):
    with pytest.raises(FeedhostError, match=message):
        options.apply(Config())
