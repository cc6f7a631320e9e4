"""Things to store: single rows for tests, and a sample with a row in every table."""

import gzip
import tempfile
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace
from sqlalchemy import select

from feedhost.config.home import Home
from feedhost.model import Entry
from feedhost.problems import Problem
from feedhost.query.syntax import parse_search
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import feeds, items, seen_entries, sharing
from feedhost.store.content.entry_hashes import hashes_of
from feedhost.store.content.items import NewItem
from feedhost.store.content.packing import pack, words_of
from feedhost.store.engine.database import Database
from feedhost.store.maintenance.backup import back_up
from feedhost.store.maintenance.versions import FORMAT
from feedhost.store.schema import metadata
from feedhost.store.schema.values import ProblemColumn, RoomColumn
from feedhost.store.search.queries import search

NOW = 1_790_000_000.0
FIXTURES = Path(__file__).parent / "formats"
ENTRIES = (
    Entry("1", "Café society", "https://town.example/1", "Zoë", content="<p>東京の天気</p>"),
    Entry("2", "Harbour opens", "https://town.example/2", tags=("boats",), summary="At last."),
)
_FILLERS = {int: 1, float: NOW + 0.5, bool: True, str: "sample", bytes: b"\0\xff"}


def subscribe(conn, name="town", room=CONSOLE_ROOM, host="town.example", **settings):
    url = f"https://{host}/{name}"
    asker = sharing.Asker(room, trusted=False)
    feed = sharing.ensure(conn, asker, [url])[url]
    feeds.save(conn, [(feed, replace(feed, title=name.title()))])
    sharing.join(conn, asker, [{"feed_id": feed.id, "name": name, **settings}], NOW)
    return next(each for each in subscriptions.of_feeds(conn, [feed.id]) if each.room == room)


def store(conn, feed_id, entries, now=NOW):
    ids = items.reserve_ids(conn, len(entries))
    new = [
        NewItem(item_id, feed_id, entry.date or int(now), pack(entry), words_of(entry))
        for item_id, entry in zip(ids, entries, strict=True)
    ]
    items.add(conn, new, now)
    seen = zip(new, entries, strict=True)
    seen_entries.add(conn, [(feed_id, i.id, i.id, hashes_of(e, i.words, None)) for i, e in seen])
    return list(ids)


def find(conn, text, room=None, **options):
    return search(conn, parse_search(text), room, 1000, **options)


def fill(conn):
    """A feed with real items, and a made-up row in each other table, whatever tables there are."""
    store(conn, subscribe(conn).feed_id, ENTRIES)
    for table in metadata.sorted_tables:
        if table.name != "locks" and not conn.execute(select(table)).first():
            given = [column for column in table.c if column is not table.autoincrement_column]
            conn.execute(table.insert(), {c.name: _filler(c.type) for c in given})


def _filler(kind):
    values = {RoomColumn: Room.parse("sample"), ProblemColumn: Problem.quoting("sample")}
    return values.get(type(kind)) or _FILLERS[kind.python_type]


def everything(conn):
    return {
        table.name: conn.execute(select(table).order_by(*table.primary_key)).all()
        for table in metadata.sorted_tables
    }


def write_fixture():
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database(Home(Path(folder)))) as database:
            with database.write() as conn:
                fill(conn)
            back_up(database, copy := Path(folder, "copy"))
        path = FIXTURES / f"{FORMAT}.db.gz"
        path.write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
    return path
