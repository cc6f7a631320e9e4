import pytest

from feedhost.config import Config
from feedhost.model import FeedhostError
from feedhost.service.shortcuts import Shortcuts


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
    config, joined = Shortcuts((address,)).apply(Config())
    assert (config.rooms(), joined) == (rooms, list(rooms))


@pytest.mark.parametrize(
    ("shortcuts", "message"),
    [
        (Shortcuts(("irc://host/#a",), owners=("alice",)), "^--owner: 'alice' is no identity"),
        (Shortcuts(("irc://host/#a",), nick="1x"), "^--nick: "),
        (Shortcuts(("irc://host:x/#a",)), "^--join: expected ircs://HOST"),
        (Shortcuts(("irc://host/,",)), "^--join takes"),
        (Shortcuts(nick="bot"), "go with --join"),
        (Shortcuts(feeds=("nonsense",)), "not an address"),
    ],
)
def test_a_mistake_names_its_option_before_anything_starts(shortcuts, message):
    with pytest.raises(FeedhostError, match=message):
        shortcuts.apply(Config())
