"""Pushes beside polls, in the shapes that real hubs send, and a subscription's timing."""

import random

import pytest
from msgspec.structs import replace

from feedhost.actions.naming import one_named
from feedhost.actions.subscription_settings import set_filter
from feedhost.config.duration import DAY
from feedhost.formats.feed import parse_feed
from feedhost.model import Document, Entry
from feedhost.polling import worker
from feedhost.polling.changes import work_out
from feedhost.polling.deciding import known_entries
from feedhost.polling.parsed_feed import Task, prepare
from feedhost.polling.recording import Poll, record, record_push
from feedhost.polling.schedule import Attempt
from feedhost.polling.websub import subscriptions
from feedhost.polling.websub.discovery import is_safe_for_secret, with_hub
from feedhost.polling.websub.pushed import Pushed
from feedhost.store.content import feeds, hubs, items, seen_entries
from feedhost.store.content.feeds import Feed
from tests.delivery.conftest import town  # noqa: F401

BASE, HUB = "https://us.example/websub/", "https://hub.example/"
CHANNEL = "UC7_gcs09iThXybpVgjHZ_7g"


class Channel:
    """A feed with a verified subscription, in a room that hears of edits."""

    def __init__(self, town):  # noqa: F811
        self.town = town
        town.follow("tube", edits="on")
        self.id = town.do(one_named, town.room, "tube").feed_id

    def begin(self, *entries):
        self.poll(*entries)
        self.town.hears()
        self.town.do(subscriptions.update, BASE, self.town.now, 900)
        self.town.do(subscriptions.verified, self.at_hub, 5 * DAY, self.town.now, 900)

    @property
    def at_hub(self):
        return self.town.do(hubs.of_feed, self.id)

    @property
    def feed(self):
        return self.town.do(feeds.get, [self.id])[self.id]

    def poll(self, *entries):
        self.town.poll("tube", Attempt(internal=False), Document("Tube", entries=entries, hub=HUB))

    def push(self, *entries):
        """Returns whether it gave a reason to poll."""
        token = self.at_hub.token

        def write(conn):
            hubs.change(conn, token, polled_at=None)
            listed = seen_entries.fingerprints(conn, self.id)
            parsed = prepare(Document("YouTube video feed", entries=entries), listed)
            feed, changes = Pushed(token, self.id, parsed).accept(conn, self.town.now)
            record_push(conn, feed, changes, (), self.town.now)

        self.town.do(write)
        return self.at_hub.polled_at is not None


@pytest.fixture
def tube(town):  # noqa: F811
    return Channel(town)


def video(number, **other):
    link, date = f"https://tube.example/watch?v={number}", 1_700_000_000 + number * 3600
    full = Entry(f"yt:{number}", f"Video {number}", link, published=date, summary=f"On {number}")
    return replace(full, **other)


