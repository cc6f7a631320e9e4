"""Digests, folds, edits and fates in the room's language, and notices in each owner's."""

import pytest

from feedhost.actions import rooms
from feedhost.config.duration import DAY
from feedhost.delivery.relaying import _notice
from feedhost.language import speaking
from feedhost.problems import Problem
from tests.pseudo_locale import english_in


def lines_of_every_kind(town):
    for name in "abcdefghijk":
        town.follow(name, edits="on")
    town.set("k", digest="hourly")
    town.publish("a", *"1234567")
    town.publish("k", "8")
    lines = town.hears()
    town.do(rooms.set_digest, town.room, "daily 09:00", town.now)
    for name in "abcdefghij":
        town.publish(name, *(f"{name}{n}" for n in range(5)))
    town.now += DAY
    lines += town.hears()
    town.do(rooms.set_digest, town.room, "off", town.now)
    town.publish("a", "1", summary="2")
    return lines + town.hears()


def test_a_room_hears_its_own_language(town, pseudo):
    town.do(rooms.set_language, town.room, pseudo)
    lines = lines_of_every_kind(town)
    assert {word for line in lines for word in english_in(line)} == {"more"}
    assert sum("⟦" in line for line in lines) == 10
    with speaking(pseudo):
        fates = [town.why(f"title:{title}") for title in ("1", "7", "a4", "j0")]
    assert {word for line in fates for word in english_in(line)} == {"UTC"}


def test_a_room_never_hears_the_language_of_whoever_caused_its_line(town, pseudo):
    with speaking(pseudo):
        assert not [line for line in lines_of_every_kind(town) if "⟦" in line]


@pytest.mark.parametrize("stored", ["Plugin a: {it} failed", '"quoted"', "404"])
def test_a_notice_that_was_stored_as_a_sentence_is_still_told(stored):
    assert _notice(stored) == Problem.quoting(stored)
