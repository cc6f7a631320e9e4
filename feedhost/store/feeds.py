"""Feeds, and the leases by which processes share out the fetching."""

import hashlib
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, bindparam, case, func, or_, select

from feedhost.net.urls import host_of, same_origin
from feedhost.store.rows import among, chunks, columns, insert, upsert
from feedhost.store.schema.feeds import feeds, holds
from feedhost.store.schema.rooms import subscriptions
from feedhost.store.signals import Topic, signal

LEASE_SECONDS = 9
# A lease that ends further ahead than this was taken before the clock was set back.
LONGEST_LEASE = 60
# Values of `due_at` that are due whatever the clock says. A feed that is asked for while it is
# being fetched goes back to ASKED, and so is fetched once more.
ASKED, ASKED_AND_TAKEN = 0.0, 1.0


class Feed(Struct, frozen=True, gc=False):
    """See store/schema/feeds.py."""

    id: int
    url: str
    host: str
    headers: str = ""
    trusted: bool = False
    title: str | None = None
    site: str | None = None
    primed: bool = False
    native: bool = False
    etag: str | None = None
    last_modified: str | None = None
    digest: int | None = None
    ttl: int | None = None
    fresh_for: float | None = None
    oldest: int | None = None
    fetched_at: float | None = None
    read_at: float | None = None
    news_at: float | None = None
    unmodified: int = 0
    failures: int = 0
    failing_since: float | None = None
    error: str | None = None
    reported: bool = False
    moved_to: str | None = None
    moves: int = 0
    interval: float | None = None
    due_at: float | None = None


_FEED = columns(feeds, Feed)


def get(conn: Connection, ids: Collection[int]) -> dict[int, Feed]:
    return {
        row.id: Feed(*row) for row in conn.execute(select(*_FEED).where(among(feeds.c.id, ids)))
    }


def find(conn: Connection, urls: Iterable[str], headers: str = "") -> dict[str, Feed]:
    """The feeds that are at these URLs, or were before they moved."""
    found: dict[str, Feed] = {}
    for chunk in chunks(urls):
        keys = {url: _key(url, headers) for url in chunk}
        here = feeds.c.url.in_(chunk) & (feeds.c.headers == headers)
        rows = select(feeds.c.key, *_FEED).where(feeds.c.key.in_(keys.values()) | here)
        by_key = {key: Feed(*row) for key, *row in conn.execute(rows)}
        by_url = {feed.url: feed for feed in by_key.values()}
        found |= {url: feed for url in chunk if (feed := by_key.get(keys[url], by_url.get(url)))}
    return found


def ensure(
    conn: Connection, titles: dict[str, str | None], trusted: bool, headers: str = ""
) -> dict[str, Feed]:
    """The feed at each URL. Those that are new get the title given, until they are read."""
    known = find(conn, titles, headers)
    new = [
        {"key": _key(url, headers), "url": url, "host": host_of(url), "title": title}
        for url, title in titles.items()
        if url not in known
    ]
    if new:
        adding = insert(conn, feeds).values(headers=headers, trusted=trusted)
        conn.execute(adding.on_conflict_do_nothing(), new)
    if trusted:
        named = [feed.id for url, feed in known.items() if same_origin(url, feed.url)]
        conn.execute(feeds.update().where(among(feeds.c.id, named)).values(trusted=True))
    return find(conn, titles, headers)


def reconsider(conn: Connection, ids: Collection[int], now: float) -> None:
    """Start, stop or re-time the polling of feeds whose subscriptions changed."""
    mine = subscriptions.c.feed_id == feeds.c.id
    wanted = select(subscriptions.c.id).where(mine).exists()
    these = feeds.update().where(among(feeds.c.id, ids))
    # What appears while nobody wants a feed is not news to whoever wants it next.
    conn.execute(these.where(~wanted).values(due_at=None, orphaned_at=now, primed=False))
    idle = feeds.c.orphaned_at.is_not(None) | feeds.c.fetched_at.is_(None)
    due = func.coalesce(feeds.c.due_at, now)
    conn.execute(these.where(wanted, idle).values(due_at=due, orphaned_at=None))
    shortest = select(func.min(subscriptions.c.interval)).where(mine).scalar_subquery()
    conn.execute(these.values(interval=shortest))
    signal(conn, Topic.FEEDS)


