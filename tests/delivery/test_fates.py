"""`why`, and the counts of `status NAME`."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace
from sqlalchemy import func, select

from feedhost.actions import fates, lists, rooms
from feedhost.actions.why import why
from feedhost.config.duration import DAY, HOUR
from feedhost.config.home import Home
from feedhost.delivery.planning import Announcement
from feedhost.model import Entry
from feedhost.polling.schedule import Attempt
from feedhost.problems import Problem
from feedhost.room import Room
from feedhost.store.announcing import outbox
from feedhost.store.announcing.fates import Fate
from feedhost.store.engine.database import Database
from feedhost.store.schema.fates import fates as table
from tests.delivery.conftest import Town
from tests.delivery.test_digests import sweep
from tests.delivery.test_followed_mixes import status_of
from tests.store.conftest import new_url


def test_why_tells_what_decided_it_at_the_time(town):
    town.follow("a", filter="-sport")
    town.follow("b", announce="off")
    town.follow("c")
    town.do(rooms.set_timezone, town.room, "Berlin", town.now)
    town.publish("a", "sport", "news")
    town.publish("b", "muted")
    town.publish("c", "copy", link="https://a.example/news")
    town.publish("c", *"1234567")
    town.hears()
    town.set("a", filter="off")
    town.set("b", announce="on")
    town.now += DAY
    said = '"news" from a: announced at 01:00 CET on Fri 1 Jan'
    copy = '"copy" from c: not announced, as the same link came from a'
    assert {text: town.why(text) for text in ("sport", "muted", "copy", "title:7")} == {
        "sport": '"sport" from a: filtered out by: -sport',
        "muted": '"muted" from b: not announced, as announce was off',
        "copy": copy,
        "title:7": '"7" from c: folded into "and 2 more" at 01:00 CET on Fri 1 Jan',
    }
    for link in ("https://a.example/news", "<http://www.a.example/news/?utm_source=x#top>"):
        assert town.why(link) == f"{said}. {copy}"
    assert town.why("https://a.example/new") == (
        "Not in any of this room's feeds as of the last fetch of a, 1d ago."
    )


def test_why_tells_what_holds_an_item(town):
    town.follow("a")
    town.publish("a", "news")

    def answer():
        return town.why("news").partition(": ")[2]

    assert answer() == "waiting to be said since 00:00 UTC (not connected to net)"
    town.do(rooms.set_quiet_hours, town.room, "22-8", town.now)
    assert answer() == "held for quiet hours until 08:00 UTC"
    town.do(rooms.pause, town.room, "", town.now)
    assert answer() == "held by the room's pause until someone says resume"
    town.do(rooms.resume, town.room)
    town.do(rooms.pause_feed, town.named("a"), "9h", town.now)
    assert answer() == "held by the pause of a until 09:00 UTC"
    town.now += 9 * HOUR
    town.do(outbox.mark_refused, town.next().row, Problem.quoting("banned"), town.now + 1)
    assert answer() == "refused by the server (banned), and will be tried again"
    town.now += 1
    town.hears()
    assert answer() == "announced at 09:00 UTC, 9h after it was found"
    town.do(rooms.set_digest, town.room, "daily 18:00", town.now)
    town.publish("a", "later", "last")
    assert town.why("later").endswith("held for the digest until 18:00 UTC")
    town.now += 9 * HOUR
    town.hears()
    assert town.why("later").endswith("in the digest of 18:00 UTC")


def test_why_tells_of_old_items_and_of_edits(town):
    town.list_feed(town.room, "a")
    town.publish("a", "first", published=1_700_000_000)
    town.entries["a"] = {
        "archive": Entry("archive", "archive", published=1_500_000_000)
    } | town.entries["a"]
    town.publish("a", "news", published=1_790_000_000)
    assert town.hears() == ["news"]
    assert "first fetched" in town.why("first")
    assert "it was old" in town.why("archive")
    for settings, text in (
        ({"edits": "off"}, "not announced, as edits were off"),
        ({"edits": "on", "filter": "-wrong"}, "filtered out by: -wrong"),
        ({"filter": "off"}, "announced at 03:00 UTC"),
    ):
        town.now += HOUR
        town.set("a", **settings)
        town.publish("a", "news", summary=f"Wrong at {town.now}")
        town.hears()
        assert town.why("news").endswith(f":00 UTC: {text}")


def test_why_says_that_a_feed_is_failing(town):
    town.follow("a")
    town.publish("a", "news")
    town.poll("a", Attempt(Problem.quoting("HTTP 500")))
    assert town.why("news").startswith('"news" from a: waiting')
    assert "; 1 feed failing" in town.why("https://a.example/missing")


def test_why_knows_nothing_of_other_rooms(town):
    town.follow("a")
    town.list_feed(Room.parse("net/#other"), "b")
    town.publish("b")
    town.publish("b", "theirs")
    assert town.why("theirs") == town.why("nothing") == town.why("https://b.example/theirs")


def test_why_remembers_a_feed_that_was_left(town):
    town.follow("a")
    town.publish("a", "said")
    town.hears()
    town.publish("a", "unsaid")
    town.do(lists.unsubscribe, [town.named("a")], town.now)
    assert town.why("https://a.example/said") == (
        "That item from a feed that the room no longer gets: announced at 00:00 UTC"
    )
    assert town.why("https://a.example/unsaid").endswith("when the room unsubscribed")


def test_status_tells_feeds_apart(town):
    for name, settings in {"a": {"filter": "x"}, "b": {"digest": "daily"}, "c": {}}.items():
        town.follow(name, **settings)
        town.publish(name, "x", "y", "z")
    town.do(rooms.pause_feed, town.named("c"), "2h", town.now)
    town.hears()
    assert "; filter: x; of the last 3, 1 announced, 2 filtered out" in status_of(town, "a")
    assert "; daily digest; of the last 3, 3 held for the digest" in status_of(town, "b")
    assert "; paused for 2h; of the last 3, 3 held by the pause" in status_of(town, "c")


def test_a_days_filtered_items_take_one_row_which_is_deleted_in_time(town):
    def rows():
        return town.do(lambda conn: conn.scalar(select(func.count()).select_from(table)))

    town.follow("a", filter="nothing")
    for number in range(20):
        town.publish("a", f"post{number}")
        town.now += HOUR
    assert rows() == 1
    town.now += 8 * DAY
    sweep(town)
    assert rows() == 0
    assert town.why("post19").endswith("found 8d ago, and fates are kept for 7d")
    sweep(town, kept_for=DAY)
    assert town.why("https://a.example/post3") == "That link was in a, but its item is not kept."


class Life:
    """Random things happen to a room, and this keeps its own count of what the room heard."""

    def __init__(self, town, chance):
        self.town, self.chance = town, chance
        self.titles, self.heard, self.links = [], Counter(), ["https://news.example/0"]
        town.style = replace(town.style, burst=2)
        town.mix("planet", "abc")
        town.follow_mix("planet")
        for name in "ad":
            town.follow(name)

    def publish(self):
        name = self.chance.choice("abcd")
        for _ in range(self.chance.choice([1, 1, 4])):
            self.titles.append(f"{self.chance.choice(['red', 'blue'])} n{len(self.titles)}")
            self.links.append(f"https://news.example/{len(self.titles)}")
            taken = {entry.link for entry in self.town.entries[name].values()}
            link = self.chance.choice(self.links[-2:])
            self.town.publish(name, self.titles[-1], link=self.links[-1] if link in taken else link)

    def listen(self):
        town = self.town
        while isinstance(said := town.next(), Announcement):
            if self.chance.random() < 0.1:
                town.do(outbox.mark_refused, said.row, Problem.quoting("no"), town.now + 60)
            else:
                town.do(outbox.mark_sent, said.row, town.now)
                self.heard.update([said.line.text] if said.item else [])

    def change(self):
        town, pick = self.town, self.chance.choice
        name, room, now = pick(["a", "d", "planet"]), town.room, town.now
        pick(
            [
                lambda: town.set(name, filter=pick(["red", "blue", "off"])),
                lambda: town.set(name, announce=pick(["on", "on", "off"])),
                lambda: town.set(name, digest=pick(["hourly", "off", "default"])),
                lambda: town.mix("planet", pick(["abc", "bc", "abcd"]), query=pick([None, "red"])),
                lambda: town.do(rooms.set_digest, room, pick(["daily 12:00", "off"]), now),
                lambda: town.do(rooms.set_quiet_hours, room, pick(["20-6", "off"]), town.now),
                lambda: town.do(rooms.pause, room, "3h", now),
                lambda: town.do(rooms.pause_feed, town.named(name), "5h", now),
                lambda: town.do(
                    rooms.watch, room, f"n{len(self.titles)}*", str(now), 99, now, True
                ),
                lambda: town.do(rooms.open_fold, room, None, 0, 2, now),
                self.leave_and_return,
            ]
        )()

    def leave_and_return(self):
        self.town.do(lists.unsubscribe, [self.town.named("a")], self.town.now)
        self.town.list_feed(self.town.room, "a")

    def check(self):
        town = self.town
        outcomes = town.do(fates.recent, town.room, town.now, 1000)
        assert Counter(each.title for each in outcomes) == Counter(self.titles)
        assert Fate.UNKNOWN not in {each.fate for each in outcomes}
        heard = Counter(line.rpartition(": ")[2] for line in self.heard.elements())
        assert Counter(each.title for each in outcomes if each.fate is Fate.ANNOUNCED) == heard
        return outcomes


@pytest.mark.parametrize(("kind", "seed"), [*(("sqlite", n) for n in range(4)), ("postgres", 4)])
def test_each_item_has_one_fate_and_announced_means_heard(tmp_path, kind, seed):
    town = Town(Database(Home(tmp_path), new_url(kind)))
    life = Life(town, chance := random.Random(seed))
    for step in range(90):
        chance.choice([life.publish, life.listen, life.change])()
        town.now += chance.randrange(1, 2 * HOUR)
        if step % 30 == 29:
            outcomes = life.check()
    for each in chance.sample(outcomes, 5):
        assert town.do(why, town.room, each.title, town.now).outcome == each
    town.database.close()
