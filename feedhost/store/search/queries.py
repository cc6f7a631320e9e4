"""Finds the items that match a query."""

import time
from collections.abc import Collection, Sequence
from functools import cache, lru_cache, partial

from msgspec.structs import replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    and_,
    bindparam,
    cast,
    func,
    or_,
    select,
    true,
)

from feedhost.query.matching import names_feed
from feedhost.query.syntax import parse_search
from feedhost.query.tree import (
    FromFeed,
    Group,
    Node,
    Phrase,
    Query,
    Regex,
)
from feedhost.room import Room
from feedhost.store.announcing import mix_subscriptions, subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.engine.rows import among, among_given
from feedhost.store.engine.time_limit import TimeLimit
from feedhost.store.readers import read_state
from feedhost.store.schema.feeds import feeds, items
from feedhost.store.schema.rooms import subscriptions as subscription_table
from feedhost.store.search import redacted, translation
from feedhost.store.search.choice import words_table
from feedhost.store.search.finder import Finder
from feedhost.store.search.index import MOST_HINTED_FEEDS
from feedhost.store.search.ranking import best_first
from feedhost.store.search.translation import Translator

WINDOW = translation.WINDOW  # the most results that a search has
QUICK_TERMS = 32

_FeedName = tuple[int, str, str | None]  # a feed's id, a room's name for it, and its title
_its = subscription_table.c
_SOME = select(_its.feed_id).where(_its.room == bindparam("room")).limit(MOST_HINTED_FEEDS + 1)
# As one text, since fetching the rows takes longer than a quick search.
_SOME_FOLLOWED = select(func.aggregate_strings(cast(_SOME.subquery().c.feed_id, Text), " "))
_NAMES = select(_its.feed_id, _its.name, func.coalesce(_its.title, feeds.c.title)).join(feeds)
_PRIVATE = select(feeds.c.id).where(among_given(feeds.c.id), feeds.c.private)


def search(
    conn: Connection,
    query: Query,
    room: Room | None,
    limit: int,
    *,
    by_relevance: bool = False,
    feed_ids: Collection[int] | None = None,
    where: Sequence[ColumnElement[bool]] = (),
    flagged_by: int | None = None,
    now: float | None = None,
    time_limit: TimeLimit | None = None,
    with_mixes: bool = False,
) -> list[int]:
    """Item ids, newest first, or by relevance as `ranking` has it.

    It looks in the room's feeds, or everywhere for None. `feed_ids` narrows that, `flagged_by`
    widens it by that user's flagged items, `with_mixes` by the mixes that the room follows, and
    `where` adds conditions on `items`.
    """
    if not query.root:
        return []
    now = time.time() if now is None else now
    members: list[Subscription] = []
    flagged: dict[int, str | None] = {}
    if room is not None:
        members = _searchable(conn, mix_subscriptions.members_in(conn, room)) if with_mixes else []
        flagged = {} if flagged_by is None else read_state.feeds_of_flags(conn, flagged_by)
        followed = set(map(int, (conn.scalar(_SOME_FOLLOWED, {"room": room}) or "").split()))
        are_all = len(followed) <= MOST_HINTED_FEEDS
        seen = [among(items.c.feed_id, followed) if are_all else _is_followed(room)]
        if members:
            seen.append(_within_mixes(conn, members, now))
        if flagged_by is not None and flagged:
            seen.append(read_state.is_flagged(flagged_by))
        if not are_all or len(seen) > 1:
            where = [*where, or_(*seen)]
        if are_all:
            followed |= {*flagged, *(each.feed_id for each in members)}
            feed_ids = followed if feed_ids is None else followed & set(feed_ids)

    @cache
    def feeds_named(term: FromFeed) -> set[int]:
        named = _NAMES if room is None else _NAMES.where(_its.room == room)
        known = [(feed, name, title) for feed, name, title in conn.execute(named).all()]
        left = flagged.keys() - {feed for feed, _, _ in known}
        known += [(s.feed_id, name, s.title) for s in members for name in (s.name, s.via or "")]
        return _named(conn, known + [(feed, "", flagged[feed]) for feed in left], term)

    where = [*where, *redacted.searchable(conn, feed_ids)]
    translator = Translator(words_table(conn), feeds_named, now, feed_ids, where)
    finder = Finder(conn, translator, time_limit)
    return best_first(finder, query, limit) if by_relevance else finder.newest(query.root, limit)


