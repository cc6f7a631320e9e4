"""Web users, their sessions and one-time links, and the throttle on guessing passwords."""

import hashlib
import hmac
import re
import secrets

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Table, bindparam, func, select

from feedhost.room import Room
from feedhost.store.engine.rows import columns, insert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.readers.identities import in_chat
from feedhost.store.schema.readers import (
    mixes,
    password_links,
    room_operators,
    sessions,
    throttles,
    tickets,
    users,
)
from feedhost.store.schema.rooms import subscriptions
from feedhost.store.schema.sign_on import identities

_CLOCK_SKEW = 60  # seconds by which daemons that share a database may differ


class User(Struct, frozen=True):
    """See store/schema/readers.py."""

    id: int
    name: str
    room: Room
    password: str | None
    made_by: str | None
    admin: bool
    text_size: str
    theme: str
    seen: int | None
    seen_at: float | None
    left_off: int | None
    barred: bool = False
    language: str | None = None
    operates: bool = False  # whether they may open a room's page; only `of_session` says

    @property
    def is_from_chat(self) -> bool:
        return bool(self.made_by and in_chat(self.made_by))


class Session(Struct, frozen=True):
    identity: str | None
    expires: float


class Ticket(Struct, frozen=True):
    identity: str | None


_USER = select(*columns(users, User)).order_by(users.c.name)
_OPERATES = select(room_operators.c.room).where(
    identities.c.user_id == users.c.id,
    room_operators.c.identity == identities.c.identity,
    room_operators.c.expires > bindparam("now"),
)
_OF_SESSION = (
    select(*columns(users, User), _OPERATES.exists())
    .join_from(sessions, users)
    .where(sessions.c.token == bindparam("token"), sessions.c.expires > bindparam("now"))
)


def everyone(conn: Connection) -> list[User]:
    return [User(*row) for row in conn.execute(_USER)]


def admins(conn: Connection) -> list[User]:
    return [User(*row) for row in conn.execute(_USER.where(users.c.admin))]


def feed_counts(conn: Connection) -> dict[int, int]:
    theirs = users.join(subscriptions, subscriptions.c.room == users.c.room)
    counted = select(users.c.id, func.count()).select_from(theirs).group_by(users.c.id)
    return dict(conn.execute(counted).all())


def get(conn: Connection, user_id: int) -> User | None:
    return _one(conn, users.c.id == user_id)


def named(conn: Connection, name: str) -> User | None:
    return _one(conn, users.c.name == name)


def with_identity(conn: Connection, identity: str) -> User | None:
    linked = select(identities.c.user_id).where(identities.c.identity == identity)
    return _one(conn, users.c.id.in_(linked))


def made_by(conn: Connection, identity: str) -> User | None:
    return _one(conn, users.c.made_by == identity)


def of_room(conn: Connection, room: Room) -> User | None:
    return _one(conn, users.c.room == room)


def has_admin(conn: Connection) -> bool:
    return _one(conn, users.c.admin & ~users.c.barred) is not None


def add(conn: Connection, **values: object) -> User:
    return User(*conn.execute(users.insert().values(values).returning(*columns(users, User))).one())


def change(conn: Connection, user_id: int, **values: object) -> None:
    conn.execute(users.update().where(users.c.id == user_id).values(values))


def remove(conn: Connection, user_id: int) -> None:
    conn.execute(users.delete().where(users.c.id == user_id))


def disown_mixes(conn: Connection, user_id: int) -> None:
    """They become the operator's."""
    conn.execute(mixes.update().where(mixes.c.user_id == user_id).values(user_id=None))
    signal(conn, Topic.FEEDS)


def new_token() -> str:
    return secrets.token_urlsafe(24)


def open_session(
    conn: Connection, user_id: int, now: float, seconds: float, identity: str | None = None
) -> str:
    return _issue(conn, sessions, new_token(), now + seconds, user_id=user_id, identity=identity)


def session(conn: Connection, token: str) -> Session | None:
    found = select(*columns(sessions, Session)).where(sessions.c.token == _hashed(token))
    row = conn.execute(found).first()
    return Session(*row) if row else None


def of_session(conn: Connection, token: str, now: float) -> User | None:
    row = conn.execute(_OF_SESSION, {"token": _hashed(token), "now": now}).first()
    return User(*row) if row else None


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


def end_sessions_of_identity(conn: Connection, identity: str, but: str = "") -> int:
    """How many there were. `but` is the token of one to keep."""
    opened = sessions.c.identity == identity, sessions.c.token != _hashed(but)
    return conn.execute(sessions.delete().where(*opened)).rowcount


def issue_password_link(conn: Connection, user_id: int, now: float, seconds: float) -> str:
    """In place of any earlier one."""
    void_password_link(conn, user_id)
    return _issue(conn, password_links, new_token(), now + seconds, user_id=user_id)


def of_password_link(conn: Connection, token: str, now: float) -> User | None:
    live = password_links.c.token == _hashed(token), password_links.c.expires > now
    return _one(conn, users.c.id.in_(select(password_links.c.user_id).where(*live)))


def password_link_ends(conn: Connection) -> dict[int, float]:
    """By user: when their unused link expires, or did."""
    rows = conn.execute(select(*password_links.c["user_id", "expires"]))
    return {row.user_id: row.expires for row in rows}


def void_password_link(conn: Connection, user_id: int) -> None:
    conn.execute(password_links.delete().where(password_links.c.user_id == user_id))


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
    for table in (tickets, password_links, room_operators, throttles) if jump else ():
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
