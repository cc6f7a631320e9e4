"""Feeds, and their state from one poll to the next."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, Table, bindparam, case, func, select

from feedhost.net.redaction import Address, Redaction
from feedhost.net.urls import PLUGIN_SCHEME, is_plugin_feed, redact, same_origin
from feedhost.problems import Problem
from feedhost.room import MIX_SCHEME
from feedhost.store.announcing import mix_subscriptions
from feedhost.store.engine.rows import among, among_given, columns
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.feeds import feeds, past_addresses
from feedhost.store.schema.rooms import past_subscriptions, rooms, subscriptions, watches
from feedhost.store.schema.values import is_on_a_network, is_user
from feedhost.store.search import redacted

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
    error: Problem | None = None
    reported: bool = False
    moved_to: str | None = None
    moves: int = 0
    interval: float | None = None
    due_at: float | None = None
    moved: bool = False
    internal: bool | None = None
    private: bool = False
    live: bool = False
    unconditional: bool = False
    throttled: bool = False
    hung: bool = False
    slowed_by: str | None = None
    version: int = 0
    unannounced: str | None = None
    pushes: int = 0
    hub: str | None = None
    topic: str | None = None
    pushed_until: float | None = None
    exclusive: bool = False

    @property
    def is_emitted(self) -> bool:
        """Whether a plugin fills it, so that it is never fetched."""
        return is_plugin_feed(self.url)

    @property
    def is_awaited(self) -> bool:
        """Whether somebody would notice if it were late."""
        return self.live or self.interval is not None

    @property
    def is_wanted_now(self) -> bool:
        """Whether it is new or was asked for, rather than due by its schedule."""
        return self.fetched_at is None or self.due_at in (ASKED, ASKED_AND_TAKEN)

    @property
    def header_names(self) -> list[str]:
        return [line.partition(":")[0] for line in self.headers.splitlines()]

    @property
    def shown_url(self) -> str:
        return redact(self.url, self.private)

    def trusts(self, url: str) -> bool:
        """Whether a file that it names may be at a private address: its own, and no other."""
        return self.trusted and self.internal is not False and same_origin(self.url, url)


FEED = columns(feeds, Feed)
IS_EMITTED = feeds.c.url.startswith(PLUGIN_SCHEME)
IS_FETCHED = ~IS_EMITTED & ~feeds.c.url.startswith(MIX_SCHEME)
_BY_IDS = select(*FEED).where(among_given(feeds.c.id))
_PAST = select(*past_addresses.c["feed_id", "url", "headers"]).where(
    among_given(past_addresses.c.feed_id)
)
_SAVE = feeds.update().where(feeds.c.id == bindparam("feed"))


def get(conn: Connection, ids: Collection[int]) -> dict[int, Feed]:
    return {row[0]: Feed(*row) for row in conn.execute(_BY_IDS, {"ids": list(ids)}).all()}


def reconsider(conn: Connection, ids: Collection[int], now: float) -> None:
    """Start, stop or re-time the polling of feeds whose subscriptions or watches changed."""
    ids = mix_subscriptions.with_members(conn, ids)
    mine = subscriptions.c.feed_id == feeds.c.id
    wanted = select(subscriptions.c.id).where(mine).exists()
    these = feeds.update().where(among(feeds.c.id, ids))
    # What appears while nobody wants a feed is not news to whoever wants it next.
    conn.execute(
        these.where(~wanted).values(due_at=None, orphaned_at=now, primed=False, unannounced=None)
    )
    idle = feeds.c.orphaned_at.is_not(None) | feeds.c.fetched_at.is_(None)
    due = case((IS_FETCHED, func.coalesce(feeds.c.due_at, now)))
    conn.execute(these.where(wanted, idle).values(due_at=due, orphaned_at=None))
    heard = select(subscriptions.c.id).where(mine, is_heard_live()).exists()
    live = heard | mix_subscriptions.is_in_followed_mix()
    conn.execute(
        these.values(
            interval=select(func.min(subscriptions.c.interval)).where(mine).scalar_subquery(),
            live=live,
            # It may have slowed down while no room was listening.
            due_at=case((~feeds.c.live & (feeds.c.due_at > now) & live, now), else_=feeds.c.due_at),
        )
    )
    private = (
        _is_marked_private(subscriptions)
        | _is_marked_private(past_subscriptions)
        | (IS_EMITTED & feeds.c.internal.is_(True))
    )
    flipping = these.where(feeds.c.private != private).values(private=private)
    redacted.secrets_changed(conn, conn.scalars(flipping.returning(feeds.c.id)).all())
    signal(conn, Topic.FEEDS)


def _is_marked_private(table: Table) -> ColumnElement[bool]:
    """A web user's mark holds only in their own mixes, so that nobody can censor the others."""
    marked = table.c.feed_id == feeds.c.id, table.c.private, ~is_user(table.c.room)
    return select(table.c.room).where(*marked).exists()