@lru_cache(maxsize=256)
def _is_followed(room: Room) -> ColumnElement[bool]:
    """For a room with so many feeds that listing them would take longer than the search."""
    followed = subscriptions.followed(room).where(_its.feed_id == items.c.feed_id).exists()
    # A bare EXISTS is a join to PostgreSQL. Until it has counted a new room's feeds, it would read
    # them all for each item, or all their items.
    return followed.is_(true())


def last_stored(
    conn: Connection,
    query: Query,
    sources: Sequence[Subscription],
    limit: int,
    now: float,
    time_limit: TimeLimit,
    feed_ids: Collection[int] = (),
    in_title: bool = False,
) -> list[int]:
    """The last matches in these feeds. It reads no more than it returns, so it is quick."""
    if not query.root:
        return []
    finder = Finder(conn, _translator(conn, _searchable(conn, sources), now, feed_ids), time_limit)
    if in_title:
        return finder.last_stored(_in_title(query.root), limit, finder.recent)
    return finder.last_stored(query.root, limit)


def newest_of(
    conn: Connection, sources: Sequence[Subscription], limit: int, time_limit: TimeLimit
) -> list[int]:
    """The ids of these feeds' latest items, less those that a mix's query leaves out."""
    wanted = select(items.c.id).where(
        among(items.c.feed_id, {each.feed_id for each in sources}),
        _within_mixes(conn, sources, time.time()),
    )
    in_order = wanted.order_by(items.c.date.desc(), items.c.id.desc())
    with time_limit.on(conn):
        return list(conn.scalars(in_order.limit(limit)))


def _within_mixes(
    conn: Connection, sources: Sequence[Subscription], now: float
) -> ColumnElement[bool]:
    """The items of these feeds that their mix's query, if any, lets through."""
    by_query: dict[tuple[int, str], list[Subscription]] = {}
    for each in sources:
        if each.mix_query:
            by_query.setdefault((each.id, each.mix_query), []).append(each)
    choices = [among(items.c.feed_id, {s.feed_id for s in sources if not s.mix_query})]
    for (_, text), members in by_query.items():
        if root := parse_search(text).root:
            ids = [each.feed_id for each in members]
            theirs = and_(among(items.c.feed_id, ids), *redacted.searchable(conn, ids))
            choices.append(theirs & _translator(conn, members, now).condition(root))
    return or_(*choices)


def _searchable(conn: Connection, sources: Sequence[Subscription]) -> list[Subscription]:
    """Less those that only a mix's web user has marked private: the index has their addresses."""
    marked = {each.feed_id for each in sources if each.via and each.feed_private}
    if marked:
        marked -= set(conn.scalars(_PRIVATE, {"ids": list(marked)}))
    return [each for each in sources if not (each.via and each.feed_id in marked)]


def _translator(
    conn: Connection, sources: Sequence[Subscription], now: float, others: Collection[int] = ()
) -> Translator:
    known = [(each.feed_id, each.name, each.title) for each in sources]
    feed_ids = {*others, *(each.feed_id for each in sources)}
    where = redacted.searchable(conn, feed_ids)
    return Translator(words_table(conn), partial(_named, conn, known), now, feed_ids, where)


def _named(conn: Connection, known: Sequence[_FeedName], term: FromFeed) -> set[int]:
    """A title, too, is read without the feed's secrets."""
    named = [(feed, name, title) for feed, name, title in known if names_feed(term, name, title)]
    secrets = redacted.secrets_of_feeds(conn, {feed for feed, _, _ in named})
    return {
        feed
        for feed, name, title in named
        if feed not in secrets or names_feed(term, name, secrets[feed].text(title or ""))
    }


def is_quick(query: Query) -> bool:
    """Whether the index answers it at a cost that does not grow with the whole database."""
    terms = [term for term, _ in query.terms()]
    slow = (isinstance(each, Regex) or (isinstance(each, Phrase) and each.prefix) for each in terms)
    return len(terms) <= QUICK_TERMS and not any(slow)


def ids_between(
    conn: Connection, query: Query, follower: Subscription, first: int, last: int, now: float
) -> set[int]:
    """Those of a feed's items in a range of ids that match a query that `is_quick`."""
    if not query.root:
        return set()
    matches = _translator(conn, [follower], now).matches(query.root, range(first, last + 1))
    return set(conn.scalars(matches))


def _in_title(node: Node) -> Node:
    """A query that finds some of the same items, so what is negated stays as it is."""
    if isinstance(node, Group):
        return replace(node, parts=tuple(map(_in_title, node.parts)))
    if isinstance(node, Phrase) and node.field is None:
        return replace(node, field="title")
    return node
