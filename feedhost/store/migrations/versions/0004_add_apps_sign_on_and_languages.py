"""Add apps, single sign-on and languages"""

import sqlalchemy as sa
from alembic import op

from feedhost.store.maintenance.copying import reindex

revision = "0004"
down_revision = "0003"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_tables()
    _move_identities()
    # This runs today's code, which needs today's tables, so it belongs in the newest revision.
    reindex(op.get_bind())


def _move_identities() -> None:
    conn = op.get_bind()
    linked = conn.execute(sa.text("SELECT id, identity FROM users WHERE identity IS NOT NULL"))
    add = sa.text("INSERT INTO identities (identity, user_id, source) VALUES (:who, :id, :source)")
    for user_id, who in linked.all():
        conn.execute(add, {"who": who, "id": user_id, "source": who.partition("/")[0]})
    # SQLite makes the table anew, and would forget the ids of removed users.
    last_id = "SELECT seq FROM sqlite_sequence WHERE name = 'users'"
    used = conn.dialect.name == "sqlite" and conn.scalar(sa.text(last_id))
    op.execute("ALTER TABLE users RENAME COLUMN identity TO made_by")
    with op.batch_alter_table("users", table_kwargs={"sqlite_autoincrement": True}) as users:
        users.drop_constraint("users_unique_identity", type_="unique")
        users.create_unique_constraint("users_unique_made_by", ["made_by"])
    if used:
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'users'")
        op.execute(f"INSERT INTO sqlite_sequence VALUES ('users', {used:d})")


def _add_tables() -> None:
    op.create_table(
        "dictionaries",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("first_item", _ID, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("dictionaries_pk")),
    )
    op.create_table(
        "private_chats",
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("chosen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("place", name=op.f("private_chats_pk")),
    )
    op.create_table(
        "app_tokens",
        sa.Column("id", _ID, nullable=False),
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.Column("used_at", sa.Double()),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("app_tokens_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("app_tokens_pk")),
        sa.UniqueConstraint("token", name=op.f("app_tokens_unique_token")),
        sa.UniqueConstraint("user_id", "label", name=op.f("app_tokens_unique_user_id_label")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "categories",
        sa.Column("id", _ID, nullable=False),
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("kept", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("categories_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("categories_pk")),
        sa.UniqueConstraint("user_id", "folder", name=op.f("categories_unique_user_id_folder")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "identities",
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("label", sa.Text()),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("identities_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("identity", name=op.f("identities_pk")),
        sa.UniqueConstraint("user_id", "source", name=op.f("identities_unique_user_id_source")),
    )
    op.create_table(
        "moved_feeds",
        sa.Column("id", _ID, nullable=False),
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("added", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("feed_id", _ID),
        sa.Column("copies_id", _ID),
        sa.Column("awaited_until", sa.Double()),
        sa.Column("read_before", sa.BigInteger()),
        sa.Column("marked_before", sa.BigInteger()),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("moved_feeds_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("moved_feeds_pk")),
        sa.UniqueConstraint("user_id", "key", name=op.f("moved_feeds_unique_user_id_key")),
    )
    op.create_index(op.f("moved_feeds_by_feed_id"), "moved_feeds", ["feed_id"])
    op.create_table(
        "moves",
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("run", sa.Text()),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("progress", sa.Text(), nullable=False),
        sa.Column("alive_at", sa.Double(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("moves_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", name=op.f("moves_pk")),
    )
    op.create_table(
        "sign_on_attempts",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("user_id", _ID),
        sa.Column("return_to", sa.Text(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("sign_on_attempts_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("sign_on_attempts_pk")),
    )
    op.create_index(op.f("sign_on_attempts_by_expires"), "sign_on_attempts", ["expires"])
    op.create_table(
        "app_syncs",
        sa.Column("token_id", _ID, nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("item", _ID, nullable=False),
        sa.Column("subscription", _ID, nullable=False),
        sa.Column("since", sa.BigInteger()),
        sa.Column("earlier_item", _ID, nullable=False),
        sa.Column("earlier_subscription", _ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["token_id"], ["app_tokens.id"], name=op.f("app_syncs_token_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("token_id", "scope", name=op.f("app_syncs_pk")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "item_changes",
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("item_id", _ID, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_id"], ["items.id"], name=op.f("item_changes_item_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("item_changes_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "item_id", name=op.f("item_changes_pk")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("item_changes_by_item_id"), "item_changes", ["item_id"])
    op.create_index("item_changes_by_time", "item_changes", ["user_id", "at"])
    op.create_table(
        "moved_items",
        sa.Column("id", _ID, nullable=False),
        sa.Column("moved_feed_id", _ID, nullable=False),
        sa.Column("link", sa.BigInteger()),
        sa.Column("title", sa.BigInteger()),
        sa.Column("text", sa.BigInteger()),
        sa.Column("date", sa.BigInteger()),
        sa.Column("read", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("starred", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("marked", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("flagged", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("item_id", _ID),
        sa.Column("copy_id", _ID),
        sa.ForeignKeyConstraint(
            ["moved_feed_id"],
            ["moved_feeds.id"],
            name=op.f("moved_items_moved_feed_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("moved_items_pk")),
    )
    op.create_index(op.f("moved_items_by_moved_feed_id"), "moved_items", ["moved_feed_id"])
    op.create_index(
        "items_by_edited",
        "items",
        ["edited"],
        sqlite_where=sa.text("edited IS NOT NULL"),
        postgresql_where=sa.text("edited IS NOT NULL"),
    )
    op.create_index("items_by_found", "items", ["found"])
    op.add_column("rooms", sa.Column("language", sa.Text()))
    op.add_column("subscriptions", sa.Column("changed_at", sa.Double()))
    op.add_column("users", sa.Column("language", sa.Text()))
    if op.get_bind().dialect.name == "postgresql":
        op.create_index("items_above_marks", "items", ["feed_id", "id", "date"])
        op.create_index("items_in_brief", "items", ["id", "feed_id", "date"])
        op.create_index("items_in_order", "items", ["date", "id", "feed_id"])
