"""Runs one search's statements, within its time."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from sqlalchemy import Connection, func, select

from feedhost.query.tree import And, Node, Phrase, parts_of
from feedhost.store.engine.time_limit import TimeLimit
from feedhost.store.schema.feeds import items
from feedhost.store.search.choice import words_table
from feedhost.store.search.translation import Translator

# Looking for common words in titles alone reads all their postings, so it goes back this far.
RECENT_ITEMS = 100_000

_LAST_ID = select(func.coalesce(func.max(items.c.id), 0))


class Finder:
    def __init__(self, conn: Connection, translator: Translator, limit: TimeLimit | None) -> None:
        self._conn = conn
        self._index = words_table(conn)
        self._translator = translator
        self._time_limit = limit

    @cached_property
    def recent(self) -> range:
        """The ids of the last stored items."""
        last = self._conn.execute(_LAST_ID).scalar_one()
        return range(max(last - RECENT_ITEMS, 0) + 1, last + 1)

    def newest(self, root: Node, limit: int, ids: range | None = None) -> list[int]:
        statement = self._translator.newest(root, limit, ids)
        with self._timed():
            return list(self._conn.scalars(statement).all())

    def last_stored(self, root: Node, limit: int, ids: range | None = None) -> list[int]:
        statement = self._translator.matches(root, ids).limit(limit)
        with self._timed():
            return list(self._conn.scalars(statement).all())

    def which(self, ids: Collection[int], root: Node, nodes: Sequence[Node]) -> list[set[int]]:
        """For each node, the ids that match it, of some that `root` found."""
        # Longer words are rarer, and the rarest lets the index skip furthest.
        needed = [part for part in parts_of(And, root) if isinstance(part, Phrase)]
        rarest = max(needed, key=lambda each: sum(map(len, each.words)), default=None)
        with self._timed():
            return self._index.which(self._conn, ids, rarest, nodes)

    def count(self, nodes: Sequence[Node], ids: range) -> list[int]:
        statement = self._translator.counts(nodes, ids)
        with self._timed():
            return list(self._conn.execute(statement).one())

    def _timed(self) -> AbstractContextManager[None]:
        return self._time_limit.on(self._conn) if self._time_limit else nullcontext()
