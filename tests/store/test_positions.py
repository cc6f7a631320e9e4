import random

import pytest

from feedhost.model import Entry
from feedhost.room import Room
from feedhost.store.readers import positions, read_state, users
from feedhost.store.readers.positions import Stretch
from tests.store.plans import most_rows_read
from tests.store.sample import store, subscribe


def test_any_stretch_is_that_part_of_the_sorted_list(conn, monkeypatch):
    chance = random.Random(1)
    user = users.add(conn, name="ann", room=Room.of_user("ann")).id
    feeds = [subscribe(conn, f"feed{number}").feed_id for number in range(4)]
    feed_of, unread, flagged = {}, set(), set()
    for _ in range(60):
        feed, date = chance.choice(feeds), chance.randint(1, 15)
        [item] = store(conn, feed, [Entry(published=date)])
        feed_of[date, item] = feed
        if chance.random() < 0.5:
            read_state.mark_read(conn, user, feed, item)
        else:
            unread.add((date, item))
        if chance.random() < 0.3:
            read_state.set_flag(conn, user, item, True, 0)
            flagged.add((date, item))
    for _ in range(100):
        monkeypatch.setattr(positions, "WALKED_ITEMS", chance.choice((1, 10, 1000)))
        monkeypatch.setattr(positions, "FEW_FEEDS", chance.choice((0, 200)))
        monkeypatch.setattr(positions, "SPARE_ITEMS", chance.choice((0, 3)))
        at = chance.choice([None, *feed_of])
        stretch = Stretch(at, chance.randint(1, 8), above=bool(at) and chance.random() < 0.5)
        some = chance.sample(feeds, chance.randint(0, 4))
        theirs = {each for each in feed_of if feed_of[each] in some}
        assert read_state.newest_shown(conn, user, some, stretch) == stretch.of(theirs)
        assert read_state.newest_unread(conn, user, some, stretch) == stretch.of(theirs & unread)
        assert read_state.newest_flagged(conn, user, stretch) == stretch.of(flagged)


@pytest.mark.parametrize("url", ["postgres"], indirect=True)
@pytest.mark.parametrize("few_feeds", [0, 200])
def test_a_list_of_old_items_does_not_read_all_the_newer_ones(conn, monkeypatch, few_feeds):
    monkeypatch.setattr(positions, "FEW_FEEDS", few_feeds)
    *quiet, busy = (subscribe(conn, f"feed{number}").feed_id for number in range(3))
    conn.exec_driver_sql(f"""
        INSERT INTO items (id, feed_id, date, found, body)
        SELECT n, CASE WHEN n > 1000 THEN {busy} ELSE {quiet[0]} END, n, n, ''
        FROM generate_series(1, 20000) AS n;
        ANALYZE items
    """)
    with most_rows_read(conn) as most:
        assert read_state.newest(conn, quiet, Stretch(None, 1)) == [(1000, 1000)]
    assert max(most) < 2000