def is_heard_live() -> ColumnElement[bool]:
    """A condition on `subscriptions`: in a chat room, at the default interval, as items come."""
    its = subscriptions.c
    watched = select(watches.c.id).where(watches.c.room == its.room).exists()
    digested = select(rooms.c.room).where(
        rooms.c.room == its.room, rooms.c.digest_minute.is_not(None)
    )
    at_once = (its.digest.is_(None) & ~digested.exists()) | its.digest.is_not_distinct_from("off")
    in_chat = is_on_a_network(its.room)
    return in_chat & its.interval.is_(None) & ((its.announce & at_once) | watched)


def remember_address(conn: Connection, feed_id: int, address: Address) -> None:
    remember_addresses(conn, [(feed_id, address)])


def remember_addresses(conn: Connection, had: Sequence[tuple[int, Address]]) -> None:
    found = conn.execute(_PAST, {"ids": [feed_id for feed_id, _ in had]})
    known = {(feed_id, (url, headers)) for feed_id, url, headers in found}
    new = (each for each in had if each not in known)
    if rows := [{"feed_id": id_, "url": url, "headers": headers} for id_, (url, headers) in new]:
        conn.execute(past_addresses.insert(), rows)
        redacted.secrets_changed(conn, [feed_id for feed_id, _ in had])


def redactions(conn: Connection, wanted: Collection[Feed]) -> dict[int, Redaction]:
    """For each feed, what hides the secrets of all the addresses that it has had."""
    addresses = {feed.id: [] if feed.is_emitted else [(feed.url, feed.headers)] for feed in wanted}
    for feed_id, url, headers in conn.execute(_PAST, {"ids": list(addresses)}):
        addresses[feed_id].append((url, headers))
    return {feed.id: Redaction(addresses[feed.id], feed.private) for feed in wanted}


def scheduled(conn: Connection, after: int = 0, limit: int | None = None) -> list[Feed]:
    """By id."""
    polled = select(*FEED).where(feeds.c.due_at.is_not(None), feeds.c.id > after)
    return [Feed(*row) for row in conn.execute(polled.order_by(feeds.c.id).limit(limit))]


def fetch_times(conn: Connection, ids: Collection[int] | None) -> dict[int, float | None]:
    """Of these feeds; or for None, of all that are being polled."""
    which = feeds.c.due_at.is_not(None) if ids is None else among(feeds.c.id, ids)
    return dict(conn.execute(select(feeds.c.id, feeds.c.fetched_at).where(which)).all())


def failing_or_asked(conn: Connection, ids: Collection[int]) -> list[Feed]:
    """By id."""
    which = feeds.c.error.is_not(None) | (feeds.c.due_at <= ASKED_AND_TAKEN)
    found = conn.scalars(select(feeds.c.id).where(among(feeds.c.id, ids), which)).all()
    return [feed for _, feed in sorted(get(conn, found).items())]


def ask(conn: Connection, now: float, ids: Collection[int] | None, only_due: bool = False) -> None:
    """Have these feeds fetched now, in full; or for None, all that are being polled."""
    which: ColumnElement[bool] = feeds.c.due_at <= now if only_due else feeds.c.due_at.is_not(None)
    asking = feeds.update().values(due_at=ASKED)
    if ids is not None:
        which = among(feeds.c.id, ids) & feeds.c.orphaned_at.is_(None) & IS_FETCHED
        asking = asking.values(unconditional=True)
    conn.execute(asking.where(which))


def save(conn: Connection, changes: Sequence[tuple[Feed, Feed]]) -> None:
    """Write what differs between each feed before and after."""
    by_columns: dict[tuple[str, ...], list[dict[str, object]]] = {}
    for before, after in changes:
        if after != before:
            old = asdict(before)
            row = {name: value for name, value in asdict(after).items() if value != old[name]}
            by_columns.setdefault(tuple(row), []).append(row | {"feed": after.id})
    for rows in by_columns.values():
        conn.execute(_SAVE, rows)
