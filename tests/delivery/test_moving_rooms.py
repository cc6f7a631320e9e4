"""Whatever was waiting when a room moved is said once, and nothing is said again."""

import random
from contextlib import closing
from copy import copy

import pytest
from sqlalchemy import select

from feedhost.actions import lists, moving_rooms, rooms
from feedhost.actions.naming import one_named
from feedhost.actions.subscription_settings import set_option
from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.delivery.render import Style
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import fold_pages, folds, subscriptions
from feedhost.store.announcing import rooms as stored
from feedhost.store.content import feeds
from feedhost.store.engine.database import Database
from feedhost.store.schema import metadata
from feedhost.store.schema.values import RoomColumn
from tests.delivery.conftest import Town
from tests.store.conftest import KINDS, new_url

THERE = Room.parse("work/news@rooms.example")


@pytest.fixture
def town(request, tmp_path):
    with closing(
        Database(Home(tmp_path), new_url(getattr(request, "param", "sqlite")))
    ) as database:
        yield Town(database)


def elsewhere(town, room=THERE):
    other = copy(town)
    other.room = room
    return other


def carry(town, action, target=THERE):
    return town.do(action, Config(), town.room, target, town.now)


def tables_that_name(conn, room):
    columns = (c for table in metadata.tables.values() for c in table.c)
    named = (c for c in columns if isinstance(c.type, RoomColumn))
    return {c.table.name for c in named if conn.scalar(select(c).where(c == room))}


@pytest.mark.parametrize("town", KINDS, indirect=True)
@pytest.mark.parametrize("action", [moving_rooms.move, moving_rooms.copy])
def test_all_that_a_room_has_goes_along(town, action):
    town.follow("a", filter="-dull", template="$title!")
    town.follow("b")
    town.follow("gone")
    town.do(lambda conn: lists.unsubscribe(conn, [one_named(conn, town.room, "gone")], town.now))
    town.publish("a", "heard", "dull")
    town.publish("b", *(f"burst{n}" for n in range(7)))
    assert len(town.hears()) == 7
    town.do(rooms.watch, town.room, "zebra", "ann", 50, town.now, True)
    town.do(rooms.set_quiet_hours, town.room, "03:00-04:00 Berlin", town.now)
    town.do(rooms.pause, town.room, "", town.now)
    town.publish("a", "waiting")
    before = town.do(tables_that_name, town.room)

    assert (
        "2 feeds and 1 watch from net/#town to work/news@rooms.example, with 1 line waiting."
        in (carry(town, action))
    )
    there = elsewhere(town)
    assert town.do(tables_that_name, THERE) == before
    assert town.do(tables_that_name, town.room) == (
        before if action is moving_rooms.copy else set()
    )
    assert there.hears() == []
    assert town.do(rooms.resume, THERE).timezone == "Europe/Berlin"
    assert there.hears() == ["waiting!"]
    there.publish("b", "the same story", link="https://a.example/heard")
    assert there.hears() == []
    assert town.do(fold_pages.get, town.do(folds.last_fold, THERE, None).fold)
    town.do(rooms.open_fold, THERE, None, 0, 5, town.now)
    assert there.hears() == ["burst5", "burst6"]
    assert bool(town.do(folds.last_fold, town.room, None)) == (action is moving_rooms.copy)
    [watch] = town.do(stored.watches_in, [THERE])
    assert (watch.query, watch.mention, watch.urgent) == ("zebra", "ann", True)


def test_the_targets_own_things_stay(town):
    town.follow("a", template="ours $title")
    town.follow("b")
    town.do(rooms.set_quiet_hours, town.room, "03:00-04:00 Tokyo", town.now)
    town.publish("a", "only we wait for it")
    there = elsewhere(town)
    refs = [FeedRef("https://a.example/", "a"), FeedRef("https://other.example/", "b")]
    town.do(lambda conn: lists.import_feeds(conn, THERE, refs, town.now, trusted=False))
    town.do(rooms.set_quiet_hours, THERE, "05:00-06:00", town.now)
    town.publish("a", "heard there")
    assert there.hears() == ["heard there"]
    town.publish("a", "both wait")

    answer = carry(town, moving_rooms.move)
    assert "keeps its own quiet hours, time zone, settings for a. There, b is called b-2." in answer
    assert there.hears() == ["only we wait for it", "both wait"]


@pytest.mark.parametrize("seed", range(2))
def test_no_item_is_lost_or_said_twice(town, seed):
    dice, places = random.Random(seed), [elsewhere(town, Room.parse(f"net/#{n}")) for n in "xyz"]
    for place in places:
        place.style = Style("$title", 0, "!", None)
    here, heard, published = places[0], [], []
    here.follow("a")
    here.follow("b", filter="item")
    for number in range(30):
        published.append(f"item {number}")
        here.publish(dice.choice("ab"), published[-1])
        if dice.random() < 0.3:
            heard += here.hears()
        if dice.random() < 0.3:
            target = dice.choice([each for each in places if each is not here])
            for action in [moving_rooms.copy, moving_rooms.move][dice.randrange(2) :]:
                carry(here, action, target.room)
            here = target
    assert heard + [line for place in places for line in place.hears()] == published


def test_a_private_mark_outlasts_the_room(town):
    town.follow("a")
    other = elsewhere(town)
    other.follow("a")
    mine = town.do(one_named, town.room, "a")
    town.do(set_option, mine, "private", "on", Config(), town.now)
    assert town.do(moving_rooms.remove, Config(), town.room, town.now) == (
        "Removed net/#town, with 1 feed."
    )
    town.do(feeds.reconsider, [mine.feed_id], town.now)
    assert town.do(subscriptions.in_room, THERE)[0].feed_private
    assert not town.do(tables_that_name, town.room)
    with pytest.raises(FeedhostError, match="I know no room"):
        town.do(moving_rooms.remove, Config(), town.room, town.now)
