"""Keep private feeds apart"""

import json
import re
import time
from collections import Counter
from typing import Any

import sqlalchemy as sa
from alembic import op

from feedhost.net.tokens import is_secret_name
from feedhost.store.content import bodies
from feedhost.store.content.sharing import key_of

revision = "0002"
down_revision = "0001"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_PARAMETER = re.compile(r"[?&]([\w.-]{1,40})=([\w%.~+/=-]{6,400})")
_MOST_TOKENS = 10
_ERROR_COLUMNS = (  # each with its table and that table's key
    ("feeds", "id", "error"),
    ("outbox", "id", "error"),
    ("connections", "name", "trouble"),
    ("plugin_troubles", "subject", "text"),
)


def upgrade() -> None:
    _add_tables()
    _add_columns()
    _fill_columns()
    _find_moved_feeds()
    _move_stories()
    _quote_errors()


def _add_tables() -> None:
    op.create_table("removed_identities", sa.Column("identity", sa.Text, primary_key=True))
    op.create_table(
        "past_subscriptions",
        _feed_id(primary_key=True),
        sa.Column("room", sa.Text, primary_key=True, index=True),
        sa.Column("private", sa.Boolean),
    )
    op.create_table(
        "past_addresses",
        sa.Column("id", _ID, primary_key=True),
        _feed_id(index=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("headers", sa.Text, nullable=False),
    )
    op.create_table(
        "stories",
        sa.Column("item_id", _ID, primary_key=True, autoincrement=False),
        sa.Column("feed_id", _ID, nullable=False),
        sa.Column("link", sa.BigInteger, nullable=False, index=True),
        sa.Column("page", sa.BigInteger, index=True),
        sa.Column("found", sa.Double, nullable=False),
    )


def _add_columns() -> None:
    with op.batch_alter_table("feeds", table_kwargs={"sqlite_autoincrement": True}) as feeds:
        feeds.drop_constraint(op.f("feeds_unique_key"), type_="unique")
        feeds.create_index(op.f("feeds_by_key"), ["key"])
        feeds.create_index(op.f("feeds_by_url"), ["url"])
    op.create_index("plugin_chores_by_plugin", "plugin_chores", ["plugin", "due"])
    op.drop_index("plugin_chores_by_due", "plugin_chores")
    added: dict[str, list[sa.Column[Any]]] = {
        "feeds": [
            _flag("moved"),
            sa.Column("internal", sa.Boolean),
            _flag("private"),
            _flag("live"),
            _flag("revalidates", default=True),
            _flag("unconditional"),
            _flag("throttled"),
            _flag("hung"),
            sa.Column("slowed_by", sa.Text),
            sa.Column("version", sa.Integer, nullable=False, server_default="0"),
            sa.Column("unannounced", sa.Text),
        ],
        "flags": [sa.Column("removed_at", sa.Double)],
        "outbox": [
            sa.Column("last_item_id", _ID),
            sa.Column("items", sa.Text),
            sa.Column("size", sa.Integer, nullable=False, server_default="1"),
        ],
        "holds": [
            sa.Column("cause", sa.Text, nullable=False, server_default="retry-after"),
            sa.Column("pace", sa.Double),
        ],
        "mixes": [sa.Column("changed_at", sa.Double, nullable=False, server_default="0")],
        "subscriptions": [
            sa.Column("title", sa.Text),
            sa.Column("site", sa.Text),
            sa.Column("other_folders", sa.Text),
            _flag("trusted"),
            sa.Column("private", sa.Boolean),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def _move_stories() -> None:
    op.execute(
        "INSERT INTO stories (item_id, feed_id, link, found)"
        " SELECT item_id, max(feed_id), max(story), max(queued_at) FROM outbox"
        " JOIN subscriptions ON subscriptions.id = subscription_id"
        " WHERE story IS NOT NULL AND item_id IS NOT NULL GROUP BY item_id"
    )
    op.drop_index("outbox_by_story", "outbox")
    op.drop_column("outbox", "story")


def _quote_errors() -> None:
    """Format 0001 stored sentences. Each becomes a `Problem` that quotes it."""
    conn = op.get_bind()
    for name, key, column in _ERROR_COLUMNS:
        table = sa.table(name, sa.column(key), sa.column(column))
        for row, text in conn.execute(sa.select(table).where(table.c[column].is_not(None))).all():
            quoted = json.dumps({"code": "general.quoted", "facts": {"text": text}})
            conn.execute(table.update().where(table.c[key] == row).values({column: quoted}))


def _fill_columns() -> None:
    # Entries are read better now. Digest 0 (`REREAD`) keeps that from counting as news.
    op.execute(
        "UPDATE feeds SET version = 1, title = substr(title, 1, 4000),"
        " digest = 0, etag = NULL, last_modified = NULL WHERE read_at IS NOT NULL"
    )
    op.execute("UPDATE outbox SET last_item_id = item_id, items = CAST(item_id AS text)")
    op.execute(
        "UPDATE subscriptions SET trusted = true WHERE room NOT LIKE '~%'"
        " AND feed_id IN (SELECT id FROM feeds WHERE trusted)"
    )
    op.execute(
        "UPDATE feeds SET live = true WHERE id IN (SELECT feed_id FROM subscriptions"
        " WHERE room LIKE '%/%' AND \"interval\" IS NULL"
        " AND (announce AND digest IS NULL OR room IN (SELECT room FROM watches)))"
    )
    op.execute(sa.text("UPDATE mixes SET changed_at = :now").bindparams(now=time.time()))


def _find_moved_feeds() -> None:
    """Only a hash is left of a feed's first address, so its tokens are looked for in its items."""
    conn = op.get_bind()
    feeds = conn.execute(sa.text("SELECT id, key, url, headers FROM feeds")).all()
    stored = sa.text("SELECT body FROM items WHERE feed_id = :id")
    remember = sa.text("INSERT INTO past_addresses (feed_id, url, headers) VALUES (:id, :url, '')")
    for feed_id, key, url, headers in feeds:
        if key in (key_of(each, headers) for each in _respellings(url)):
            continue
        conn.execute(sa.text("UPDATE feeds SET moved = true WHERE id = :id"), {"id": feed_id})
        found: Counter[str] = Counter()
        for body in conn.scalars(stored, {"id": feed_id}):
            pairs = _PARAMETER.findall(repr(bodies.entry(conn, body)).replace("&amp;", "&"))
            found.update({f"{name}={value}" for name, value in pairs if is_secret_name(name)})
        # A feed's own token is the commonest. The rest are likely to be signatures of single files.
        for pair, _ in found.most_common(_MOST_TOKENS):
            conn.execute(remember, {"id": feed_id, "url": f"https://unknown.invalid/?{pair}"})


def _respellings(url: str) -> list[str]:
    rest = re.sub(r"^https?://(www\.)?", "", url).rstrip("/")
    starts = ("http://", "https://", "http://www.", "https://www.")
    return [url, *(start + rest + end for start in starts for end in ("", "/"))]


def _feed_id(**options: Any) -> sa.Column[int]:
    owner = sa.ForeignKey("feeds.id", ondelete="CASCADE")
    return sa.Column("feed_id", _ID, owner, nullable=False, **options)


def _flag(name: str, default: bool = False) -> sa.Column[bool]:
    return sa.Column(
        name, sa.Boolean, nullable=False, server_default=sa.true() if default else sa.false()
    )
