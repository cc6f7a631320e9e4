from feedhost.room import CONSOLE_ROOM
from feedhost.store.announcing import kept_watches, rooms


def test_a_watch_that_takes_anothers_id_is_seen(conn):
    assert kept_watches.watches_in(conn, CONSOLE_ROOM) == []
    for number in range(60):
        rooms.add_watch(conn, CONSOLE_ROOM, f"word{number}", None)
    for last in (("a", None, False), ("b", None, False), ("b", "ada", False), ("b", "ada", True)):
        before = kept_watches.watches_in(conn, CONSOLE_ROOM)
        assert kept_watches.watches_in(conn, CONSOLE_ROOM) is before
        rooms.remove_watches(conn, [before[-1].id])
        rooms.add_watch(conn, CONSOLE_ROOM, *last)
        assert kept_watches.watches_in(conn, CONSOLE_ROOM) == rooms.watches_in(conn, [CONSOLE_ROOM])
