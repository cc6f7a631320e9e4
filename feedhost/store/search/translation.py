"""From a query's tree to SQL. The index gets as much of the tree at once as it can answer."""

from collections.abc import Callable, Collection, Sequence

from sqlalchemy import ColumnElement, Select, and_, case, column, false, func, or_, select

from feedhost.query.tree import And, FromFeed, Group, Node, Not, Or, Since, join, negate, parts_of
from feedhost.store.engine.rows import among
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import items
from feedhost.store.search.index import Conditions, Index, is_indexed

# Only this many of the last stored matches are ordered, so that a common word stays quick.
WINDOW = 2000
# With more matches than this, their number is judged by how far back the last of them reach.
COUNTED = 200

# By name, since asking a subquery for its columns takes longer than a quick search.
_BY_DATE = select(column("id", Id)).order_by(column("date").desc(), column("id").desc())


class Translator:
    def __init__(
        self,
        index: Index,
        feeds_named: Callable[[FromFeed], set[int]],
        now: float,
        feed_ids: Collection[int] | None,
        where: Conditions = (),
    ) -> None:
        """It finds only items of these feeds, or of any for None, that meet the conditions."""
        self._index = index
        self._feeds_named = feeds_named
        self._now = now
        self._feed_ids = feed_ids
        self._where = where

    def newest(self, root: Node, limit: int, ids: range | None = None) -> Select[int]:
        matches = self.matches(root, ids)
        if not any(map(is_indexed, parts_of(And, root))):
            return matches.with_only_columns(items.c.id).limit(limit)
        return _BY_DATE.select_from(matches.limit(max(limit, WINDOW)).subquery()).limit(limit)

    def matches(self, root: Node, ids: range | None = None) -> Select[int, int]:
        """Ids and dates: the last stored first, or the newest if it needs no word."""
        wanted, unwanted, others = _sorted_out(parts_of(And, root))
        feed_ids, conditions = self._feed_ids, [*self._where]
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
            return self._index.matching(words, feed_ids, conditions, ids)
        if unwanted:
            conditions.append(self._index.lacks(join(Or, unwanted), feed_ids))
        if ids is not None:
            conditions.append(items.c.id.between(ids.start, ids.stop - 1))
        found = select(items.c.id, items.c.date).where(*conditions)
        return found.order_by(items.c.date.desc(), items.c.id.desc())

    def counts(self, nodes: Sequence[Node], ids: range) -> Select[*tuple[int, ...]]:
        """About how many match each. Others' items do not count, or an order would tell of them."""
        count, reached = func.count(), ids.stop - func.min(column("id", Id))
        estimate = select(case((count < COUNTED, count), else_=COUNTED * len(ids) // reached))
        found = (self.matches(node, ids).limit(COUNTED).subquery() for node in nodes)
        return select(*(estimate.select_from(its).scalar_subquery() for its in found))

    def condition(self, node: Node) -> ColumnElement[bool]:
        if is_indexed(node):
            return self._index.has(node, self._feed_ids)
        if isinstance(node, Not):
            if is_indexed(node.part):
                return self._index.lacks(node.part, self._feed_ids)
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
