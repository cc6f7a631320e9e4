"""Emitted items on their way in, beside each other and on two daemons."""

import random
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from sqlalchemy import event, select
from twisted.internet.defer import Deferred

from feedhost.actions.lists import import_feeds
from feedhost.delivery.render import Style
from feedhost.model import Document, Entry, FeedRef
from feedhost.polling import emitted
from feedhost.polling.pusher import Pusher
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import items, plugin_feeds
from feedhost.store.engine.database import StoreError
from feedhost.store.maintenance.retention import sweeps
from feedhost.store.schema.feeds import items as item_table
from tests.delivery import saying
from tests.instant import clock, store  # noqa: F401

URL, ROOM = "plugin:ci/builds", Room.parse("net/#town")


class Hooks:
    """Each call waits until the test answers it."""

    has_item_hooks, with_after_store = False, ()

    def __init__(self):
        self.calls = []

    async def wanting_after_store(self, feed):
        return ()

    async def transform(self, feed, entries, on_drop):
        self.calls.append(answered := Deferred())
        await answered
        return [replace(each, title=each.title.upper()) for each in entries]


class Emitter:
    def __init__(self, clock, store):  # noqa: F811
        self.clock, self.store, self.hooks = clock, store, Hooks()
        self.pusher = Pusher(clock, store, SimpleNamespace(hooks=self.hooks))

    def do(self, work, *arguments, **options):
        with self.store.database.write() as conn:
            return work(conn, *arguments, **options)

    def follow(self, url=URL, trusted=True):
        self.do(import_feeds, ROOM, [FeedRef(url)], self.clock.seconds(), trusted=trusted)

    def start(self, *entries, url=URL, private=False):
        async def read():
            return emitted.in_parts(url, Document(entries=entries), private, False)

        return Deferred.fromCoroutine(self.pusher.push(url, read))

    def emit(self, *entries, **options):
        self.clock.finish(self.start(*entries, **options))

    def titles(self):
        ids = self.do(lambda conn: sorted(conn.scalars(select(item_table.c.id))))
        return [item.entry.title for item in self.do(items.get, ids)]

    def hears(self):
        return self.do(saying.say_all, ROOM, Style("$title", 0, "!", None), self.clock.seconds())

    def expire(self, retention):
        for sweep in sweeps(lambda age: self.clock.seconds() + 1, retention):
            if found := self.do(sweep.find):
                self.do(sweep.remove, found)


@pytest.fixture
def ci(clock, store):  # noqa: F811
    return Emitter(clock, store)


def test_the_id_alone_says_which_item_it_is(ci):
    ci.follow()
    ci.follow("plugin:ci/other")
    same = {"title": "Closed", "link": "https://ci.example/1", "summary": "Text"}
    ci.emit(Entry("a", **same), Entry("a/", **same), Entry(**same), Entry(**same))
    ci.emit(Entry("a", **same), url="plugin:ci/other")
    assert ci.hears() == ["Closed"] * 5
    ci.emit(Entry("a", **same), Entry("a/", "Renamed"))
    assert ci.hears() == []
    assert ci.titles() == ["Closed", "Renamed", "Closed", "Closed", "Closed"]


def test_an_edit_is_told_once_and_an_id_outlives_its_item(ci):
    ci.follow()
    ci.do(lambda c: subscriptions.change(c, subscriptions.in_room(c, ROOM)[0].id, edits=True))
    heard = []
    for title in ("Running", "Running", "Passed", "Passed"):
        ci.emit(Entry("1", title))
        heard += ci.hears()
    assert heard == ["Running", "(updated) Passed"]
    ci.expire(retention=1)
    ci.emit(Entry("1", "Passed"))
    assert ci.titles() == ci.hears() == []


def test_what_nobody_follows_is_kept_unannounced_and_then_expires_but_stays_private(ci):
    ci.emit(Entry("1", "Early"), private=True)
    assert ci.titles() == ["Early"]
    ci.expire(retention=None)
    assert ci.do(plugin_feeds.get, URL) is None
    ci.emit(Entry("2", "Later"))
    ci.follow()
    assert ci.titles() == ["Later"] and ci.hears() == []
    feed = ci.do(plugin_feeds.get, URL)
    assert feed.private and feed.internal and feed.due_at is None


def test_a_list_is_no_way_round_the_operator(ci):
    ci.emit(Entry("1", "Early"))
    for url in (URL, "plugin:ci/not-yet"):
        with pytest.raises(FeedhostError, match="only the operator"):
            ci.follow(url, trusted=False)


def test_many_at_once_share_transactions_and_keep_their_order(ci):
    titles = [str(number) for number in range(300)]
    for running in [ci.start(Entry(title, title)) for title in titles]:
        ci.clock.finish(running)
    assert ci.titles() == titles
    assert ci.store.transactions <= len(titles) / 10


def test_an_id_is_found_by_the_index_however_many_a_feed_has_had(ci):
    def plan(conn):
        run = []
        event.listen(conn, "before_cursor_execute", lambda *call: run.append(call[2:4]))
        plugin_feeds.by_guid(conn, 1, range(50))
        return conn.exec_driver_sql(f"EXPLAIN QUERY PLAN {run[0][0]}", run[0][1]).all()

    assert "sightings_pushed (feed_id=? AND guid=?)" in str(ci.do(plan))


def test_a_large_emit_is_stored_in_parts(ci):
    entries = [Entry(str(n), str(n), summary="word " * 50_000) for n in range(30)]
    ci.emit(*entries)
    assert ci.titles() == [each.title for each in entries] and ci.store.transactions > 1


@pytest.mark.parametrize("seed", range(5))
def test_two_daemons_with_slow_hooks_store_each_id_once_and_hooked(ci, seed):
    chance, other = random.Random(seed), Emitter(ci.clock, ci.store)
    ci.follow()
    ci.hooks.has_item_hooks = other.hooks.has_item_hooks = True
    ids = [f"id{chance.randrange(12)}" for _ in range(40)]
    running = [
        chance.choice([ci, other]).start(Entry(i, f"{i} {chance.choice('ab')}")) for i in ids
    ]
    while calls := [call for each in (ci, other) for call in each.hooks.calls if not call.called]:
        chance.choice(calls).callback(None)
        ci.clock.advance(0)
    for each in running:
        ci.clock.finish(each)
    assert sorted(title.split()[0] for title in ci.titles()) == sorted({i.upper() for i in ids})


def test_a_slow_hook_does_not_reorder(ci):
    ci.hooks.has_item_hooks = True
    first, second = ci.start(Entry("1", "one")), ci.start(Entry("2", "two"))
    for call in reversed(ci.hooks.calls):
        call.callback(None)
        ci.clock.advance(0)
    ci.clock.finish(first), ci.clock.finish(second)
    assert ci.titles() == ["ONE", "TWO"]


def test_an_emit_that_was_not_stored_says_so(ci, monkeypatch):
    async def away(*_):
        raise StoreError("store.locked")

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(ci.store, "write", away)
        ci.emit(Entry("1", "one"))
    ci.emit(Entry("1", "one"))
    assert ci.titles() == ["one"]


def test_a_push_that_meets_a_stop_is_told_to_try_again(ci):
    ci.clock.finish(Deferred.fromCoroutine(ci.pusher.stop()))
    with pytest.raises(StoreError):  # which a route and a hub's callback answer with 503
        ci.emit(Entry(id="1", title="Late"))
