"""The poller, on a fake clock, with a fetcher that answers when the test says."""

from types import SimpleNamespace

import pytest
from twisted.internet.defer import Deferred

from feedhost.config import FetchSettings
from feedhost.model import Document, Entry
from feedhost.polling import poller
from feedhost.polling.fetching import Fetched
from feedhost.polling.parsed_feed import prepare
from feedhost.polling.schedule import Attempt
from feedhost.store.content import feeds, holds, items
from feedhost.store.content.holds import Cause, Hold
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.signals import Topic
from feedhost.store.schema.feeds import feeds as feed_table
from tests.instant import clock, store  # noqa: F401
from tests.store import sample


class Farm:
    parsers = SimpleNamespace(warm_up=lambda: None)

    def __init__(self, clock, store):  # noqa: F811
        self.clock, self.store, self.open, self.requests = clock, store, {}, 0
        store.database.on_commit = store.raise_topics
        plugins = SimpleNamespace(hooks=SimpleNamespace(has_item_hooks=False, with_after_store=()))
        self.poller = poller.Poller(clock, store, self, plugins, FetchSettings(), "node")

    def start(self, *hosts):
        with self.store.database.write() as conn:
            for number, host in enumerate(hosts):
                sample.subscribe(conn, f"feed{number}", host=host)
        self.clock.finish(self.poller.start())
        self.wait(0)

    def wait(self, seconds):
        self.clock.pump([0] * 3 + [0.25] * int(seconds * 4))

    async def fetch(self, feed, *, discover, progress):
        self.requests += 1
        self.open[feed.id] = Deferred()
        try:
            fetched = await self.open[feed.id]
        finally:
            del self.open[feed.id]
        progress.answered(fetched.attempt)
        return fetched

    def answer(self, feed_id, attempt=None, *titles):
        entries = tuple(Entry(title, title) for title in titles)
        parsed = prepare(Document(entries=entries), ()) if titles else None
        self.open[feed_id].callback(Fetched(attempt or Attempt(), parsed))
        self.wait(0)

    def read(self, work, *arguments):
        return self.clock.finish(self.store.read(work, *arguments))


@pytest.fixture
def farm(clock, store):  # noqa: F811
    yield (farm := Farm(clock, store))
    clock.finish(farm.poller.stop())


def test_a_feed_is_fetched_stored_and_fetched_again_when_due(farm):
    farm.start("a.example")
    farm.answer(1, None, "One", "Two")
    assert farm.read(items.counts, [1]) == {1: 2}
    farm.clock.advance(899)
    assert not farm.open
    farm.clock.advance(92)
    assert [*farm.open] == [1]


def test_scheduled_polls_share_transactions_and_an_asked_one_waits_for_none(farm, monkeypatch):
    farm.start(*(f"{number}.example" for number in range(100)))
    for feed_id in list(farm.open):
        farm.answer(feed_id)
    farm.wait(1)
    began, writes, write_feeds = farm.clock.seconds(), [], farm.store.write_feeds
    with farm.store.database.write() as conn:
        conn.execute(feed_table.update().values(due_at=began + feed_table.c.id / 100))
    monkeypatch.setattr(farm.store, "write_feeds", lambda *a: writes.append(a) or write_feeds(*a))
    farm.store.raise_topics(Topic.FEEDS)
    for _ in range(200):
        farm.clock.advance(0.01)
        for feed_id in list(farm.open):
            farm.answer(feed_id)
    assert all(feed.fetched_at > began for feed in farm.read(feeds.scheduled))
    assert len(writes) < 40

    for feed_id in (1, 2):
        farm.clock.advance(0.01)
        farm.clock.finish(farm.store.write(feeds.ask, farm.clock.seconds(), [feed_id], False))
        farm.store.raise_topics(Topic.FEEDS)
        farm.wait(0)
        farm.answer(feed_id)
        assert farm.read(feeds.get, [feed_id])[feed_id].fetched_at == farm.clock.seconds()


def test_a_host_with_a_pace_is_asked_at_that_pace(farm):
    farm.start(*["a.example"] * 12, "b.example")
    while farm.open:
        farm.answer(min(farm.open))
    began = farm.clock.seconds()
    with farm.store.database.write() as conn:
        holds.save(conn, Hold("a.example", began, Cause.PACE, 0.7))
        conn.execute(feed_table.update().values(due_at=began))
    for _ in range(150):
        farm.store.raise_topics(Topic.FEEDS)
        farm.clock.advance(0.05)
        for feed_id in list(farm.open):
            farm.answer(feed_id)
        with farm.store.database.write() as conn:  # the other host keeps the daemon busy
            conn.execute(feed_table.update().filter_by(id=13).values(due_at=began))
    assert sum(feed.fetched_at > began for feed in farm.read(feeds.scheduled)) >= 11


def test_retry_after_stops_the_hosts_queue_and_no_other(farm):
    farm.start(*["a.example"] * 10, "b.example")
    assert len(farm.open) == 5
    for feed_id in [each for each in farm.open if each != 11]:
        farm.answer(feed_id, Attempt(retry_after=600))
    farm.clock.advance(599)
    assert (farm.requests, [*farm.open]) == (5, [11])
    farm.clock.advance(2)
    assert len(farm.open) == 5


def test_fetches_that_hang_give_their_turns_to_the_healthy(farm):
    farm.start(*["a.example"] * 8)
    farm.answer(min(farm.open))
    hanging = set(farm.open)
    farm.wait(1.5)
    assert len(hanging & set(farm.open)) == 1
    for feed_id in set(farm.open) - hanging:
        farm.answer(feed_id)
    fetched = [feed.id for feed in farm.read(feeds.scheduled) if feed.fetched_at]
    assert sorted([*fetched, *hanging]) == list(range(1, 9))


def test_hosts_that_hang_do_not_use_up_the_daemon(farm, monkeypatch):
    monkeypatch.setattr(poller, "MOST_AT_ONCE", 6)
    monkeypatch.setattr(poller, "MOST_SLOW", 3)
    farm.start(*(f"{number}.example" for number in range(12)))
    assert len(farm.open) == 6
    farm.wait(3)
    assert len(farm.open) == 9


def test_a_poll_waits_for_a_database_that_is_away(farm, monkeypatch):
    async def fail(*_):
        raise StoreError("general.quoted", text="full")

    farm.start("a.example")
    with monkeypatch.context() as patch:
        patch.setattr(farm.store, "write", fail)
        farm.answer(1, None, "One")
        farm.wait(5)
    farm.wait(3)
    assert (farm.read(items.counts, [1]), farm.requests) == ({1: 1}, 1)


def test_stopping_cancels_fetches_and_frees_their_feeds(farm):
    farm.start("a.example", "b.example")
    farm.clock.finish(farm.poller.stop())
    assert not farm.open
    leased = farm.read(lambda conn: conn.exec_driver_sql("SELECT count(node) FROM feeds").scalar())
    assert leased == 0
