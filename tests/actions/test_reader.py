"""The reader's use cases, with no web server."""

import random
from contextlib import closing
from types import SimpleNamespace as Bag

import pytest
from twisted.internet.defer import Deferred

from feedhost.actions import (
    accounts,
    bulk_changes,
    feed_health,
    item_lists,
    marking,
    merging,
    user_feeds,
    user_mixes,
)
from feedhost.actions.errors import NotFound
from feedhost.config.home import Home
from feedhost.model import Entry, FeedRef
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.engine.database import Database
from feedhost.store.readers import count_stamps, read_state, selections
from feedhost.store.readers.mixes import Mix
from feedhost.store.schema.readers import reads
from tests.store.conftest import KINDS, new_url
from tests.store.sample import NOW, store, subscribe


class ImmediateStore:
    def __init__(self, conn):
        self.conn, self.writes = conn, 0

    async def read(self, work, *args, **kwargs):
        return work(self.conn, *args, **kwargs)

    async def write(self, work, *args, **kwargs):
        self.writes += 1
        return work(self.conn, *args, **kwargs)


def run(coroutine):
    results = []
    Deferred.fromCoroutine(coroutine).addCallbacks(
        results.append, lambda f: results.append(f.value)
    )
    if isinstance(results[0], Exception):
        raise results[0]
    return results[0]


@pytest.fixture(params=KINDS)
def conn(request, tmp_path):
    url = new_url(request.param)
    with closing(Database(Home(tmp_path), url)) as database, database.write() as conn:
        yield conn


@pytest.fixture
def core(conn):
    async def allow(url):
        pass

    return Bag(store=ImmediateStore(conn), now=lambda: NOW, fetcher=Bag(client=Bag(check=allow)))


@pytest.fixture
def ada(conn):
    return accounts.add_user(conn, "ada", None)


def test_a_long_list_is_imported_moved_and_left_in_parts(core, conn, ada):
    refs = [FeedRef(f"https://example.org/{n}") for n in range(300)]
    run(user_feeds.import_list(core, ada, refs[:5]))
    imported = run(user_feeds.import_list(core, ada, refs + refs[-100:]))
    assert (imported.added, imported.present, core.store.writes) == (295, 5, 3)
    ids = sorted(imported.feed_ids.values())
    run(bulk_changes.move(core, ada, subscriptions.in_room(conn, ada.room), "News"))
    run(user_feeds.unsubscribe(core, ada.room, ids[:-2]))
    left = subscriptions.in_room(conn, ada.room)
    assert [(each.folder, each.announce) for each in left] == [("News", False)] * 2
    assert core.store.writes == 10


def test_marking_far_below_the_mark_takes_several_writes(core, conn, ada, monkeypatch):
    monkeypatch.setattr(read_state, "ROWS_PER_STEP", 3)
    ids = store(conn, subscribe(conn, room=ada.room).feed_id, [Entry()] * 10)

    def unread():
        return [
            each.item.id for each in item_lists.visible_items(conn, ada, ids, NOW) if each.unread
        ]

    run(marking.mark_all_read(core, ada, ids[-1]))
    run(marking.mark_unread(core, ada, item_lists.visible_item(conn, ada, ids[0], NOW).item))
    assert (unread(), core.store.writes) == (ids[:1], 5)
    run(marking.mark_all_read(core, ada, ids[-1]))
    assert (unread(), conn.execute(reads.select()).all(), core.store.writes) == ([], [], 9)


def test_what_is_another_users_is_not_found(core, conn, ada):
    bob, feed = accounts.add_user(conn, "bob", None), subscribe(conn, room=ada.room).feed_id
    [item] = store(conn, feed, [Entry()])
    mix = run(user_mixes.save(core, ada, Mix("town", ""), {feed}, new=True))
    for attempt in (
        lambda: run(marking.set_flag(core, bob, item, True)),
        lambda: feed_health.of_feed(conn, bob, feed, NOW),
        lambda: user_mixes.readable(conn, bob, "town"),
        lambda: run(user_mixes.save(core, bob, mix, {feed}, new=False)),
        lambda: run(user_mixes.remove(core, bob, "town")),
    ):
        with pytest.raises(NotFound):
            attempt()


