"""The leases by which processes share out the fetching."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Double, Text, bindparam, case, func, or_, select

from feedhost.store.content.feeds import ASKED, ASKED_AND_TAKEN, FEED, Feed
from feedhost.store.engine.rows import among, among_given
from feedhost.store.engine.side_by_side import take_turn_to_claim
from feedhost.store.schema.changes import history_copies
from feedhost.store.schema.feeds import feeds, holds

LEASE_SECONDS = 9
# A lease that ends further ahead than this was taken before the clock was set back.
LONGEST_LEASE = 60

# Built once, since every poll runs them.
_NOW, _NODE = bindparam("now", type_=Double), bindparam("claimant", type_=Text)


def _live(leased_until: ColumnElement[float]) -> ColumnElement[bool]:
    return (leased_until > _NOW) & (leased_until <= _NOW + LONGEST_LEASE)


def _next(time: ColumnElement[float]) -> ColumnElement[float]:
    return select(func.min(time)).where(time > _NOW).scalar_subquery()


_IS_HELD = feeds.c.host.in_(select(holds.c.host).where(holds.c.until > _NOW))
_STILL_ASKED = select(func.count()).where(feeds.c.due_at <= ASKED_AND_TAKEN, ~_IS_HELD)
_leased = feeds.alias()
_LEASED_HOSTS = select(_leased.c.host).where(_live(_leased.c.leased_until))
_ELSEWHERE = _LEASED_HOSTS.where(_leased.c.node != _NODE)
_PACED = select(holds.c.host).where(holds.c.pace.is_not(None))
_IS_FREE_AND_DUE = (feeds.c.due_at <= bindparam("due_by")) & or_(
    feeds.c.leased_until.is_(None), ~_live(feeds.c.leased_until)
)
_DUE = (
    select(feeds.c.id, feeds.c.host, feeds.c.host.in_(_PACED))
    .where(
        _IS_FREE_AND_DUE,
        ~_IS_HELD,
        feeds.c.id.not_in(select(history_copies.c.feed_id)),
        feeds.c.host.not_in(bindparam("busy")),
        feeds.c.host.not_in(_ELSEWHERE),
        feeds.c.host.not_in(_LEASED_HOSTS.where(_leased.c.host.in_(_PACED))),
    )
    .order_by(feeds.c.due_at)
    .limit(bindparam("most"))
)
# Asked again under the lock, since a process whose lease ran out may be storing one even now.
_STILL_DUE = (
    select(feeds.c.id)
    .where(among_given(feeds.c.id), _IS_FREE_AND_DUE)
    .order_by(feeds.c.id)
    .with_for_update(key_share=True)
    .correlate(None)
)
_TAKE = (
    feeds.update()
    .where(feeds.c.id.in_(_STILL_DUE))
    .values(
        node=_NODE,
        leased_until=_NOW + LEASE_SECONDS,
        due_at=case((feeds.c.due_at == ASKED, ASKED_AND_TAKEN), else_=feeds.c.due_at),
    )
    .returning(*FEED)
)
_NEXT_TIMES = select(
    *map(_next, (feeds.c.due_at, holds.c.until, feeds.c.leased_until)),
    # Another process may let go of a host at any moment, or die holding it.
    case((_ELSEWHERE.exists(), _NOW + 0.25)),
)
_RELEASE_ALL = (
    feeds.update()
    .where(feeds.c.leased_until.is_not(None), feeds.c.node == _NODE)
    .values(node=None, leased_until=None)
)
_RELEASE = _RELEASE_ALL.where(among_given(feeds.c.id))
_STILL_WANTED = select(feeds.c.id).where(among_given(feeds.c.id), feeds.c.orphaned_at.is_(None))


class Claim(NamedTuple):
    feeds: list[Feed]
    look_again: float | None
    paced: set[int]  # those of them whose host gives up no other feed until they are stored


def still_asked(conn: Connection, now: float, ids: Collection[int] | None) -> int:
    """How many feeds that were asked for, and that can be fetched, are not stored yet."""
    waiting = _STILL_ASKED if ids is None else _STILL_ASKED.where(among(feeds.c.id, ids))
    return conn.scalar(waiting, {"now": now}) or 0


def claim(
    conn: Connection, node: str, now: float, due_by: float, limit: int, busy: Collection[str]
) -> Claim:
    """Lease feeds that are due, except on `busy` hosts; also say when to look again.

    A host is fetched from by one process at a time, so its limit holds across all of them.
    One that has a pace gives up one feed at a time.
    """
    take_turn_to_claim(conn)
    ours = {"now": now, "claimant": node, "due_by": due_by}
    found = conn.execute(_DUE, ours | {"busy": list(busy), "most": limit}).all()
    ids = {host if is_paced else id_: id_ for id_, host, is_paced in reversed(found)}.values()
    taken = conn.execute(_TAKE, ours | {"ids": list(ids)}).all() if ids else ()
    claimed = [Feed(*row) for row in taken]
    paced = {id_ for id_, _, is_paced in found if is_paced} & {feed.id for feed in claimed}
    if len(found) == limit:
        return Claim(claimed, now, paced)
    times = conn.execute(_NEXT_TIMES, ours).one()
    return Claim(claimed, min((time for time in times if time is not None), default=None), paced)


def renew(conn: Connection, node: str, ids: Collection[int], now: float) -> None:
    ours = feeds.update().where(among(feeds.c.id, ids), feeds.c.node == node)
    conn.execute(ours.values(leased_until=now + LEASE_SECONDS))


def release(conn: Connection, node: str, ids: Collection[int] | None = None) -> None:
    if ids is None:
        conn.execute(_RELEASE_ALL, {"claimant": node})
    else:
        conn.execute(_RELEASE, {"claimant": node, "ids": list(ids)})


def still_wanted(conn: Connection, ids: Collection[int]) -> set[int]:
    return set(conn.scalars(_STILL_WANTED, {"ids": list(ids)}))
