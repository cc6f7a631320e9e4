"""Finds the items that match a query."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from functools import cache, partial

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Select, and_, false, func, or_, select

from feedhost.query.matching import names_feed
from feedhost.query.syntax import parse_search
from feedhost.query.tree import (
    And,
    FromFeed,
    Group,
    Node,
    Not,
    Or,
    Phrase,
    Query,
    Regex,
    Since,
    join,
    negate,
    parts_of,
)
from feedhost.room import Room
from feedhost.store.announcing import mix_subscriptions, subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.engine.rows import among, among_given
from feedhost.store.engine.time_limit import TimeLimit
from feedhost.store.readers import read_state
from feedhost.store.schema.feeds import feeds, items
from feedhost.store.search import redacted
from feedhost.store.search.choice import words_table
from feedhost.store.search.index import Index, is_indexed

# Only this many of the last stored matches are ordered, so that a common word stays quick.
WINDOW = 2000
# Looking for common words in titles alone reads all their postings, so it goes back this far.
RANKED_ITEMS = 100_000
QUICK_TERMS = 32

_FeedName = tuple[int, str, str | None]  # a feed's id, a room's name for it, and its title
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
    """Item ids, newest first; by relevance, those that match in their title come before that.

    It looks in the room's feeds, or everywhere for None. `feed_ids` narrows that, `flagged_by`
    widens it by that user's flagged items, `with_mixes` by the mixes that the room follows, and
    `where` adds conditions on `items`.
    """
    if not query.root:
        return []
    now = time.time() if now is None else now
    members: list[Subscription] = []
    if room is not None:
        visible = subscriptions.feed_ids(conn, room)
        if with_mixes and (members := _searchable(conn, mix_subscriptions.members_in(conn, room))):
            where = [*where, _within_mixes(conn, visible, members, now)]
            visible |= {each.feed_id for each in members}
        feed_ids = visible if feed_ids is None else visible & set(feed_ids)
    left: dict[int, str | None] = {}
    if flagged_by is not None and feed_ids is not None:
        flagged = read_state.feeds_of_flags(conn, flagged_by)
        if left := {feed: flagged[feed] for feed in flagged.keys() - feed_ids}:
            where = [*where, among(items.c.feed_id, feed_ids) | read_state.is_flagged(flagged_by)]
            feed_ids = {*feed_ids, *left}

    @cache
    def known_feeds() -> list[_FeedName]:
        followed = [(s.feed_id, s.name, s.title) for s in subscriptions.in_room(conn, room)]
        followed += [(s.feed_id, name, s.title) for s in members for name in (s.name, s.via or "")]
        return followed + [(feed, "", title) for feed, title in left.items()]

    @cache
    def feeds_named(term: FromFeed) -> set[int]:
        return _named(conn, known_feeds(), term)

    translator = _Translator(words_table(conn), feeds_named, now)

    def newest(root: Node, recent: bool = False) -> list[int]:
        matches = translator.matches(root, feed_ids).where(*where)
        if recent:
            matches = _recent(conn, matches)
        window = matches.limit(max(limit, WINDOW)).subquery()
        in_order = select(window.c.id).order_by(window.c.date.desc(), window.c.id.desc())
        with time_limit.on(conn) if time_limit else nullcontext():
            return list(conn.scalars(in_order.limit(limit)))

    titled = _in_title(query.root)
    best = newest(titled, recent=True) if by_relevance and titled != query.root else []
    if len(best) < limit:
        best = list(dict.fromkeys(best + newest(query.root)))
    return best[:limit]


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
    sources = _searchable(conn, sources)
    translator = _Translator(words_table(conn), partial(_named_among, conn, sources), now)
    root = _in_title(query.root) if in_title else query.root
    matches = translator.matches(root, {*feed_ids, *(each.feed_id for each in sources)})
    with time_limit.on(conn):
        return list(conn.scalars((_recent(conn, matches) if in_title else matches).limit(limit)))


def _recent(conn: Connection, matches: Select[int, int]) -> Select[int, int]:
    last = conn.scalar(select(func.max(items.c.id))) or 0
    return matches.where(matches.selected_columns.id > last - RANKED_ITEMS)


def newest_of(
    conn: Connection, sources: Sequence[Subscription], limit: int, time_limit: TimeLimit
) -> list[int]:
    """The ids of these feeds' latest items, less those that a mix's query leaves out."""
    wanted = select(items.c.id).where(
        among(items.c.feed_id, {each.feed_id for each in sources}),
        _within_mixes(conn, (), sources, time.time()),
    )
    in_order = wanted.order_by(items.c.date.desc(), items.c.id.desc())
    with time_limit.on(conn):
        return list(conn.scalars(in_order.limit(limit)))


def _within_mixes(
    conn: Connection, whole: Collection[int], sources: Sequence[Subscription], now: float
) -> ColumnElement[bool]:
    """Items of the `whole` feeds, and those of `sources` that their mix's query lets through."""
    by_query: dict[tuple[int, str], list[Subscription]] = {}
    for each in sources:
        if each.mix_query:
            by_query.setdefault((each.id, each.mix_query), []).append(each)
    choices = [among(items.c.feed_id, {*whole, *(s.feed_id for s in sources if not s.mix_query)})]
    for (_, text), members in by_query.items():
        if root := parse_search(text).root:
            translator = _Translator(words_table(conn), partial(_named_among, conn, members), now)
            theirs = among(items.c.feed_id, [each.feed_id for each in members])
            choices.append(theirs & translator.condition(root))
    return or_(*choices)


