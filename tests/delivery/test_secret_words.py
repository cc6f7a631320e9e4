"""A room's queries say nothing of how near they are to a token that an item repeats."""

import pytest

from feedhost.actions import search, trials
from tests.delivery import test_moving_rooms
from tests.store.conftest import KINDS

town = test_moving_rooms.town
TOKEN = "Hh7yU3nWw82MjQ1t"


@pytest.mark.parametrize("town", KINDS, indirect=True)
@pytest.mark.parametrize("private", ["default", "on"])
def test_a_right_guess_is_answered_as_a_wrong_one(town, private):
    town.list_feed(town.room, "a", f"https://a.example/f?token={TOKEN}")
    town.set("a", private=private)
    town.publish("a")
    town.publish("a", "apple", link=f"https://a.example/p?token={TOKEN}")
    town.publish("a", f"pear {TOKEN}", link="https://a.example/pear")

    def answers(query):
        tried = town.do(trials.try_watch, town.room, query)
        return town.why(query), town.do(search.search, town.room, query, 5), tried

    for form in ("link:{}*", "link:token={}", "{}*", "title:{}*", "pear -{}*", "plum OR {}*"):
        assert answers(form.format("Hh7")) == answers(form.format("Hh8")), form
    for query in ("app*", "pear*", "link:a.example/pe*", "link:a.example/p apple"):
        assert len(answers(query)[1]) == 1, query