SHAPES = {
    "whole": lambda entry: entry,
    "with no text, as from YouTube": lambda entry: replace(entry, summary=None),
    "with other text": lambda entry: replace(entry, summary=entry.summary + " Read more"),
    "with an id and a date of the hub's": lambda entry: replace(
        entry, id=f"made-{entry.id}", published=entry.published + 5, summary="Short"
    ),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_poll_after_a_push_completes_the_item_without_a_word(tube, shape):
    old = [video(number) for number in (3, 2, 1)]
    tube.begin(*old)
    assert not tube.push(shape(video(4)))
    assert tube.town.hears() == ["Video 4"] and tube.feed.title == "Tube"
    tube.poll(*old)  # from a cache
    tube.poll(video(4), *old)
    tube.push(shape(video(4)), shape(video(2)))
    assert tube.town.hears() == []
    assert [item.entry for item in tube.town.do(items.latest, [tube.id], 9)] == [video(4), *old]
    assert tube.feed.pushed_until


def test_an_edit_is_left_to_a_poll_and_an_old_video_is_no_news(tube):
    tube.begin(video(12), video(11))
    assert not tube.push(video(1, summary=None))
    assert not tube.push(video(11, summary=None))
    assert tube.push(video(11, title="Renamed", summary=None))
    assert tube.push(video(13, link=video(12).link))
    assert tube.town.hears() == [] and not tube.feed.pushed_until
    tube.poll(video(12), video(11, title="Renamed"))
    assert tube.town.hears() == ["(updated) Renamed"]


def test_a_filter_is_not_asked_about_an_item_that_came_without_its_text(tube):
    tube.begin(video(1))
    tube.town.do(set_filter, tube.town.do(one_named, tube.town.room, "tube"), "comets")
    assert tube.push(video(2, summary=None))
    tube.poll(video(2, summary="On comets"), video(1))
    assert tube.town.hears() == ["Video 2"]


@pytest.mark.parametrize(("pushed", "kept"), [(3, False), (4, True)])
def test_a_push_between_a_polls_deciding_and_its_writing(tube, pushed, kept):
    tube.begin(video(2), video(1))
    feed, whole = tube.feed, Document(entries=(video(3), video(2), video(1)), hub=HUB)
    parsed = prepare(whole, ())
    changes = work_out(feed, parsed, tube.town.do(known_entries, feed, parsed))
    tube.push(video(pushed))
    assert bool(tube.town.do(record, [Poll(feed, Attempt(), changes)], tube.town.now, 900)) == kept
    assert sorted(tube.town.hears()) == sorted({"Video 3", f"Video {pushed}"})


@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_pushes_and_late_polls_tells_each_item_once(tube, seed):
    chance, newest, polled, heard = random.Random(seed), 5, 5, []
    tube.begin(*map(video, range(5, 0, -1)))
    for _ in range(25):
        newest += chance.random() < 0.6
        if chance.random() < 0.6:
            shape = chance.choice(list(SHAPES.values()))
            some = chance.sample(range(newest, newest - 4, -1), chance.randint(1, 3))
            tube.push(*(shape(video(number)) for number in some))
        else:
            polled = chance.randint(polled, newest)
            tube.poll(*map(video, range(polled, max(polled - 12, 0), -1)))
        heard += tube.town.hears()
    tube.poll(*map(video, range(newest, 0, -1)))
    heard += tube.town.hears()
    assert sorted(heard) == sorted(f"Video {number}" for number in range(6, newest + 1))


def test_polling_slows_only_from_a_push_with_news_until_one_is_missed_or_denied(tube):
    now = tube.town.now

    def wait(*entries):
        tube.poll(*entries)
        return round((tube.feed.due_at - now) / 900)

    tube.begin(video(1))
    assert wait(video(1)) == 1
    tube.push(video(2))
    assert wait(video(2), video(1)) == 4
    assert wait(video(3), video(2)) == 1 and tube.at_hub.due_at < now + 1
    tube.push(video(4))
    assert wait(video(4), video(3)) == 4
    tube.town.do(subscriptions.denied, tube.at_hub, None, now, 900)
    assert round((tube.feed.due_at - now) / 900) == 1


def test_a_silent_hub_is_asked_ever_less_and_pings_are_spaced(tube):
    tube.begin(video(1))
    do, now, waits = tube.town.do, tube.town.now, []
    assert tube.at_hub.due_at == pytest.approx(now + 4 * DAY)
    for _ in range(13):
        do(subscriptions.requesting, [tube.at_hub.token], now)
        waits.append(round(tube.at_hub.due_at - now))
    assert waits[:3] == [60, 120, 240] and waits[-1] == DAY
    assert "web.url" in str(tube.at_hub.error)

    do(subscriptions.poll_soon, tube.at_hub, now)
    assert tube.feed.due_at == feeds.ASKED
    tube.poll(video(1))
    do(subscriptions.poll_soon, tube.at_hub, now + 1)
    assert do(subscriptions.is_up_to_date, BASE, now + 9)
    assert not do(subscriptions.is_up_to_date, BASE, now + 11)
    do(subscriptions.update, BASE, now + 11, 900)
    assert do(hubs.next_time, now + 11) == tube.at_hub.due_at and tube.at_hub.poll_at is None


@pytest.mark.parametrize("base", [None, "https://moved.example/websub/"])
def test_a_subscription_ends_when_our_address_does(tube, base):
    tube.begin(video(1))
    do, now, token = tube.town.do, tube.town.now, tube.at_hub.token
    do(subscriptions.update, base, now, 900)
    assert (tube.at_hub and tube.at_hub.callback_base) == base
    assert [each.leaving for each in do(subscriptions.requesting, [token], now)] == [True]
    assert do(subscriptions.requesting, [token], now + DAY) == [] and not do(hubs.get, token)


@pytest.mark.parametrize(
    ("url", "named", "hub"),
    [
        ("https://a.example/feed", "http://hub.example", "https://hub.example"),
        ("http://a.example/feed", "http://hub.example", "http://hub.example"),
        ("https://a.example/feed", "http://hub.example:81/", "http://hub.example:81/"),
        ("https://a.example/feed", "mailto:hub@a.example", None),
        ("https://me:pw@a.example/feed", HUB, None),
        ("https://a.example/feed?key=1", HUB, None),
        ("https://a.example/k3Zq9xW7pL2mV8tR/feed", HUB, None),
    ],
)
def test_which_hub_is_used(url, named, hub):
    feed = with_hub(Feed(1, url, "a.example"), named, None)
    assert (feed.hub, feed.topic) == (hub, hub and url)
    assert not hub or is_safe_for_secret(url, hub) == (":81" not in hub)


def test_a_youtube_channel_has_the_documented_topic():
    url = f"https://www.youtube.com/feeds/videos.xml?channel_id={CHANNEL}"
    feed = with_hub(Feed(1, url, "www.youtube.com"), None, url.replace("https", "http"))
    assert feed.hub == "https://pubsubhubbub.appspot.com/"
    assert feed.topic == f"https://www.youtube.com/xml/feeds/videos.xml?channel_id={CHANNEL}"


def test_a_hub_is_found_in_each_format_and_a_header_goes_first():
    atom = b"""<feed xmlns="http://www.w3.org/2005/Atom"><link rel="hub" href="/hub"/>
        <link rel="hub" href="/second"/><link rel="self" type="application/atom+xml" href="/t"/>
        <deleted-entry xmlns="http://purl.org/atompub/tombstones/1.0" ref="yt:1"/></feed>"""
    json = b"""{"version": "https://jsonfeed.org/version/1.1", "feed_url": "https://a.example/t",
        "hubs": [{"type": "rssCloud", "url": "/cloud"}, {"type": "WebSub", "url": "/hub"}]}"""
    for body in (atom, json):
        found = parse_feed(body, "https://a.example/feed")
        assert (found.hub, found.topic) == ("https://a.example/hub", "https://a.example/t")
        assert not found.entries
    header = "</wp-json/>; rel=api, <https://h.example/>; rel=HUB, </b>; rel=hub, </own>; rel=self"
    parsed = worker.read(Task("https://a.example/", None, frozenset(), link_header=header), atom)
    assert (parsed.hub, parsed.topic) == ("https://h.example/", "https://a.example/own")
