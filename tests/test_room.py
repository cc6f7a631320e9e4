import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sqlalchemy import create_engine, literal, select

from feedhost.room import CONSOLE_ROOM, Room, RoomKind
from feedhost.store.schema.values import RoomColumn, is_mix, is_on, is_on_a_network


@pytest.mark.parametrize(
    ("room", "spelling", "kind", "network", "name"),
    [
        (CONSOLE_ROOM, "console", RoomKind.CONSOLE, "console", ""),
        (Room.on("libera", "#a/b"), "libera/#a/b", RoomKind.NETWORK, "libera", "#a/b"),
        (Room.whole_network("libera"), "libera", RoomKind.NETWORK, "libera", ""),
        (Room.of_user("console"), "~console", RoomKind.USER, "", "console"),
        (Room.of_mix("planet"), "+planet", RoomKind.MIX, "", "planet"),
    ],
)
def test_each_kind_keeps_its_stored_spelling(room, spelling, kind, network, name):
    assert (str(room), room.kind, room.network, room.name) == (spelling, kind, network, name)


@given(st.text("~+/#a%_", max_size=5))
@example("console")
def test_the_database_gives_a_room_back_and_agrees_on_its_kind(spelling):
    room = Room.parse(spelling)
    stored = select(literal(room, RoomColumn).label("room")).subquery().c.room
    asked = select(stored, is_mix(stored), is_on_a_network(stored), is_on(stored, "_"))
    engine = create_engine("sqlite://")
    with engine.connect() as conn:
        found = conn.execute(asked).one()
    engine.dispose()
    kinds = room.kind is RoomKind.MIX, room.kind is RoomKind.NETWORK
    assert found == (room, *kinds, spelling.startswith("_/"))
