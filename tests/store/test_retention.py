from feedhost.config.duration import DAY
from feedhost.model import Entry
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import outbox
from feedhost.store.announcing.outbox import Row, State
from feedhost.store.content import feeds, holds, items, sharing
from feedhost.store.content.holds import Cause, Hold
from feedhost.store.maintenance import retention
from feedhost.store.schema.readers import flags, users
from tests.store.sample import NOW, everything, find, store, subscribe


def tidy(conn, days, kept_for=None, left=()):
    for sweep in retention.sweeps(lambda age: NOW + days * DAY - age, kept_for, left):
        found = ()
        while found := sweep.find(conn, found):
            sweep.remove(conn, found)
    return everything(conn)


def news(conn, source, count, now=NOW):
    return store(conn, source.feed_id, [Entry(title="news")] * count, now)


def flag(conn, item):
    user = conn.scalar(
        users.insert().values(name="ann", room=Room.parse("~ann")).returning(users.c.id)
    )
    conn.execute(flags.insert().values(user_id=user, item_id=item))


def queue(conn, source, **values):
    row = Row(room=CONSOLE_ROOM, subscription_id=source.id, queued_at=NOW, **values)
    outbox.add(conn, [row.holding([row.item_id]) if row.item_id else row])


def indexed(conn):
    """What the index itself holds, which a search would hide by joining it to the items."""
    query = "rowid FROM words('news')" if conn.dialect.name == "sqlite" else "item_id FROM words"
    return sorted(conn.exec_driver_sql(f"SELECT {query}").scalars())


def test_retention_spares_what_is_flagged_unsaid_or_recent(conn):
    ids = news(conn, source := subscribe(conn), 450)
    flag(conn, ids[0])
    for item, state in zip(ids[1:], State, strict=False):
        queue(conn, source, item_id=item, state=state, fold="f" if state == State.FOLDED else None)
    items.rewrite(conn, {ids[9]: Entry(title="news")}, revised=False, edited=NOW + 2 * DAY)
    kept = [*ids[:5], ids[9], *news(conn, source, 1, NOW + 2 * DAY)]
    assert len(tidy(conn, 3)["items"]) == 451
    left = tidy(conn, 3, kept_for=2 * DAY)
    assert [row.id for row in left["items"]] == indexed(conn) == kept
    assert len(left["sightings"]) == 451


def test_an_item_flagged_after_it_was_found_stays(conn):
    [item] = news(conn, subscribe(conn), 1)
    sweep = retention.sweeps(lambda age: NOW + 9 - age, 1)[-1]
    found = sweep.find(conn)
    assert found == [(item,)]
    flag(conn, item)
    sweep.remove(conn, found)
    assert find(conn, "news") == [item]


def test_a_feed_that_nobody_wants_is_collected_after_30_days(conn):
    gone, flagged, wanted = sources = [subscribe(conn, name) for name in "abc"]
    ids = [news(conn, source, 250) for source in sources]
    flag(conn, ids[1][7])
    for source in (gone, flagged):
        sharing.leave(conn, [source], NOW)
        feeds.reconsider(conn, [source.feed_id], NOW)
    assert [feed.id for feed in feeds.scheduled(conn)] == [wanted.feed_id]
    assert len(tidy(conn, 29)["items"]) == 750
    left = tidy(conn, 31)
    assert [row.id for row in left["feeds"]] == [flagged.feed_id, wanted.feed_id]
    assert [row.id for row in left["items"]] == indexed(conn) == [ids[1][7], *ids[2]]
    assert len(left["sightings"]) == 500


def test_said_lines_and_holds_expire_and_unsaid_lines_never(conn):
    source = subscribe(conn)
    queue(conn, source, state=State.SENT, text="said")
    queue(conn, source, state=State.FOLDED, fold="f", text="folded")
    queue(conn, source, text="unsaid")
    holds.save(conn, Hold("town.example", NOW + DAY, Cause.RETRY_AFTER))
    assert tidy(conn, 0)["holds"]
    texts = [[row.text for row in tidy(conn, days)["outbox"]] for days in (7, 29, 31)]
    assert texts == [["said", "folded", "unsaid"], ["folded", "unsaid"], ["unsaid"]]
    assert not everything(conn)["holds"]


def test_lines_expire_a_month_after_their_room_was_left_and_free_their_items(conn):
    ids = news(conn, source := subscribe(conn), 4)
    rooms = [
        Room.parse("net/#left"),
        Room.parse("net/#left"),
        Room.parse("net/#paused"),
        Room.parse("net/#back"),
    ]
    for item, room in zip(ids, rooms, strict=True):
        state = State.GATHERED if item == ids[0] else State.PENDING
        outbox.add(
            conn,
            [Row(room=room, subscription_id=source.id, state=state, queued_at=NOW).holding([item])],
        )

    def kept(day, *wanted):
        left = retention.rooms_long_left(conn, day * DAY, wanted.__contains__)
        return [row.id for row in tidy(conn, day, DAY, left)["items"]]

    assert kept(0, *rooms) == kept(100, *rooms) == ids
    assert (
        kept(129, Room.parse("net/#paused"))
        == kept(130, Room.parse("net/#paused"), Room.parse("net/#back"))
        == ids
    )
    assert kept(131, Room.parse("net/#paused")) == ids[2:]


def test_waits_follow_a_clock_that_was_set(conn):
    queue(conn, subscribe(conn), refusals=1, not_before=NOW + 4)
    holds.save(conn, Hold("town.example", NOW + 60, Cause.RETRY_AFTER))
    retention.follow_clock(conn, NOW + DAY, DAY, 512)
    assert holds.current(conn, "town.example", NOW + DAY).until == NOW + DAY + 60
    retention.follow_clock(conn, past := NOW - 9 * DAY, 0, 512)
    assert holds.current(conn, "town.example", past).until == past + DAY
    assert outbox.first_due(conn, CONSOLE_ROOM, past, False)
