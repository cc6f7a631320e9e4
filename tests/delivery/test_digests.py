"""A room's digest, one feed's pause, and urgent watches."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from feedhost.actions import lists, public, rooms
from feedhost.actions.errors import NotFound
from feedhost.config.duration import DAY, HOUR
from feedhost.delivery import timing
from feedhost.problems import FeedhostError
from feedhost.store.announcing import outbox
from feedhost.store.announcing.rooms import RoomSettings
from feedhost.store.maintenance import retention


def digest(town, text):
    return town.do(rooms.set_digest, town.room, text, town.now)


def page(town, line):
    found = town.do(public.folded, line.rpartition("/")[2], 0, 100)
    return {posts[0].source.title: [p.item.entry.title for p in posts] for posts in found.groups}


def sweep(town, kept_for=None):
    for each in retention.sweeps(lambda age: town.now - age, kept_for):
        if found := town.do(each.find):
            town.do(each.remove, found)


def test_one_short_digest_with_a_page_of_everything(town):
    town.style = replace(town.style, burst=2, web_url="https://feeds.example")
    digest(town, "daily 18:00")
    for name, count in {"a": 5, "b": 1, "c": 2, "d": 1}.items():
        town.follow(name)
        for number in range(count):
            town.publish(name, f"{name}{number}")
    assert (town.next(), len(town.do(outbox.rows))) == (town.now + 18 * HOUR, 4)
    town.now += 18 * HOUR
    heading, *lines = town.hears()
    assert heading.startswith("Daily digest: 9 items from 4 feeds https://feeds.example/more/")
    assert lines == [
        "[a] 5 items: a0 · a1 · a2 · and 2 more",
        "b0",
        "And 3 items from c, d (!more)",
    ]
    assert page(town, heading) == {
        "a": ["a0", "a1", "a2", "a3", "a4"],
        "b": ["b0"],
        "c": ["c0", "c1"],
        "d": ["d0"],
    }
    assert town.do(rooms.open_fold, town.room, town.named("c").id, 0, 5, town.now)
    assert town.hears() == ["c0", "c1"]
    assert town.next() is None  # and an empty digest is not said


def test_where_nothing_is_folded_a_digest_has_every_line_by_feed(town):
    town.style = replace(town.style, burst=0)
    digest(town, "weekly mon")
    for name in "ab":
        town.follow(name)
    for title in ("a1", "b1", "a2"):
        town.publish(title[0], title)
    assert town.next() == town.now + 3 * DAY + 9 * HOUR
    town.now += 30 * DAY  # feedhost was not running
    assert town.hears() == ["Weekly digest: 3 items from 2 feeds", "a1", "a2", "b1"]


def test_a_feeds_own_setting_and_a_watch_come_before_the_rooms_digest(town):
    digest(town, "daily 18:00")
    town.do(rooms.watch, town.room, "fire", None, 9, town.now)
    for name, own in {"a": "default", "b": "off", "c": "hourly"}.items():
        town.follow(name, digest=own)
        town.publish(name, f"{name}1")
    town.publish("a", "fire")
    assert town.hears() == ["b1", "fire"]
    town.now += HOUR
    assert town.hears() == ["[c] Hourly digest: 1 item", "c1"]
    digest(town, "off")
    assert town.hears() == ["a1"]


def test_a_digest_waits_for_quiet_hours_and_for_a_new_time(town):
    town.follow("a")
    digest(town, "daily 18:00")
    town.publish("a", "1")
    town.now += 12 * HOUR
    digest(town, "daily 6am")
    assert town.next() == town.now + 18 * HOUR
    town.do(rooms.set_quiet_hours, town.room, "22:00-08:00", town.now)
    town.now += 18 * HOUR
    assert town.next() == town.now + 2 * HOUR


@pytest.mark.parametrize("length", ["", "20h"])
def test_a_paused_feed_joins_the_first_digest_after_its_pause(town, length):
    digest(town, "daily 18:00")
    for name in "ab":
        town.follow(name)
        town.publish(name, f"{name}1")
    town.do(rooms.pause_feed, town.named("a"), length, town.now)
    town.now += 18 * HOUR
    assert town.hears() == ["Daily digest: 1 item from 1 feed", "b1"]
    town.now += 3 * HOUR
    if not length:
        town.do(rooms.resume_feed, town.named("a"), town.now)
    assert town.hears() == []
    town.now += 21 * HOUR
    assert town.hears() == ["Daily digest: 1 item from 1 feed", "a1"]


@pytest.mark.parametrize("first_day", ["2027-03-26", "2027-10-29"])
@pytest.mark.parametrize("minute", [150, 18 * 60])
def test_there_is_one_digest_a_day_as_the_clocks_change(first_day, minute):
    zone = ZoneInfo("Europe/Berlin")
    room = RoomSettings(None, timezone=zone.key, digest_minute=minute)
    start = datetime.fromisoformat(first_day).replace(tzinfo=zone).timestamp()
    times = {timing.digest_due(room, None, None, start + step * 600) for step in range(4 * 144)}
    local = [datetime.fromtimestamp(each, zone) for each in times]
    assert len({each.date() for each in local}) == len(local) >= 4
    skipped = {minute + 60} if (first_day, minute) == ("2027-03-26", 150) else set()
    assert {each.hour * 60 + each.minute for each in local} == {minute, *skipped}


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        "daily": "daily 09:00",
        "Daily at 6pm": "daily 18:00",
        "daily 18:00 berlin": "daily 18:00",
        "weekly": "weekly mon 09:00",
        "weekly 7:30": "weekly mon 07:30",
        "weekly on Thursdays at 17": "weekly thu 17:00",
        "weekly  sun": "weekly sun 09:00",
    }.items(),
)
def test_schedules_as_people_type_them(typed, meant):
    minute, weekday, _ = rooms.read_digest(typed)
    assert (
        rooms.digest_text(RoomSettings(None, digest_minute=minute, digest_weekday=weekday)) == meant
    )


@pytest.mark.parametrize("typed", ["hourly", "daily mon", "daily 25:00", "weekly moon 9", "on"])
def test_other_schedules_are_refused(typed):
    with pytest.raises(FeedhostError, match="a room's digest is"):
        rooms.read_digest(typed)


def test_one_feeds_pause_holds_only_that_feed(town):
    for name in "ab":
        town.follow(name)
    town.do(rooms.pause_feed, town.named("a"), "2h", town.now)
    town.publish("a", *"1234567")
    town.publish("b", "b")
    due = town.now + 2 * HOUR
    assert (town.hears(), town.next()) == (["b"], due)
    town.now = due
    assert town.hears() == [*"12345", "[a] and 2 more (!more)"]


@pytest.mark.parametrize(
    ("left", "said"),
    [(7200, "2h"), (7195, "2h"), (7100, "1h 59m"), (3 * DAY - 5, "3d"), (89, "2m"), (29.5, "30s")],
)
def test_what_is_left_of_a_pause_is_rounded_up(left, said):
    assert rooms.describe_pause(1e9 + left, 1e9) == f"paused for {said}"


def test_an_urgent_watch_passes_quiet_hours_folded_but_not_a_pause(town):
    town.follow("a")
    town.do(rooms.set_quiet_hours, town.room, "22:00-08:00", town.now)
    town.do(rooms.watch, town.room, "fire*", None, 9, town.now, True)
    town.do(rooms.watch, town.room, "fair", None, 9, town.now)
    fires = [f"fire{number}" for number in range(7)]
    town.publish("a", "fair", *fires)
    assert town.hears() == [*fires[:5], "[a] and 2 more (!more)"]
    town.do(rooms.pause, town.room, "1h", town.now)
    town.publish("a", "fireworks")
    assert town.hears() == []
    town.now += HOUR
    assert town.hears() == ["fireworks"]
    town.now += 7 * HOUR
    assert town.hears() == ["fair"]


def test_a_folds_page_lasts_its_30_days_though_the_room_unsubscribes(town):
    town.style = replace(town.style, web_url="https://feeds.example")
    town.follow("a")
    town.publish("a", *"1234567")
    line = town.hears()[-1]
    town.do(lists.unsubscribe, [town.named("a")], town.now)
    town.now += 29 * DAY
    sweep(town, kept_for=DAY)
    assert page(town, line) == {"a": ["6", "7"]}
    town.now += 2 * DAY
    sweep(town)
    with pytest.raises(NotFound):
        page(town, line)


def test_a_templates_field_takes_a_length(town):
    town.follow("a", template="${title:8} ${id:7} ${summary:12} $link")
    town.publish(
        "a",
        "A long title",
        id="0123456789",
        link="https://a.example/1",
        summary="<p>One two three four",
    )
    assert town.hears() == ["A long … 0123456 One two… https://a.example/1"]
    for template in ("${link:20}", "${title:0}", "${title:1000}", "$title ${bold:3}"):
        with pytest.raises(FeedhostError, match="a length from 1 to 999"):
            town.set("a", template=template)
