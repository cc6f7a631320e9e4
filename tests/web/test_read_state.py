"""EntryHashes, single reads and remembered counts, against a plain set of unread items."""

import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from feedhost.actions import accounts, lists
from feedhost.config.duration import DAY
from feedhost.config.home import Home
from feedhost.model import Entry, FeedRef
from feedhost.store.content import history, item_counters, items
from feedhost.store.content.packing import pack, words_of
from feedhost.store.engine.database import Database
from feedhost.store.readers import read_state, unread_counts
from feedhost.store.readers.read_state import Stretch
from feedhost.store.readers.unread_counts import UnreadCounts, newest_unread
from feedhost.store.schema.feeds import items as items_table
from feedhost.store.schema.readers import flags
from feedhost.store.schema.rooms import subscriptions
from tests.store.sample import store, subscribe

STEPS = st.tuples(
    st.sampled_from(["add", "add", "read", "unread", "all", "prune", "rename"]), st.integers(0, 50)
)


@settings(max_examples=25)
@given(
    st.lists(STEPS, min_size=15, max_size=40),
    st.sampled_from([1, 2, 5000]),
    st.sampled_from([0, 1000]),
)
def test_counts_and_lists_agree_with_a_set(steps, rows_per_step, many):
    with tempfile.TemporaryDirectory() as folder:
        database = Database(Home(Path(folder)))
        with (
            database.write() as conn,
            patch.object(read_state, "ROWS_PER_STEP", rows_per_step),
            patch.multiple(unread_counts, MANY_UNREAD=many, NEARBY=1),
        ):
            play(conn, steps)
        database.close()


def play(conn, steps):
    ada, bob = (accounts.add_user(conn, name, None) for name in ("ada", "bob"))
    refs = [FeedRef(f"https://example.org/{n}") for n in range(4)]
    for user in (ada, bob):
        feeds = list(lists.import_feeds(conn, user.room, refs, 0, trusted=False).feed_ids.values())
    counter, feed_of, dates, unread = UnreadCounts(), {}, {}, set()
    for step, n in steps:
        feed, item = feeds[n % len(feeds)], sorted(feed_of)[n % len(feed_of)] if feed_of else None
        if step == "add" or item is None:
            [item] = items.reserve_ids(conn, 1)
            items.add(conn, [items.NewItem(item, feed, n, pack(Entry()), words_of(Entry()))], 99)
            feed_of[item], dates[item] = feed, n
            unread.add(item)
        elif step == "read":
            read_state.mark_read(conn, ada.id, feed_of[item], item)
            unread.discard(item)
        elif step == "unread":
            while not read_state.mark_unread(conn, ada.id, feed_of[item], item):
                pass
            unread.add(item)
        elif step == "rename":
            change = {("title", "folder", "other_folders")[n % 3]: str(n)}
            conn.execute(subscriptions.update().filter_by(feed_id=feed).values(change))
        elif step == "all":
            while not read_state.mark_all_read(conn, ada.id, [feed], item):
                pass
            unread = {each for each in unread if each > item or feed_of[each] != feed}
        else:
            conn.execute(items_table.delete().where(items_table.c.id == item))
            item_counters.note_other_change(conn)
            del feed_of[item]
            unread.discard(item)
        for user, expected in ((ada, unread), (bob, feed_of)):
            counts = {each.feed_id: each.unread for each in counter.of(conn, user)}
            assert counts == {f: sum(feed_of[each] == f for each in expected) for f in feeds}
            assert counter.of(conn, user) == UnreadCounts().of(conn, user)
        newest_first = sorted(unread, key=lambda each: (dates[each], each), reverse=True)
        positions = [(dates[each], each) for each in newest_first]
        listed = partial(newest_unread, conn, ada.id, counter.of(conn, ada))
        assert listed(Stretch(None, 99)) == positions
        for n, at in enumerate(positions):
            assert listed(Stretch(at, 2)) == positions[n : n + 2]
            assert listed(Stretch(at, 2, above=True)) == positions[:n][::-1][:2]


def test_counts_follow_a_history_that_is_copied_under_earlier_ids(tmp_path):
    with closing(Database(Home(tmp_path))) as database, database.write() as conn:
        ada, counter = accounts.add_user(conn, "ada", None), UnreadCounts()
        old = subscribe(conn).feed_id
        store(conn, old, [Entry(), Entry()])
        lists.import_feeds(conn, ada.room, [FeedRef("https://example.org/new")], 0, trusted=False)
        [new] = counter.of(conn, ada)
        history.begin(conn, old, new.feed_id)
        assert counter.of(conn, ada)[0].unread == 0
        history.copy_some(conn)
        assert counter.of(conn, ada)[0].unread == 2


def test_unflagging_can_be_undone_for_a_day(tmp_path):
    with closing(Database(Home(tmp_path))) as database, database.write() as conn:
        ada = accounts.add_user(conn, "ada", None).id
        item, other = store(conn, subscribe(conn).feed_id, [Entry(), Entry()])
        read_state.set_flag(conn, ada, item, True, 0)
        assert not read_state.was_just_unflagged(conn, ada, item, 0)
        for now in (0, DAY):  # the second time does not lengthen it
            read_state.set_flag(conn, ada, item, False, now)
        assert read_state.was_just_unflagged(conn, ada, item, DAY)
        assert not read_state.was_just_unflagged(conn, ada, item, DAY + 1)
        read_state.set_flag(conn, ada, other, True, DAY + 1)
        assert conn.scalars(select(flags.c.item_id)).all() == [other]
