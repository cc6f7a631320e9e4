"""Add plugins' powers and rooms' history"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_tables()
    _change_columns()
    _unset_notices()
    _fill()


def _fill() -> None:
    op.execute("UPDATE sessions SET identity = (SELECT identity FROM users WHERE id = user_id)")
    # Of the plugins that came with feedhost, only this one opens sockets, and it declared nothing.
    op.execute(
        "INSERT INTO plugin_permissions (plugin, permission, allowed)"
        " SELECT DISTINCT plugin, 'network', true FROM plugin_versions"
        " WHERE plugin = 'notify' AND origin IN ('bundled', 'server')"
    )
    op.execute(
        "INSERT INTO fold_pages (fold, feed_id, items, item_id, last_item_id, made_at)"
        " SELECT fold, feed_id, items, item_id, last_item_id, queued_at FROM outbox"
        " JOIN subscriptions ON subscriptions.id = subscription_id"
        " WHERE fold IS NOT NULL AND item_id IS NOT NULL"
    )


def _unset_notices() -> None:
    """Off was the default, which now depends on the network."""
    op.execute("ALTER TABLE subscriptions RENAME COLUMN notice TO notice_before")
    op.add_column("subscriptions", sa.Column("notice", sa.Boolean))
    op.execute("UPDATE subscriptions SET notice = true WHERE notice_before")
    op.drop_column("subscriptions", "notice_before")


def _change_columns() -> None:
    op.add_column(
        "feeds", sa.Column("exclusive", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("feeds", sa.Column("pushes", sa.Integer(), server_default="0", nullable=False))
    op.add_column("feeds", sa.Column("hub", sa.Text()))
    op.add_column("feeds", sa.Column("topic", sa.Text()))
    op.add_column("feeds", sa.Column("pushed_until", sa.Double()))
    op.drop_column("feeds", "revalidates")
    op.add_column("outbox", sa.Column("member_id", _ID))
    op.add_column(
        "outbox", sa.Column("doubled", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column(
        "outbox", sa.Column("urgent", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.create_index(
        "outbox_by_member",
        "outbox",
        ["member_id"],
        sqlite_where=sa.text("member_id IS NOT NULL"),
        postgresql_where=sa.text("member_id IS NOT NULL"),
    )
    with op.batch_alter_table("outbox", table_kwargs={"sqlite_autoincrement": True}) as outbox:
        outbox.create_foreign_key(
            op.f("outbox_member_id_fk"), "feeds", ["member_id"], ["id"], ondelete="CASCADE"
        )
    op.add_column("plugin_installs", sa.Column("asks", sa.Text()))
    op.add_column("plugin_installs", sa.Column("revision", sa.Text()))
    op.add_column("plugin_installs", sa.Column("snapshot", sa.Text()))
    op.add_column("plugin_installs", sa.Column("undone", sa.Text()))
    op.add_column("plugin_versions", sa.Column("server", sa.Text()))
    op.add_column("plugin_versions", sa.Column("fingerprint", sa.Text()))
    op.add_column("rooms", sa.Column("digest_minute", sa.Integer()))
    op.add_column("rooms", sa.Column("digest_weekday", sa.Integer()))
    op.add_column("sessions", sa.Column("identity", sa.Text()))
    op.create_index(
        "sightings_pushed",
        "sightings",
        ["feed_id", "guid", "link", "title", "text", "date", "listed"],
        sqlite_where=sa.text("listed = 0"),
        postgresql_where=sa.text("listed = 0"),
    )
    op.add_column("subscriptions", sa.Column("paused_until", sa.Double()))
    op.add_column("subscriptions", sa.Column("since_item", _ID))
    op.add_column(
        "users", sa.Column("barred", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column(
        "watches", sa.Column("urgent", sa.Boolean(), server_default=sa.false(), nullable=False)
    )


def _add_tables() -> None:
    op.create_table(
        "heard",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("heard_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("heard_pk")),
    )
    op.create_index(op.f("heard_by_heard_at"), "heard", ["heard_at"])
    op.create_table(
        "media_key",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("media_key_pk")),
    )
    op.create_table(
        "plugin_failures",
        sa.Column("plugin", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("hook", sa.Text(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("plugin", "kind", "hook", name=op.f("plugin_failures_pk")),
    )
    op.create_table(
        "plugin_followers",
        sa.Column("daemon", sa.Text(), nullable=False),
        sa.Column("plugin", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text()),
        sa.Column("problem", sa.Text()),
        sa.PrimaryKeyConstraint("daemon", "plugin", name=op.f("plugin_followers_pk")),
    )
    op.create_table(
        "plugin_known_settings",
        sa.Column("plugin", sa.Text(), nullable=False),
        sa.Column("declared", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("plugin", name=op.f("plugin_known_settings_pk")),
    )
    op.create_table(
        "plugin_libraries",
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("plugin", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("version", "platform", "sha256", name=op.f("plugin_libraries_pk")),
    )
    op.create_table(
        "plugin_permissions",
        sa.Column("plugin", sa.Text(), nullable=False),
        sa.Column("permission", sa.Text(), nullable=False),
        sa.Column("allowed", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("plugin", "permission", name=op.f("plugin_permissions_pk")),
    )
    op.create_table(
        "plugin_servers",
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("root", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("url", name=op.f("plugin_servers_pk")),
    )
    op.create_table(
        "plugin_settings",
        sa.Column("plugin", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("typed", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("plugin", "key", name=op.f("plugin_settings_pk")),
    )
    op.create_table(
        "plugin_snapshots",
        sa.Column("plugin", sa.Text(), nullable=False),
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("plugin", "snapshot", "key", name=op.f("plugin_snapshots_pk")),
    )
    op.create_table(
        "plugin_wheels",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("piece", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", "piece", name=op.f("plugin_wheels_pk")),
    )
    op.create_table(
        "private_plugin_feeds",
        sa.Column("url", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("url", name=op.f("private_plugin_feeds_pk")),
    )
    op.create_table(
        "room_operators",
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("room", sa.Text(), nullable=False),
        sa.Column("address", sa.Text()),
        sa.Column("origin", sa.Text()),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("identity", "room", name=op.f("room_operators_pk")),
    )
    op.create_table(
        "bulk_changes",
        sa.Column("user_id", _ID, autoincrement=False, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("before", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("bulk_changes_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", name=op.f("bulk_changes_pk")),
    )
    op.create_table(
        "dropped_items",
        sa.Column("item_id", _ID, autoincrement=False, nullable=False),
        sa.Column("feed_id", _ID, nullable=False),
        sa.Column("plugin", sa.Text(), nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("link", sa.BigInteger()),
        sa.Column("found", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("dropped_items_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_id", name=op.f("dropped_items_pk")),
    )
    op.create_index(op.f("dropped_items_by_feed_id"), "dropped_items", ["feed_id"])
    op.create_table(
        "ended_subscriptions",
        sa.Column("feed_id", _ID, nullable=False),
        sa.Column("room", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=False),
        sa.Column("by_room", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("last_item", _ID),
        sa.Column("oldest", sa.BigInteger()),
        sa.Column("unsaid", sa.Text()),
        sa.ForeignKeyConstraint(
            ["feed_id"],
            ["feeds.id"],
            name=op.f("ended_subscriptions_feed_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("feed_id", "room", name=op.f("ended_subscriptions_pk")),
    )
    op.create_index(op.f("ended_subscriptions_by_ended_at"), "ended_subscriptions", ["ended_at"])
    op.create_index(op.f("ended_subscriptions_by_room"), "ended_subscriptions", ["room"])
    op.create_table(
        "fates",
        sa.Column("room", sa.Text(), nullable=False),
        sa.Column("feed_id", _ID, nullable=False),
        sa.Column("day", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("reason", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("fate", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text()),
        sa.Column("edit", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("items", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("fates_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("room", "feed_id", "day", "reason", name=op.f("fates_pk")),
    )
    op.create_index(op.f("fates_by_feed_id"), "fates", ["feed_id"])
    op.create_table(
        "fold_pages",
        sa.Column("id", _ID, nullable=False),
        sa.Column("fold", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text()),
        sa.Column("feed_id", _ID, nullable=False),
        sa.Column("items", sa.Text(), nullable=False),
        sa.Column("item_id", _ID, nullable=False),
        sa.Column("last_item_id", _ID, nullable=False),
        sa.Column("private", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("fold_pages_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("fold_pages_pk")),
    )
    op.create_index(op.f("fold_pages_by_digest"), "fold_pages", ["digest"])
    op.create_index(op.f("fold_pages_by_feed_id"), "fold_pages", ["feed_id"])
    op.create_index(op.f("fold_pages_by_fold"), "fold_pages", ["fold"])
    op.create_table(
        "history_copies",
        sa.Column("feed_id", _ID, autoincrement=False, nullable=False),
        sa.Column("source_id", _ID, nullable=False),
        sa.Column("next_item", _ID, nullable=False),
        sa.Column("next_copy", _ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("history_copies_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["source_id"],
            ["feeds.id"],
            name=op.f("history_copies_source_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("feed_id", name=op.f("history_copies_pk")),
    )
    op.create_index(op.f("history_copies_by_source_id"), "history_copies", ["source_id"])
    op.create_table(
        "hub_subscriptions",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("feed_id", _ID, nullable=False),
        sa.Column("hub", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("callback_base", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text()),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("leaving", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("requests", sa.Integer(), server_default="0", nullable=False),
        sa.Column("expires_at", sa.Double()),
        sa.Column("error", sa.Text()),
        sa.Column("pushed_at", sa.Double()),
        sa.Column("poll_at", sa.Double()),
        sa.Column("polled_at", sa.Double()),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("hub_subscriptions_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("token", name=op.f("hub_subscriptions_pk")),
    )
    op.create_index(op.f("hub_subscriptions_by_due_at"), "hub_subscriptions", ["due_at"])
    op.create_index(op.f("hub_subscriptions_by_feed_id"), "hub_subscriptions", ["feed_id"])
    op.create_index(op.f("hub_subscriptions_by_poll_at"), "hub_subscriptions", ["poll_at"])
    op.create_table(
        "icons",
        sa.Column("feed_id", _ID, nullable=False),
        sa.Column("site", sa.Text()),
        sa.Column("due", sa.Double(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("type", sa.Text()),
        sa.Column("data", sa.LargeBinary()),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("icons_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("feed_id", name=op.f("icons_pk")),
    )
    op.create_index(op.f("icons_by_name"), "icons", ["name"])
    op.create_index(op.f("icons_by_site"), "icons", ["site"])
    op.create_table(
        "marked_read",
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("feed_id", _ID, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("item_ids", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("marked_read_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("marked_read_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "feed_id", name=op.f("marked_read_pk")),
    )
    op.create_index(op.f("marked_read_by_feed_id"), "marked_read", ["feed_id"])
    op.create_table(
        "own_filters",
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("feed_id", _ID, nullable=False),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("upto", _ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("own_filters_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("own_filters_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "feed_id", name=op.f("own_filters_pk")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("own_filters_by_feed_id"), "own_filters", ["feed_id"])
    op.create_table(
        "password_links",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("password_links_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("token", name=op.f("password_links_pk")),
        sa.UniqueConstraint("user_id", name=op.f("password_links_unique_user_id")),
    )
    op.create_table(
        "secret_references",
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("feed_id", _ID),
        sa.Column("written", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("secret_references_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("place", name=op.f("secret_references_pk")),
    )
    op.create_index(op.f("secret_references_by_feed_id"), "secret_references", ["feed_id"])
    op.create_table(
        "feed_view_choices",
        sa.Column("subscription_id", _ID, nullable=False),
        sa.Column("view", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["subscription_id"],
            ["subscriptions.id"],
            name=op.f("feed_view_choices_subscription_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("subscription_id", name=op.f("feed_view_choices_pk")),
    )
    op.create_table(
        "first_ids",
        sa.Column("item_id", _ID, autoincrement=False, nullable=False),
        sa.Column("first_id", _ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["item_id"], ["items.id"], name=op.f("first_ids_item_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_id", name=op.f("first_ids_pk")),
    )
    op.create_table(
        "hidden_items",
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("feed_id", _ID, autoincrement=False, nullable=False),
        sa.Column("item_id", _ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["item_id"], ["items.id"], name=op.f("hidden_items_item_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("hidden_items_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "feed_id", "item_id", name=op.f("hidden_items_pk")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("hidden_items_by_item_id"), "hidden_items", ["item_id"])
    op.create_table(
        "item_view_choices",
        sa.Column("item_id", _ID, nullable=False),
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("view", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_id"], ["items.id"], name=op.f("item_view_choices_item_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("item_view_choices_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_id", "user_id", name=op.f("item_view_choices_pk")),
    )
    op.create_table(
        "item_views",
        sa.Column("item_id", _ID, nullable=False),
        sa.Column("view", sa.Text(), nullable=False),
        sa.Column("html", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.Column("again_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_id"], ["items.id"], name=op.f("item_views_item_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_id", "view", name=op.f("item_views_pk")),
    )
    op.create_table(
        "mix_feeds",
        sa.Column("feed_id", _ID, autoincrement=False, nullable=False),
        sa.Column("mix", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["feed_id"], ["feeds.id"], name=op.f("mix_feeds_feed_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["mix"], ["mixes.name"], name=op.f("mix_feeds_mix_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("feed_id", name=op.f("mix_feeds_pk")),
        sa.UniqueConstraint("mix", name=op.f("mix_feeds_unique_mix")),
    )
    op.create_table(
        "playback",
        sa.Column("user_id", _ID, nullable=False),
        sa.Column("item_id", _ID, nullable=False),
        sa.Column("player", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("seconds", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["item_id"], ["items.id"], name=op.f("playback_item_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("playback_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "item_id", "player", name=op.f("playback_pk")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("playback_by_item_id"), "playback", ["item_id"])