def _searchable(conn: Connection, sources: Sequence[Subscription]) -> list[Subscription]:
    """Less those that only a mix's web user has marked private: the index has their addresses."""
    marked = {each.feed_id for each in sources if each.via and each.feed_private}
    if marked:
        marked -= set(conn.scalars(_PRIVATE, {"ids": list(marked)}))
    return [each for each in sources if not (each.via and each.feed_id in marked)]


def _named_among(conn: Connection, sources: Sequence[Subscription], term: FromFeed) -> set[int]:
    return _named(conn, [(each.feed_id, each.name, each.title) for each in sources], term)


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

    named = partial(_named_among, conn, [follower])
    matches = _Translator(words_table(conn), named, now).matches(query.root, [follower.feed_id])
    within = matches.selected_columns.id.between(first, last)
    return set(conn.scalars(matches.where(within).order_by(None)))


def _in_title(node: Node) -> Node:
    """A query that finds some of the same items, so what is negated stays as it is."""
    if isinstance(node, Group):
        return replace(node, parts=tuple(map(_in_title, node.parts)))
    if isinstance(node, Phrase) and node.field is None:
        return replace(node, field="title")
    return node


class _Translator:
    """From a tree to SQL. The index gets as much of the tree at once as it can answer."""

    def __init__(
        self, index: Index, feeds_named: Callable[[FromFeed], set[int]], now: float
    ) -> None:
        self._index = index
        self._feeds_named = feeds_named
        self._now = now

    def matches(self, root: Node, feed_ids: Collection[int] | None) -> Select[int, int]:
        wanted, unwanted, others = _sorted_out(parts_of(And, root))
        conditions = []
        for part in others:
            if isinstance(part, FromFeed):
                named = self._feeds_named(part)
                feed_ids = named if feed_ids is None else named & set(feed_ids)
            else:
                conditions.append(self.condition(part))
        if feed_ids is not None:
            conditions.append(among(items.c.feed_id, feed_ids) if feed_ids else false())
        if wanted:
            words = join(And, [*wanted, *map(negate, unwanted)])
            return self._index.matching(words, feed_ids).where(*conditions)
        if unwanted:
            conditions.append(~self._index.has(join(Or, unwanted)))
        return select(items.c.id, items.c.date).where(*conditions).order_by(items.c.date.desc())

    def condition(self, node: Node) -> ColumnElement[bool]:
        if is_indexed(node):
            return self._index.has(node)
        if isinstance(node, Not):
            return ~self.condition(node.part)
        if isinstance(node, Since):
            return items.c.date >= node.time(self._now)
        if isinstance(node, FromFeed):
            return among(items.c.feed_id, self._feeds_named(node))
        assert isinstance(node, Group), "the index cannot run a regular expression"
        wanted, unwanted, others = _sorted_out(node.parts)
        if wanted:
            others.append(join(type(node), wanted))
        if unwanted:
            others.append(Not(join(Or if isinstance(node, And) else And, unwanted)))
        return (and_ if isinstance(node, And) else or_)(*map(self.condition, others))


def _sorted_out(parts: Sequence[Node]) -> tuple[list[Node], list[Node], list[Node]]:
    """What the index must find, what it must not find, and what it cannot answer."""
    wanted, unwanted, others = [], [], []
    for part in parts:
        if is_indexed(part):
            wanted.append(part)
        elif is_indexed(negate(part)):
            unwanted.append(negate(part))
        else:
            others.append(part)
    return wanted, unwanted, others
