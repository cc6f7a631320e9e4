"""Hosts that asked us to wait, or to slow down."""

from collections.abc import Collection
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, select

from feedhost.store.engine.rows import columns, upsert
from feedhost.store.schema.feeds import holds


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


_OF_HOSTS = select(*columns(holds, Hold)).where(holds.c.host.in_(bindparam("hosts")))


def of_hosts(conn: Connection, hosts: Collection[str]) -> dict[str, Hold]:
    """Also those that have run out, which still know the host's pace."""
    rows = conn.execute(_OF_HOSTS, {"hosts": list(hosts)})
    return {row.host: Hold(*row) for row in rows}


def current(conn: Connection, host: str, now: float) -> Hold | None:
    hold = of_hosts(conn, [host]).get(host)
    return hold if hold and hold.until > now else None


def save(conn: Connection, hold: Hold) -> None:
    upsert(conn, holds, **asdict(hold))
