"""Visits to the OpenID provider that have begun, each of which can end once."""

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection

from feedhost.store.engine.rows import columns
from feedhost.store.schema.sign_on import sign_on_attempts as attempts


class Attempt(Struct, frozen=True):
    """See store/schema/sign_on.py."""

    user_id: int | None
    return_to: str
    expires: float


def add(conn: Connection, key: str, attempt: Attempt, now: float) -> None:
    conn.execute(attempts.delete().where(attempts.c.expires <= now))
    conn.execute(attempts.insert().values(key=key, **asdict(attempt)))


def take(conn: Connection, key: str, now: float) -> Attempt | None:
    live = attempts.delete().where(attempts.c.key == key, attempts.c.expires > now)
    row = conn.execute(live.returning(*columns(attempts, Attempt))).first()
    return Attempt(*row) if row else None
