"""The rows of feeds that plugins fill. `internal` says that its plugin made one private."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, select

from feedhost.store.content.entry_hashes import EntryHashes, SeenEntry
from feedhost.store.content.feeds import FEED, Feed
from feedhost.store.engine.rows import insert
from feedhost.store.schema.feeds import IS_PUSHED, feeds, private_plugin_feeds, seen_entries

# Followers who lose the right to a feed are moved to one with the same address that is not trusted.
_BY_URL = select(*FEED).where(feeds.c.url == bindparam("url"), feeds.c.trusted)
_BY_GUID = select(*seen_entries.c["item_id", "listed", *EntryHashes.__struct_fields__]).where(
    seen_entries.c.feed_id == bindparam("feed"),
    IS_PUSHED,
    seen_entries.c.guid.in_(bindparam("guids", expanding=True)),
)


def get(conn: Connection, url: str) -> Feed | None:
    row = conn.execute(_BY_URL, {"url": url}).first()
    return Feed(*row) if row else None


def is_private(conn: Connection, url: str) -> bool:
    return bool(conn.scalar(select(private_plugin_feeds.c.url).filter_by(url=url)))


def ensure(conn: Connection, url: str, orphaned_at: float | None = None) -> Feed:
    if feed := get(conn, url):
        return feed
    private = is_private(conn, url)
    new = feeds.insert().values(
        key=url,
        url=url,
        host="",
        headers="",
        trusted=True,
        title=url.partition("/")[2],
        internal=private,
        private=private,
        orphaned_at=orphaned_at,
    )
    return Feed(*conn.execute(new.returning(*FEED)).one())


def make_private(conn: Connection, feed: Feed) -> Feed:
    conn.execute(insert(conn, private_plugin_feeds).values(url=feed.url).on_conflict_do_nothing())
    marked = feeds.update().where(feeds.c.id == feed.id).values(internal=True, private=True)
    return Feed(*conn.execute(marked.returning(*FEED)).one())


def by_guid(conn: Connection, feed_id: int, guids: Collection[int]) -> dict[int | None, SeenEntry]:
    """The entries that the feed has ever had with these hashes of ids."""
    rows = conn.execute(_BY_GUID, {"feed": feed_id, "guids": list(guids)})
    found = (SeenEntry(item_id, listed, EntryHashes(*rest)) for item_id, listed, *rest in rows)
    return {each.hashes.guid: each for each in found}
