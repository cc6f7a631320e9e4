"""Web users, their sessions and one-time links, and the throttle on guessing passwords."""

import hashlib
import hmac
import re
import secrets

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Table, select

from feedhost.room import Room
from feedhost.store.engine.rows import columns, insert
from feedhost.store.schema.readers import removed_identities, sessions, throttles, tickets, users

_CLOCK_SKEW = 60  # seconds by which daemons that share a database may differ


class User(Struct, frozen=True):
    """See store/schema/readers.py."""

    id: int
    name: str
    room: Room
    password: str | None
    identity: str | None
    admin: bool
    text_size: str
    theme: str
    seen: int | None
    seen_at: float | None
    left_off: int | None


class Ticket(Struct, frozen=True):
    identity: str | None


_USER = select(*columns(users, User)).order_by(users.c.name)


def everyone(conn: Connection) -> list[User]:
    return [User(*row) for row in conn.execute(_USER)]


def named(conn: Connection, name: str) -> User | None:
    return _one(conn, users.c.name == name)


def with_identity(conn: Connection, identity: str) -> User | None:
    return _one(conn, users.c.identity == identity)


def of_room(conn: Connection, room: Room) -> User | None:
    return _one(conn, users.c.room == room)


def has_admin(conn: Connection) -> bool:
    return _one(conn, users.c.admin) is not None


def add(conn: Connection, **values: object) -> User:
    return User(*conn.execute(users.insert().values(values).returning(*columns(users, User))).one())


def change(conn: Connection, user_id: int, **values: object) -> None:
    conn.execute(users.update().where(users.c.id == user_id).values(values))


def remove(conn: Connection, user_id: int) -> None:
    conn.execute(users.delete().where(users.c.id == user_id))


def is_removed(conn: Connection, identity: str) -> bool:
    removed = select(removed_identities).where(removed_identities.c.identity == identity)
    return conn.scalar(removed) is not None


def mark_removed(conn: Connection, identity: str) -> None:
    insertion = insert(conn, removed_identities).values(identity=identity)
    conn.execute(insertion.on_conflict_do_nothing())


def unmark_removed(conn: Connection, identity: str) -> None:
    conn.execute(removed_identities.delete().where(removed_identities.c.identity == identity))


def new_token() -> str:
    return secrets.token_urlsafe(24)


def open_session(conn: Connection, user_id: int, now: float, seconds: float) -> str:
    return _issue(conn, sessions, new_token(), now + seconds, user_id=user_id)


def of_session(conn: Connection, token: str, now: float) -> User | None:
    live = sessions.c.token == _hashed(token), sessions.c.expires > now
    return _one(conn, users.c.id.in_(select(sessions.c.user_id).where(*live)))


def scoped_token(user: User, session: str, scope: str) -> str:
    """Stands for the user within one scope, for as long as the session lasts."""
    return _scoped(user.id, _hashed(session), scope)


def of_scoped_token(conn: Connection, token: str, scope: str, now: float) -> User | None:
    if not (named := re.match(r"[0-9]{1,18}(?=\.)", token)):
        return None
    user_id = int(named[0])
    live = select(sessions.c.token).where(sessions.c.user_id == user_id, sessions.c.expires > now)
    tokens = (_scoped(user_id, hashed, scope).encode() for hashed in conn.scalars(live).all())
    is_right = any(hmac.compare_digest(each, token.encode()) for each in tokens)
    return _one(conn, users.c.id == user_id) if is_right else None


def _scoped(user_id: int, hashed_session: str, scope: str) -> str:
    return f"{user_id}.{hmac.digest(hashed_session.encode(), scope.encode(), 'sha256').hex()[:40]}"


def end_session(conn: Connection, token: str) -> None:
    conn.execute(sessions.delete().where(sessions.c.token == _hashed(token)))


def end_sessions(conn: Connection, user_id: int) -> None:
    conn.execute(sessions.delete().where(sessions.c.user_id == user_id))


def issue_ticket(
    conn: Connection, identity: str | None, now: float, seconds: float, prefix: str = ""
) -> str:
    """The prefix is hashed with the rest of the token, so its holder cannot change it."""
    conn.execute(tickets.delete().where(tickets.c.expires <= now))
    return _issue(conn, tickets, prefix + new_token(), now + seconds, identity=identity)


def ticket(conn: Connection, token: str, now: float) -> Ticket | None:
    live = tickets.c.token == _hashed(token), tickets.c.expires > now
    row = conn.execute(select(tickets.c.identity).where(*live)).first()
    return Ticket(*row) if row else None


def void_tickets(conn: Connection, identity: str | None) -> None:
    conn.execute(tickets.delete().where(tickets.c.identity == identity))


def count_try(conn: Connection, key: str, now: float, seconds: float) -> tuple[int, float]:
    """How many tries there have been, this one included, and when they will be forgotten."""
    conn.execute(throttles.delete().where(throttles.c.expires <= now))
    tries, expires = conn.execute(
        insert(conn, throttles)
        .values(key=_hashed(key), tries=1, expires=now + seconds)
        .on_conflict_do_update(["key"], set_={"tries": throttles.c.tries + 1})
        .returning(throttles.c.tries, throttles.c.expires)
    ).one()
    return tries, expires


def uncount_try(conn: Connection, key: str) -> None:
    mine = throttles.update().where(throttles.c.key == _hashed(key))
    conn.execute(mine.values(tries=throttles.c.tries - 1))


def forget_tries(conn: Connection) -> None:
    conn.execute(throttles.delete())


def follow_clock(
    conn: Connection, jump: float, now: float, throttle_seconds: float, link_seconds: float
) -> None:
    """Keep the time that links and throttles have left. None may have more than it began with."""
    for table in (tickets, throttles) if jump else ():
        conn.execute(table.update().values(expires=table.c.expires + jump))
    latest = now + throttle_seconds
    conn.execute(throttles.update().where(throttles.c.expires > latest).values(expires=latest))
    too_far = tickets.c.expires > now + link_seconds + _CLOCK_SKEW
    conn.execute(tickets.delete().where(tickets.c.identity.is_not(None), too_far))


def _issue(conn: Connection, table: Table, token: str, expires: float, **values: object) -> str:
    conn.execute(table.insert().values(token=_hashed(token), expires=expires, **values))
    return token


def _one(conn: Connection, condition: ColumnElement[bool]) -> User | None:
    row = conn.execute(_USER.where(condition).limit(1)).first()
    return User(*row) if row else None


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
