import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.delivery.render import Style
from feedhost.model import Entry
from feedhost.problems import Problem
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import fold_pages, folds, id_ranges, outbox, relay
from feedhost.store.announcing.outbox import Row, State
from tests.delivery import saying
from tests.store.sample import NOW, store, subscribe

ROOM = CONSOLE_ROOM


def queue(conn, source, titles, **options):
    ids = store(conn, source.feed_id, [Entry(title=title) for title in titles])
    common = {"room": ROOM, "subscription_id": source.id, "queued_at": NOW}
    outbox.add(conn, [Row(**common, **options).holding(ids)])


def say_all(conn, now=NOW):
    return saying.say_all(conn, ROOM, Style("$title", 2, "!", None), now)


def test_a_burst_is_folded_and_more_shows_each_item_once(conn):
    queue(conn, subscribe(conn), "abcdefg")
    queue(conn, subscribe(conn, "other"), "xy")
    assert say_all(conn) == ["a", "b", "[Town] and 5 more (!more)", "x", "y"]
    line = folds.last_fold(conn, ROOM, None)
    folds.unfold(conn, line, 3, NOW)
    assert say_all(conn) == ["c", "d", "e", "[Town] and 2 more (!more)"]
    folds.unfold(conn, line, 3, NOW)
    assert say_all(conn) == ["f", "g"]
    assert folds.last_fold(conn, ROOM, None) is None
    assert [part.items for part in fold_pages.get(conn, line.fold)] == ["3-7"]


@pytest.mark.parametrize("earlier_items", range(4))
def test_no_two_lines_of_a_burst_have_the_same_id(conn, earlier_items):
    """XMPP would take the second for a repeat, and leave it out."""
    source, ids = subscribe(conn), []
    store(conn, source.feed_id, [Entry()] * earlier_items)
    queue(conn, source, "abcdefg")
    while said := saying.next_line(conn, ROOM, Style("$title", 5, "!", None), NOW):
        ids.append(said.line.id)
        outbox.mark_sent(conn, said.row, NOW)
    assert len(set(ids)) == 6


def test_a_line_that_mentions_someone_is_folded_last(conn):
    queue(conn, source := subscribe(conn), "abc")
    queue(conn, source, "d", text="alice")
    assert say_all(conn) == ["a", "alice: d", "[Town] and 2 more (!more)"]


def test_a_refused_line_waits_and_lets_the_next_pass(conn):
    queue(conn, subscribe(conn), "ab")
    outbox.mark_refused(
        conn, outbox.first_due(conn, ROOM, NOW, False), Problem.quoting("no colours"), NOW + 9
    )
    assert say_all(conn) == ["b"]
    assert outbox.backlogs(conn) == {ROOM: outbox.Backlog(1, NOW, 1, Problem.quoting("no colours"))}
    assert say_all(conn, NOW + 9) == ["a"]


def test_a_digest_is_said_when_its_hour_is_over(conn):
    queue(conn, subscribe(conn, digest="hourly"), "ab", state=State.GATHERED)
    assert say_all(conn) == []
    assert say_all(conn, NOW + 3600) == ["[Town] Hourly digest: 2 items", "a", "b"]


def test_relayed_lines_are_taken_once_and_do_not_pile_up(conn):
    texts = [str(number) for number in range(30)]
    relay.leave(conn, Room.parse("net/#a"), ["stale"], NOW - 3600)
    relay.leave(conn, None, texts, NOW - 3600)
    relay.leave(conn, Room.parse("net/#a"), ["one", "two"], NOW)
    assert relay.take(conn, [Room.parse("net/#a")], NOW) == [
        (Room.parse("net/#a"), "one"),
        (Room.parse("net/#a"), "two"),
    ]
    assert relay.take(conn, [None], NOW) == [(None, text) for text in texts[-relay.MOST_UNTOLD :]]
    assert relay.places(conn) == set()


@given(st.sets(st.integers(1, 40)))
def test_ids_come_back_from_their_ranges(ids):
    assert id_ranges.unpack(id_ranges.pack(ids)) == sorted(ids)


def test_marking_a_line_twice_takes_only_that_line(conn):
    queue(conn, subscribe(conn), "ab")
    row = outbox.first_due(conn, ROOM, NOW, False)
    outbox.mark_sent(conn, row, NOW)
    outbox.mark_sent(conn, row, NOW)
    assert say_all(conn) == ["b"]
