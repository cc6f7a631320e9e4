"""The tokens with which apps log in. Only their hashes are kept."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, bindparam, select

from feedhost.store.engine.rows import columns
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.readers.users import User
from feedhost.store.schema.apps import app_tokens
from feedhost.store.schema.readers import users

TOKEN_BYTES = 16


class AppToken(Struct, frozen=True):
    id: int
    user_id: int
    label: str
    made_at: float
    used_at: float | None


_ALL = select(*columns(app_tokens, AppToken)).order_by(app_tokens.c.id)
_OF_USER = _ALL.where(app_tokens.c.user_id == bindparam("user"))
_WORKING = _ALL.join_from(app_tokens, users).where(~users.c.barred)
_WIDTH = len(AppToken.__struct_fields__)
_WITH_USERS = _WORKING.add_columns(*columns(users, User))
_BY_HASH = _WITH_USERS.where(app_tokens.c.token == bindparam("token"))
_BY_ID = _WORKING.where(app_tokens.c.id == bindparam("id"))


def add(conn: Connection, user_id: int, label: str, now: float) -> str:
    """In hex, which is easy to type on a phone, and safe in any header, form or config file."""
    token = secrets.token_hex(TOKEN_BYTES)
    row = {"user_id": user_id, "label": label, "token": _hashed(token), "made_at": now}
    conn.execute(app_tokens.insert(), row)
    signal(conn, Topic.TOKENS)
    return token


def of_user(conn: Connection, user_id: int) -> list[AppToken]:
    return [AppToken(*row) for row in conn.execute(_OF_USER, {"user": user_id})]


def find(conn: Connection, token: str) -> tuple[User, AppToken] | None:
    """None while its user is barred."""
    row = conn.execute(_BY_HASH, {"token": _hashed(token)}).first()
    return _with_user(row) if row else None


def newest_unused(conn: Connection, made_since: float) -> tuple[User, AppToken] | None:
    unused = _WITH_USERS.where(app_tokens.c.made_at >= made_since, app_tokens.c.used_at.is_(None))
    rows = conn.execute(unused).all()
    return _with_user(rows[-1]) if rows else None


def _with_user(row: Sequence[Any]) -> tuple[User, AppToken]:
    return User(*row[_WIDTH:]), AppToken(*row[:_WIDTH])


def works(conn: Connection, token_id: int, user_id: int) -> bool:
    """After a restore, the id of a token that had ended may be given to another user's."""
    row = conn.execute(_BY_ID, {"id": token_id}).first()
    return row is not None and row.user_id == user_id


def note_use(conn: Connection, token_id: int, now: float) -> None:
    conn.execute(app_tokens.update().filter_by(id=token_id).values(used_at=now))


def revoke(conn: Connection, token_id: int) -> None:
    conn.execute(app_tokens.delete().filter_by(id=token_id))


def revoke_all(conn: Connection, user_id: int) -> None:
    conn.execute(app_tokens.delete().filter_by(user_id=user_id))


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
