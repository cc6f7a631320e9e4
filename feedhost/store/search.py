"""Finds the items that match a query."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Select, false, func, or_, select

from feedhost.query.matching import names_feed
from feedhost.query.syntax import FromFeed, Phrase, Query, Since, Term
from feedhost.store import subscriptions
from feedhost.store.index import index_for
from feedhost.store.rows import among
from feedhost.store.schema.feeds import items

# Only this many of the last stored matches are ordered, so that a common word stays quick.
WINDOW = 2000
# Looking for common words in titles alone reads all their postings, so it goes back this far.
RANKED_ITEMS = 100_000


def search(
    conn: Connection,
    query: Query,
    room: str | None,
    limit: int,
    *,
    by_relevance: bool = False,
    feed_ids: Collection[int] | None = None,
    where: Sequence[ColumnElement[bool]] = (),
) -> list[int]:
    """Item ids, newest first; by relevance, those that match in their title come before that.

    It looks in the room's feeds, or everywhere for None. `feed_ids` narrows that, and `where`
    adds conditions on `items`.
    """
    if not query:
        return []
    if room is not None:
        visible = subscriptions.feed_ids(conn, room)
        feed_ids = visible if feed_ids is None else visible & set(feed_ids)

    def newest(query: Query, recent: bool = False) -> list[int]:
        matches = _matches(conn, query, room, feed_ids).where(*where)
        if recent:
            last = conn.scalar(select(func.max(items.c.id))) or 0
            matches = matches.where(matches.selected_columns.id > last - RANKED_ITEMS)
        window = matches.limit(max(limit, WINDOW)).subquery()
        in_order = select(window.c.id).order_by(window.c.date.desc(), window.c.id.desc())
        return list(conn.scalars(in_order.limit(limit)))

    titled = tuple(tuple(map(_in_title, clause)) for clause in query)
    best = newest(titled, recent=True) if by_relevance and titled != query else []
    if len(best) < limit:
        best = list(dict.fromkeys(best + newest(query)))
    return best[:limit]


def _in_title(term: Term) -> Term:
    if isinstance(term, Phrase) and not term.negated and term.field is None:
        return replace(term, field="title")
    return term


def _matches(
    conn: Connection, query: Query, room: str | None, feed_ids: Collection[int] | None
) -> Select[int, int]:
    index = index_for(conn)
    wanted: list[list[Phrase]] = []
    unwanted: list[Phrase] = []
    conditions = []

    def feeds_named(term: FromFeed) -> set[int]:
        known = subscriptions.in_room(conn, room)
        return {each.feed_id for each in known if names_feed(term, each.name, each.title)}

    def condition(term: Term) -> ColumnElement[bool]:
        holds: ColumnElement[bool] = false()
        if isinstance(term, Phrase):
            holds = index.has([term])
        elif isinstance(term, Since):
            holds = items.c.date >= term.time
        elif isinstance(term, FromFeed):
            holds = among(items.c.feed_id, feeds_named(term))
        return ~holds if term.negated else holds

    for clause in query:
        phrases = [term for term in clause if isinstance(term, Phrase) and not term.negated]
        if len(phrases) == len(clause):
            wanted.append(phrases)
        elif len(clause) == 1 and isinstance(clause[0], Phrase):
            unwanted.append(clause[0])
        elif len(clause) == 1 and isinstance(clause[0], FromFeed) and not clause[0].negated:
            named = feeds_named(clause[0])
            feed_ids = named if feed_ids is None else named & set(feed_ids)
        else:
            conditions.append(or_(*map(condition, clause)))
    if feed_ids is not None:
        conditions.append(among(items.c.feed_id, feed_ids) if feed_ids else false())
    if wanted:
        return index.matching(wanted, unwanted, feed_ids).where(*conditions)
    if unwanted:
        conditions.append(~index.has(unwanted))
    return select(items.c.id, items.c.date).where(*conditions).order_by(items.c.date.desc())