def test_a_refused_change_leaves_a_mix_its_feeds(core, conn, ada):
    one, two = (subscribe(conn, name, ada.room).feed_id for name in ("one", "two"))
    run(user_mixes.save(core, ada, Mix("town", ""), {one}, new=True))
    with pytest.raises(FeedhostError, match="from 1 to"):
        run(user_mixes.save(core, ada, Mix("town", "", cap=0), {two}, new=False))
    assert subscriptions.feed_ids(conn, Room.parse("+town")) == {one}


def test_a_mix_can_ask_for_a_feed_by_name(core, conn, ada):
    one, two = (subscribe(conn, name, ada.room).feed_id for name in ("one", "two"))
    for feed, title in ((one, "First"), (two, "Second")):
        store(conn, feed, [Entry(title=title)])
    mix = run(user_mixes.save(core, ada, Mix("town", "", "feed:two"), {one, two}, new=True))
    assert [post.item.entry.title for post in merging.merge(conn, mix)] == ["Second"]


@pytest.mark.parametrize("seed", range(4))
def test_undo_restores_just_what_was_unread(core, conn, ada, monkeypatch, seed):
    monkeypatch.setattr(read_state, "ROWS_PER_STEP", 3)
    monkeypatch.setattr(marking, "ITEMS_AT_ONCE", 4)
    chance = random.Random(seed)
    feeds = [subscribe(conn, name, ada.room).feed_id for name in "ab"]
    ids = [store(conn, chance.choice(feeds), [Entry()])[0] for _ in range(30)]

    def unread():
        return {each for each, (is_so, _) in read_state.states(conn, ada.id, ids).items() if is_so}

    run(marking.mark_items(core, ada, chance.sample(ids, 10), unread=False))
    before, shown = unread(), set(ids[:24])
    marked = run(marking.mark_all_read(core, ada, ids[23]))
    assert (marked.count, unread()) == (len(before & shown), before - shown)
    assert run(marking.mark_all_read(core, ada, ids[23])).count == 0  # which leaves the undo
    read_since = set(chance.sample(ids[24:], 3))
    run(marking.mark_items(core, ada, read_since, unread=False))

    with pytest.raises(NotFound):
        run(marking.undo_mark_all_read(core, accounts.add_user(conn, "bob", None), marked.token))
    assert run(marking.undo_mark_all_read(core, ada, marked.token)) == marked.count
    assert unread() == before - read_since
    with pytest.raises(NotFound):
        run(marking.undo_mark_all_read(core, ada, marked.token))


def test_a_stamp_changes_with_the_users_own_counts_alone(core, conn, ada):
    feed = subscribe(conn, room=ada.room).feed_id
    *_, second, last = store(conn, feed, [Entry()] * 3)
    stamps = [count_stamps.stamp(conn, ada, last)]
    store(conn, subscribe(conn, "other", Room.parse("net/#news")).feed_id, [Entry()])
    assert count_stamps.stamp(conn, ada, last) == stamps[0]
    for change in (
        lambda: read_state.mark_read(conn, ada.id, feed, second),
        lambda: read_state.set_flag(conn, ada.id, second, True, NOW),
        lambda: read_state.mark_all_read(conn, ada.id, [feed], last),
        lambda: store(conn, feed, [Entry()]),
    ):
        change()
        stamps.append(count_stamps.stamp(conn, ada, last))
    assert len(set(stamps)) == len(stamps)


def test_many_items_are_marked_at_once_as_one_by_one(core, conn, ada, monkeypatch):
    monkeypatch.setattr(read_state, "ROWS_PER_STEP", 3)
    feeds = [subscribe(conn, n, room=ada.room).feed_id for n in "ab"]
    ids = [each for feed in feeds * 2 for each in store(conn, feed, [Entry()] * 5)]
    chance, unread = random.Random(1), set(ids)
    for _ in range(40):
        some, wanted = set(chance.sample(ids, chance.randrange(len(ids)))), chance.random() < 0.4
        run(marking.mark_items(core, ada, some, unread=wanted))
        unread = unread | some if wanted else unread - some
        assert set(selections.ids(conn, ada, selections.Selection(unread=True))) == unread
