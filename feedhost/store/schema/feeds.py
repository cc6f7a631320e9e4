"""Feeds and their items. Times are Unix seconds."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, LargeBinary, Table, Text, text

from feedhost.store.schema.base import Id, flag, metadata, owned_by, postgres_index, tally
from feedhost.store.schema.values import ProblemColumn

# In place of a fingerprint: the entry was pushed or emitted, and no poll has listed it.
PUSHED = 0
IS_PUSHED = text(f"listed = {PUSHED}")  # not bound, or the index below would not be used

feeds = Table(
    "feeds",
    metadata,
    Column("id", Id, primary_key=True),
    Column("key", Text, nullable=False, index=True),  # of the first URL and the headers
    Column("url", Text, nullable=False, index=True),
    Column("host", Text, nullable=False),
    Column("headers", Text, nullable=False),  # "Name: value" lines
    flag("trusted"),  # the operator named it, so it may be at a private address
    Column("title", Text),
    Column("site", Text),
    flag("primed"),  # it has been read, so whatever appears from now on is news
    flag("native"),  # it was last read as a real feed, with no plugin's help
    Column("etag", Text),
    Column("last_modified", Text),
    Column("digest", BigInteger),  # of the last body
    Column("ttl", BigInteger),
    Column("fresh_for", Double),  # by Cache-Control or Expires
    Column("oldest", BigInteger),  # the earliest date that it ever listed
    Column("fetched_at", Double),
    Column("read_at", Double),  # when it last sent a body
    Column("news_at", Double),
    tally("unmodified"),  # 304s in a row
    tally("failures"),
    Column("failing_since", Double),
    Column("error", ProblemColumn),
    flag("reported"),  # its rooms know of the error
    Column("moved_to", Text),
    tally("moves"),
    Column("interval", Double),  # the shortest that a subscription asks for
    Column("due_at", Double, index=True),  # NULL when it is not polled
    Column("orphaned_at", Double),  # when its last subscription went
    Column("node", Text),  # the process that is fetching it
    Column("leased_until", Double, index=True),
    flag("moved"),  # it has been at another address, which a newcomer may not know
    Column("internal", Boolean),  # it was read from a private address; NULL if not known yet
    flag("exclusive"),  # its followers changed its address or headers, so nobody else may share it
    flag("private"),  # somebody said that its whole address is secret
    flag("live"),  # a chat room with no interval of its own hears its items as they come
    flag("unconditional"),  # a person asked for the next fetch
    flag("throttled"),  # its last failure was a 429
    flag("hung"),  # its last fetch timed out
    Column("slowed_by", Text),  # what made the present wait longer than the interval
    tally("version"),  # rises with each write of what it lists
    Column("unannounced", Text),  # ids of the news in a large poll that is only partly stored
    tally("pushes"),  # rises with each push that stores something
    Column("hub", Text),  # the WebSub hub that it names, unless its address may hold a secret
    Column("topic", Text),
    Column("pushed_until", Double),  # pushes are seen to bring its news, and the lease ends then
    sqlite_autoincrement=True,
)

# Plugins' feeds that were emitted as private. This outlives a feed that nobody follows.
private_plugin_feeds = Table(
    "private_plugin_feeds", metadata, Column("url", Text, primary_key=True)
)

# Other addresses that a feed was read from. Its items may repeat their secrets.
past_addresses = Table(
    "past_addresses",
    metadata,
    Column("id", Id, primary_key=True),
    owned_by("feed_id", "feeds", index=True),
    Column("url", Text, nullable=False),
    Column("headers", Text, nullable=False),
)

# Hosts that asked us to wait or to slow down.
holds = Table(
    "holds",
    metadata,
    Column("host", Text, primary_key=True),
    Column("until", Double, nullable=False),
    Column("cause", Text, nullable=False, server_default="retry-after"),
    Column("pace", Double),  # seconds between requests
)

items = Table(
    "items",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    owned_by("feed_id", "feeds"),
    Column("date", BigInteger, nullable=False, index=True),
    Column("found", BigInteger, nullable=False),
    Column("edited", BigInteger),
    flag("revised"),  # by a plugin, so it differs from what the feed lists
    Column("body", LargeBinary, nullable=False),  # see store/content/bodies.py
    Index("items_by_feed", "feed_id", "date"),
    postgres_index("items_in_brief", "id", "feed_id", "date"),  # so a search reads no whole rows
    # With these, lists and counts read no rows. See store/readers/positions.py.
    postgres_index("items_above_marks", "feed_id", "id", "date"),
    postgres_index("items_in_order", "date", "id", "feed_id"),
)

# What identifies each entry ever seen. It outlives a pruned or dropped item, which therefore
# never counts as new again.
seen_entries = Table(
    "sightings",
    metadata,
    owned_by("feed_id", "feeds", primary_key=True),
    Column("item_id", Id, primary_key=True, autoincrement=False),
    Column("listed", BigInteger),  # the entry's fingerprint, while the feed lists it
    *(Column(part, BigInteger) for part in ("guid", "link", "title", "text", "date")),
    Index(
        "sightings_pushed",
        *("feed_id", "guid"),
        *("link", "title", "text", "date", "listed"),  # SQLite passes over one that lacks any
        sqlite_where=IS_PUSHED,
    ),
    sqlite_with_rowid=False,
)

# The links of recent news. See store/announcing/stories.py.
stories = Table(
    "stories",
    metadata,
    Column("item_id", Id, primary_key=True, autoincrement=False),
    Column("feed_id", Id, nullable=False),
    Column("link", BigInteger, nullable=False, index=True),
    Column("page", BigInteger, index=True),
    Column("found", Double, nullable=False),
)

# Item ids come from here, so that they rise in commit order and are never used twice.
counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)
