"""What the operator has set, allowed and denied for a plugin, which need not be installed yet."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from feedhost.store.engine.rows import upsert
from feedhost.store.plugins.installs import revise
from feedhost.store.schema.plugins import plugin_known_settings as known_settings
from feedhost.store.schema.plugins import plugin_permissions as permissions
from feedhost.store.schema.plugins import plugin_settings as settings

Declared = dict[str, dict[str, Any]]


class Choices(Struct, frozen=True):
    typed: dict[str, str] = {}  # settings, by their dotted keys
    known: Declared | None = None  # the settings that any of its versions has declared
    allowed: frozenset[str] = frozenset()
    denied: frozenset[str] = frozenset()
    is_known: bool = False  # a plugin of this name has been installed or tried

    def changed(self, changes: Mapping[str, str | None]) -> "Choices":
        typed = {key: text for key, text in {**self.typed, **changes}.items() if text is not None}
        return msgspec.structs.replace(self, typed=typed)


def of(conn: Connection, plugin: str) -> Choices:
    typed = select(settings.c.key, settings.c.typed).filter_by(plugin=plugin)
    chosen = select(permissions.c.permission, permissions.c.allowed).filter_by(plugin=plugin)
    decided = conn.execute(chosen).all()
    known = conn.scalar(select(known_settings.c.declared).filter_by(plugin=plugin))
    return Choices(
        dict(conn.execute(typed).all()),
        json.loads(known or "null"),
        frozenset(permission for permission, allowed in decided if allowed),
        frozenset(permission for permission, allowed in decided if not allowed),
        known is not None,
    )


def change_settings(conn: Connection, plugin: str, changes: dict[str, str | None]) -> None:
    """None unsets a key."""
    for key, typed in changes.items():
        if typed is None:
            conn.execute(settings.delete().filter_by(plugin=plugin, key=key))
        else:
            upsert(conn, settings, plugin=plugin, key=key, typed=typed)
    revise(conn, plugin)


def note_declared(conn: Connection, plugin: str, declared: Declared | None) -> None:
    known = of(conn, plugin).known
    merged = known if declared is None else (known or {}) | declared
    upsert(conn, known_settings, plugin=plugin, declared=msgspec.json.encode(merged).decode())


def decide(conn: Connection, plugin: str, permission: str, allowed: bool) -> None:
    upsert(conn, permissions, plugin=plugin, permission=permission, allowed=allowed)
    revise(conn, plugin)


def forget_permissions(conn: Connection, plugin: str) -> None:
    conn.execute(permissions.delete().filter_by(plugin=plugin))
