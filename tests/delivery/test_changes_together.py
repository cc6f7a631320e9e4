"""Digests, mixes and fates, as a room's settings, feeds and name change around them."""

import pytest

from feedhost.actions import changing, known_rooms, lists, moving_rooms, resuming, rooms, status
from feedhost.actions.lists import import_feeds
from feedhost.config.duration import DAY, HOUR
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import addresses, feeds, history
from feedhost.store.content.feeds import Feed
from tests.delivery.test_moving_rooms import THERE, carry, elsewhere


def tell(town, action, text):
    town.do(action, town.room, text, town.now)


@pytest.mark.parametrize(
    "change, hours",
    [
        (lambda town: tell(town, rooms.set_timezone, "Tokyo"), 33),
        (lambda town: tell(town, rooms.set_quiet_hours, "1-2 Tokyo"), 33),
        (lambda town: town.set("a", digest="daily"), 33),
        (lambda town: town.set("a", digest="hourly"), 13),
        (lambda town: tell(town, rooms.set_timezone, "UTC"), 18),
    ],
)
def test_a_change_sets_off_no_digest(town, change, hours):
    start = town.now
    tell(town, rooms.set_digest, "daily 18:00")
    town.follow("a")
    town.publish("a", "one")
    town.now += 12 * HOUR
    change(town)
    assert town.next() == start + hours * HOUR


def test_a_feed_that_returns_to_the_rooms_digest_waits_for_the_next(town):
    start = town.now
    tell(town, rooms.set_digest, "daily 03:00")
    town.follow("a", digest="daily")
    town.publish("a", "one")
    town.now += 5 * HOUR
    town.set("a", digest="default")
    assert town.next() == start + DAY + 3 * HOUR


def test_the_same_time_again_does_not_put_off_a_digest_that_is_due(town):
    tell(town, rooms.set_digest, "daily 18:00")
    town.follow("a")
    town.publish("a", "one")
    town.now += 19 * HOUR
    tell(town, rooms.set_digest, "daily 18:00 UTC")
    assert town.hears()[1:] == ["one"]


@pytest.mark.parametrize("action", [moving_rooms.move, moving_rooms.copy])
def test_what_another_room_gathered_waits_for_this_ones_next_digest(town, action):
    start = town.now
    tell(town, rooms.set_digest, "daily 18:00")
    tell(elsewhere(town), rooms.set_digest, "daily 03:00")
    town.follow("a")
    town.publish("a", "one")
    town.now += 5 * HOUR
    carry(town, action)
    assert elsewhere(town).next() == start + DAY + 3 * HOUR


def test_a_copy_does_not_claim_what_the_original_said(town):
    town.follow("a")
    town.publish("a", *(f"item{n}" for n in range(7)))
    town.hears()
    carry(town, moving_rooms.copy)
    there = elsewhere(town)
    assert "announced at" in town.why("item0") and "folded" in town.why("item6")
    assert "copied from" in there.why("item0") and "copied from" in there.why("item6")
    assert town.do(status.of_rooms, town.now, THERE)[0].last_sent is None
    town.do(rooms.open_fold, THERE, None, 0, 5, town.now)
    assert there.hears() == ["item5", "item6"] and "announced at" in there.why("item6")

    carry(there, moving_rooms.move, last := Room.parse("net/#last"))
    there = elsewhere(town, last)
    assert "copied from" in there.why("item0")
    town.do(lists.unsubscribe, [there.named("a")], town.now)
    assert "copied from" in there.why("https://a.example/item0")


def test_a_mix_that_is_taken_back_replays_nothing_of_a_feed_that_moved(town):
    town.mix("planet", ["a"])
    town.follow_mix("planet")
    town.publish("a", "heard")
    assert town.hears() == ["heard"]
    town.publish("a", "waiting")
    town.do(lists.unsubscribe, [town.named("planet")], town.now)
    town.publish("a", "missed")
    followers = town.do(subscriptions.of_feeds, [town.feed_ids["a"]])
    in_mix = [each for each in followers if not each.room.is_spoken_to]
    town.do(changing.take_address, in_mix, "https://new.example/", "", town.now)
    town.do(history.copy_some)
    town.follow_mix("planet")
    assert town.hears() == ["waiting", "missed"]


def test_of_many_feeds_that_move_at_once_only_a_shared_one_is_copied(town):
    for name in "abc":
        town.follow(name)
    elsewhere(town).follow("b")
    before = list(town.do(feeds.get, [town.feed_ids[name] for name in "abc"]).values())
    moves = [addresses.Move(f, [town.room], Feed(0, f"{f.url}new", "")) for f in before]
    ids = town.do(addresses.change, moves, town.now, town.now)
    assert [new == old.id for new, old in zip(ids, before, strict=True)] == [True, False, True]
    assert [town.named(name).url for name in "abc"] == [each.to.url for each in moves]
    assert elsewhere(town).named("b").url == "https://b.example/"


def test_a_feed_whose_plugin_is_gone_is_failing(town):
    refs = [FeedRef("plugin:ci/builds", "builds")]
    town.do(lambda conn: import_feeds(conn, town.room, refs, town.now, trusted=True))
    [room] = town.do(status.of_rooms, town.now, town.room)
    assert room.pushed == 0 and "ci is not installed" in room.failing["builds"]
    [listed] = town.do(lists.listing, [town.named("builds")])
    assert "pushed" not in town.do(status.of_feed, listed, town.now)


@pytest.mark.parametrize("typed", ["icr", "irk"])
def test_a_slip_in_a_short_networks_name_is_refused(typed):
    with pytest.raises(FeedhostError, match="did you mean irc"):
        known_rooms.check_network(Room.on(typed, "#news"), ["irc"])


def test_a_move_says_that_the_targets_feeds_get_the_digest(town):
    tell(town, rooms.set_digest, "daily 18:00")
    elsewhere(town).follow("b")
    assert "Its own feeds now have the digest of net/#town." in carry(town, moving_rooms.move)


def test_undoing_promises_no_news_of_a_feed_that_is_still_paused(town):
    town.follow("a")
    back = town.do(rooms.pause_feed, town.named("a"), "2h", town.now)
    assert resuming.what_came_back(back, town.now).endswith("It is still paused for 2h.")