def scheduled(conn: Connection) -> list[Feed]:
    return [Feed(*row) for row in conn.execute(select(*_FEED).where(feeds.c.due_at.is_not(None)))]


def ask(conn: Connection, now: float, ids: Collection[int] | None, only_due: bool = False) -> None:
    """Have these feeds fetched now, or for None all that are being polled."""
    which: ColumnElement[bool] = feeds.c.due_at <= now if only_due else feeds.c.due_at.is_not(None)
    if ids is not None:
        which = among(feeds.c.id, ids) & feeds.c.orphaned_at.is_(None)
    conn.execute(feeds.update().where(which).values(due_at=ASKED))


def still_asked(conn: Connection, now: float, ids: Collection[int] | None) -> int:
    """How many feeds that were asked for, and that can be fetched, are not stored yet."""
    waiting = select(func.count()).where(feeds.c.due_at <= ASKED_AND_TAKEN, ~_held(now))
    return conn.scalar(waiting if ids is None else waiting.where(among(feeds.c.id, ids))) or 0


def claim(
    conn: Connection, node: str, now: float, due_by: float, limit: int, busy: Collection[str]
) -> tuple[list[Feed], float | None]:
    """Lease feeds that are due, except on `busy` hosts; also say when to look again.

    A host is fetched from by one process at a time, so its limit holds across all of them.
    """
    leased = feeds.alias()
    elsewhere = select(leased.c.host).where(
        _live(leased.c.leased_until, now), leased.c.node != node
    )
    free = (
        or_(feeds.c.leased_until.is_(None), ~_live(feeds.c.leased_until, now))
        & ~_held(now)
        & feeds.c.host.not_in(busy)
        & feeds.c.host.not_in(elsewhere)
    )
    due = select(feeds.c.id).where(feeds.c.due_at <= due_by, free).order_by(feeds.c.due_at)
    # Apart from the update: PostgreSQL may run a locking subquery twice, and so exceed the limit.
    ids = conn.scalars(due.limit(limit).with_for_update(skip_locked=True)).all()
    taken = conn.execute(
        feeds.update()
        .where(feeds.c.id.in_(ids))
        .values(
            node=node,
            leased_until=now + LEASE_SECONDS,
            due_at=case((feeds.c.due_at == ASKED, ASKED_AND_TAKEN), else_=feeds.c.due_at),
        )
        .returning(*_FEED)
    )
    claimed = [Feed(*row) for row in taken]
    if len(claimed) == limit:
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


def save(conn: Connection, changes: Sequence[tuple[Feed, Feed]]) -> None:
    """Write what differs between each feed before and after."""
    by_columns: dict[tuple[str, ...], list[dict[str, object]]] = {}
    for before, after in changes:
        old = asdict(before)
        row = {name: value for name, value in asdict(after).items() if value != old[name]}
        if row:
            by_columns.setdefault(tuple(row), []).append(row | {"feed": after.id})
    for rows in by_columns.values():
        conn.execute(feeds.update().where(feeds.c.id == bindparam("feed")), rows)


def hold(conn: Connection, host: str, until: float) -> None:
    upsert(conn, holds, host=host, until=until)


def held_until(conn: Connection, host: str, now: float) -> float | None:
    return conn.scalar(select(holds.c.until).where(holds.c.host == host, holds.c.until > now))


def _live(leased_until: ColumnElement[float], now: float) -> ColumnElement[bool]:
    return (leased_until > now) & (leased_until <= now + LONGEST_LEASE)


def _held(now: float) -> ColumnElement[bool]:
    return feeds.c.host.in_(select(holds.c.host).where(holds.c.until > now))


def _key(url: str, headers: str) -> str:
    # Headers may hold a token, so whoever lacks them must not share the feed.
    return hashlib.sha256(f"{url}\n{headers}".encode()).hexdigest()[:32]
