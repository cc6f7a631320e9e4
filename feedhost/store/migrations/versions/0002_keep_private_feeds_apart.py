"""Keep private feeds apart"""

from typing import Any

import sqlalchemy as sa
from alembic import op

from feedhost.store.copying import reindex

revision = "0002"
down_revision = "0001"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_tables()
    _add_columns()
    reindex(op.get_bind())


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


def _add_columns() -> None:
    with op.batch_alter_table("feeds", table_kwargs={"sqlite_autoincrement": True}) as feeds:
        feeds.drop_constraint(op.f("feeds_unique_key"), type_="unique")
        feeds.create_index(op.f("feeds_by_key"), ["key"])
        feeds.create_index(op.f("feeds_by_url"), ["url"])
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
            sa.Column("version", sa.Integer, nullable=False, server_default="0"),
            sa.Column("unannounced", sa.Text),
        ],
        "flags": [sa.Column("removed_at", sa.Double)],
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


def _feed_id(**options: Any) -> sa.Column[int]:
    owner = sa.ForeignKey("feeds.id", ondelete="CASCADE")
    return sa.Column("feed_id", _ID, owner, nullable=False, **options)


def _flag(name: str, default: bool = False) -> sa.Column[bool]:
    return sa.Column(
        name, sa.Boolean, nullable=False, server_default=sa.true() if default else sa.false()
    )
