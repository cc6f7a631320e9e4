"""The leases by which processes share out the fetching."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, case, func, or_, select

from feedhost.store.content.feeds import ASKED, ASKED_AND_TAKEN, FEED, Feed
from feedhost.store.content.holds import is_held
from feedhost.store.engine.rows import among
from feedhost.store.schema.feeds import feeds, holds

LEASE_SECONDS = 9
# A lease that ends further ahead than this was taken before the clock was set back.
LONGEST_LEASE = 60


def still_asked(conn: Connection, now: float, ids: Collection[int] | None) -> int:
    """How many feeds that were asked for, and that can be fetched, are not stored yet."""
    waiting = select(func.count()).where(feeds.c.due_at <= ASKED_AND_TAKEN, ~is_held(now))
    return conn.scalar(waiting if ids is None else waiting.where(among(feeds.c.id, ids))) or 0


def claim(
    conn: Connection, node: str, now: float, due_by: float, limit: int, busy: Collection[str]
) -> tuple[list[Feed], float | None]:
    """Lease feeds that are due, except on `busy` hosts; also say when to look again.

    A host is fetched from by one process at a time, so its limit holds across all of them.
    One that has a pace gives up one feed at a time.
    """
    leased = feeds.alias()
    elsewhere = select(leased.c.host).where(
        _live(leased.c.leased_until, now), leased.c.node != node
    )
    paced = select(holds.c.host).where(holds.c.pace.is_not(None))
    in_use = select(leased.c.host).where(
        _live(leased.c.leased_until, now), leased.c.host.in_(paced)
    )
    free = (
        or_(feeds.c.leased_until.is_(None), ~_live(feeds.c.leased_until, now))
        & ~is_held(now)
        & feeds.c.host.not_in(busy)
        & feeds.c.host.not_in(elsewhere)
        & feeds.c.host.not_in(in_use)
    )
    due = select(feeds.c.id, feeds.c.host, feeds.c.host.in_(paced)).order_by(feeds.c.due_at)
    due = due.where(feeds.c.due_at <= due_by, free).limit(limit)
    # Apart from the update: PostgreSQL may run a locking subquery twice, and so exceed the limit.
    found = conn.execute(due.with_for_update(skip_locked=True, of=feeds)).all()
    ids = {host if is_paced else id_: id_ for id_, host, is_paced in reversed(found)}.values()
    taken = conn.execute(
        feeds.update()
        .where(feeds.c.id.in_(list(ids)))
        .values(
            node=node,
            leased_until=now + LEASE_SECONDS,
            due_at=case((feeds.c.due_at == ASKED, ASKED_AND_TAKEN), else_=feeds.c.due_at),
        )
        .returning(*FEED)
    )
    claimed = [Feed(*row) for row in taken]
    if len(found) == limit:
        return claimed, now
    times = conn.execute(
        select(
            select(func.min(feeds.c.due_at)).where(feeds.c.due_at > now).scalar_subquery(),
            select(func.min(holds.c.until)).where(holds.c.until > now).scalar_subquery(),
            select(func.min(feeds.c.leased_until))
            .where(feeds.c.leased_until > now)
            .scalar_subquery(),
            # Another process may let go of a host at any moment, or die holding it.
            case((elsewhere.exists(), now + 0.25)),
        )
    ).one()
    return claimed, min((time for time in times if time is not None), default=None)


def renew(conn: Connection, node: str, ids: Collection[int], now: float) -> None:
    ours = feeds.update().where(among(feeds.c.id, ids), feeds.c.node == node)
    conn.execute(ours.values(leased_until=now + LEASE_SECONDS))


def release(conn: Connection, node: str, ids: Collection[int] | None = None) -> None:
    ours = feeds.update().where(feeds.c.leased_until.is_not(None), feeds.c.node == node)
    if ids is not None:
        ours = ours.where(among(feeds.c.id, ids))
    conn.execute(ours.values(node=None, leased_until=None))


def still_wanted(conn: Connection, ids: Collection[int]) -> set[int]:
    wanted = among(feeds.c.id, ids), feeds.c.orphaned_at.is_(None)
    return set(conn.scalars(select(feeds.c.id).where(*wanted)))


def _live(leased_until: ColumnElement[float], now: float) -> ColumnElement[bool]:
    return (leased_until > now) & (leased_until <= now + LONGEST_LEASE)
