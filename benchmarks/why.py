"""`why`, in a room that follows every feed of a large store."""

import time

from benchmarks.measure import timed
from feedhost.actions.why import why
from feedhost.config.duration import DAY
from feedhost.room import CONSOLE_ROOM
from feedhost.store.announcing import fates, id_ranges, outbox, subscriptions
from feedhost.store.announcing.outbox import Row, State
from feedhost.store.content import items

ITEMS_A_WEEK = 50_000


def why_times(database, queries, chance, timer=timed):
    with database.write() as conn:
        last = conn.exec_driver_sql("SELECT max(id) FROM items").scalar()
        _a_weeks_fates(conn, last)
        sample = items.get(conn, chance.sample(range(1, last), 60))
    links = [item.entry.link for item in sample]

    def ask(text, is_there=None):
        with database.read() as conn:
            answer = why(conn, CONSOLE_ROOM, text, time.time())
        assert is_there in (None, bool(answer.outcome)), (text, answer)

    return {
        "a link": [timer(lambda link=link: ask(link, True)) for link in links],
        "an unknown link": [timer(lambda link=link: ask(f"{link}x", False)) for link in links],
        "words": [timer(lambda query=query: ask(query)) for query in queries],
    }


def _a_weeks_fates(conn, last):
    """Of the last items, half were announced and half filtered out."""
    followed = {each.feed_id: each.id for each in subscriptions.in_room(conn, CONSOLE_ROOM)}
    recent = conn.exec_driver_sql(f"SELECT id, feed_id FROM items WHERE id > {last - ITEMS_A_WEEK}")
    rows, notes = [], []
    for item_id, feed_id in recent.all():
        at = time.time() - 7 * DAY * (last - item_id) / ITEMS_A_WEEK
        if item_id % 2:
            row = Row(room=CONSOLE_ROOM, subscription_id=followed[feed_id], queued_at=at)
            rows.append(row.holding([item_id], state=State.SENT, sent_at=at))
        else:
            ids = id_ranges.pack([item_id])
            notes.append(fates.Note(CONSOLE_ROOM, feed_id, fates.Fate.FILTERED, ids, at, "rust"))
    outbox.add(conn, rows)
    fates.add(conn, notes)
