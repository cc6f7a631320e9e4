import pytest
from msgspec.structs import replace

from feedhost.actions import fates, lists, mixing, public, rooms, search, status, trials
from feedhost.config.duration import DAY
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import feeds
from feedhost.store.readers import mixes
from feedhost.store.schema.readers import users

TOKEN = "Zx81kQp09LmW3vT7"


@pytest.fixture(autouse=True)
def names_in_lines(town):
    town.style = replace(town.style, template="$feed_name: $title")


def found(town, query):
    hits = town.do(search.hits, town.room, town.do(search.search, town.room, query, 20))
    return sorted((hit.source.name, hit.item.entry.title) for hit in hits)


def status_of(town, name):
    (listed,) = town.do(lists.listing, [town.named(name)])
    return town.do(status.of_feed, listed, town.now)


def new_user(town):
    row = {"name": "ada", "room": Room.of_user("ada")}
    needed = (c for c in users.c if not (c.nullable or c.server_default or c.primary_key))
    row = {c.name: c.type.python_type() for c in needed if c.name not in row} | row
    return town.do(lambda conn: conn.scalar(users.insert().values(row).returning(users.c.id)))


def test_a_room_follows_a_mix_as_it_changes(town):
    town.mix("planet", "ab")
    town.publish("a", "old")
    town.follow_mix("planet")
    town.publish("a", "1")
    assert town.hears() == ["a: 1"]
    town.mix("other", "c")
    town.publish("c", "rust old")
    town.mix("planet", "bc", query="rust")
    for name in "abc":
        town.publish(name, "rust new", "go")
    assert town.hears() == ["b: rust new", "c: rust new"]
    assert town.why("go feed:b") == '"go" from b: left out by the mix\'s query: rust'
    assert "before the mix had that feed" in town.why("rust old")
    assert found(town, "go OR new") == [("b", "rust new"), ("c", "rust new")]
    assert found(town, "new feed:planet -feed:b") == [("c", "rust new")]
    assert len(town.do(search.latest, town.room, "planet", 9)) == 3
    assert town.do(trials.try_query, [town.named("planet")], "new") == (2, 3)
    town.set("planet", filter="-feed:b", template="$feed_title $feed_link")
    for name in "bc":
        town.publish(name, "rust again")
    assert town.hears() == ["c mix:planet"]
    assert status_of(town, "planet").startswith("planet: mix:planet; 2 feeds; filter: -feed:b; ")
    town.do(mixing.remove, town.do(mixes.get, "planet"), town.now)
    assert town.do(subscriptions.in_room, town.room) == []


def test_a_mix_is_not_fetched_and_its_feeds_are_awaited(town):
    town.do(rooms.set_digest, Room.parse("net/#other"), "daily", town.now)
    town.mix("planet", "a")

    def polled():
        return [(feed.url, feed.live) for feed in town.do(feeds.scheduled)]

    town.follow_mix("planet")
    assert polled() == [("https://a.example/", True)]
    town.do(lists.unsubscribe, [town.named("planet")], town.now)
    assert polled() == [("https://a.example/", False)]


def test_nothing_is_said_twice(town):
    town.follow("a", filter="-mixed", edits="on", template="direct: $title")
    for name in ("one", "two"):
        town.mix(name, "ab")
        town.follow_mix(name)
        town.set(name, edits="on")
    town.publish("a", "both", "mixed")
    town.publish("b", "copy", link="https://a.example/mixed")
    assert town.hears() == ["direct: both", "a: mixed"]
    assert town.why("copy").endswith("as the same link came from a")
    town.publish("a", "both", summary="Edited")
    assert town.hears() == ["(updated) direct: both"]
    town.now += DAY
    assert town.hears() == []


def test_a_digest_and_a_fold_group_a_mix_by_its_feeds(town):
    town.style = replace(town.style, burst=2, web_url="https://feeds.example")
    town.mix("planet", "ab")
    town.follow_mix("planet")
    town.publish("a", *"123")
    town.publish("b", "4")
    *_, fold = town.hears()
    assert fold.startswith("[Planet] and 2 more")
    groups = town.do(public.folded, fold.rpartition("/")[2], 0, 9).groups
    assert [(each.source.title, each.item.entry.title) for (each,) in groups] == [
        ("a", "3"),
        ("b", "4"),
    ]
    town.do(rooms.set_digest, town.room, "daily", town.now)
    town.publish("a", "5", "6")
    town.publish("b", "7")
    town.now += DAY
    assert town.hears()[1:] == ["[a] 2 items: 5 · 6", "b: 7"]


def test_a_followed_mix_is_no_feed_for_another_mix(town):
    town.mix("planet", "a")
    town.follow_mix("planet")
    town.feed_ids["p"] = town.named("planet").feed_id
    with pytest.raises(FeedhostError, match="only a room can follow"):
        town.mix("outer", "p")


def test_whose_mixes_a_room_may_follow(town):
    town.mix("ours", "a", public=False)
    town.mix("hers", "b", public=False, user_id=new_user(town))
    for name, trusted in (("ours", False), ("hers", False), ("hers", True), ("none", True)):
        with pytest.raises(FeedhostError, match="that this room may follow"):
            town.follow_mix(name, trusted)
    town.follow_mix("ours", trusted=True)
    town.publish("a", "1")
    assert town.hears() == ["a: 1"]


@pytest.mark.parametrize("digest", ["off", "daily"])
def test_a_mix_that_is_made_private_gives_nothing_more(town, digest):
    town.do(rooms.set_digest, town.room, digest, town.now)
    town.mix("planet", "a")
    town.follow_mix("planet")
    town.publish("a", "waiting")
    town.mix("planet", "a", public=False)
    town.publish("a", "later")
    town.now += DAY
    assert (town.hears(), town.next(), found(town, "waiting OR later")) == ([], None, [])
    assert "made private" in status_of(town, "planet")
    assert town.why("https://a.example/later").startswith("Not in any feed")
    assert "was made private" in town.why("https://a.example/waiting")


def test_a_private_feed_shows_no_more_than_its_mix_does(town):
    town.list_feed(Room.of_user("ada"), "club", f"https://club.example/feed?token={TOKEN}")
    town.publish("club")
    town.mix("hers", ["club"], query="open", user_id=new_user(town))
    town.follow_mix("hers")
    followed = town.named("hers")
    town.do(lambda conn: subscriptions.change(conn, followed.id, private=False))
    town.do(rooms.watch, town.room, "closed", None, 9, town.now)
    town.style = replace(town.style, template="$title $link $feed_link")
    town.publish("club", "open", link=f"https://club.example/open?token={TOKEN}&page=1")
    town.publish("club", "closed")
    assert town.hears() == ["open https://club.example/open?page=1 mix:hers"]
    assert town.why("https://club.example/open?page=1").startswith('"open" from club: announced')
    assert town.why("closed").startswith("Not in any")
    assert town.why("club.example/closed") == "That item from club: left out by the mix's query"
    assert [each.title for each in town.do(fates.recent, town.room, town.now)] == ["open"]
