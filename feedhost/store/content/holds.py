"""Hosts that asked us to wait, or to slow down."""

from collections.abc import Collection
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, select

from feedhost.store.engine.rows import columns, upsert
from feedhost.store.schema.feeds import feeds, holds


class Cause(StrEnum):
    RETRY_AFTER = "retry-after"
    REFUSAL = "429"
    USED_UP = "used-up"  # by its rate-limit headers, no request is left
    RUNNING_LOW = "running-low"  # few are
    PACE = "pace"  # learned from earlier refusals


class Hold(Struct, frozen=True):
    host: str
    until: float
    cause: str
    pace: float | None = None  # seconds between requests

    def forbids(self, now: float) -> bool:
        """Whether even a request that a person is waiting for must wait."""
        return self.until > now and self.cause not in (Cause.RUNNING_LOW, Cause.PACE)


def of_hosts(conn: Connection, hosts: Collection[str]) -> dict[str, Hold]:
    """Also those that have run out, which still know the host's pace."""
    rows = conn.execute(select(*columns(holds, Hold)).where(holds.c.host.in_(hosts)))
    return {row.host: Hold(*row) for row in rows}


def current(conn: Connection, host: str, now: float) -> Hold | None:
    hold = of_hosts(conn, [host]).get(host)
    return hold if hold and hold.until > now else None


def save(conn: Connection, hold: Hold) -> None:
    upsert(conn, holds, **asdict(hold))


def is_held(now: float) -> ColumnElement[bool]:
    """A condition on `feeds`."""
    return feeds.c.host.in_(select(holds.c.host).where(holds.c.until > now))
