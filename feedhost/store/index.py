"""The full-text index: the one part of the store that is written for each database."""

from collections.abc import Collection, Sequence
from typing import Protocol

from sqlalchemy import ColumnElement, Connection, Select

from feedhost.query.syntax import Phrase
from feedhost.query.words import Words

Indexed = tuple[int, int, Words]  # an item's id, its feed's id, and its words


class Index(Protocol):
    def create(self, conn: Connection) -> None: ...

    def add(self, conn: Connection, rows: Sequence[Indexed]) -> None: ...

    def remove(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        """The words must be the ones that were added."""

    def has(self, phrases: Sequence[Phrase]) -> ColumnElement[bool]:
        """Whether a row of `items` has any of the phrases, regardless of their `negated`."""

    def matching(
        self,
        wanted: Sequence[Sequence[Phrase]],
        unwanted: Sequence[Phrase],
        feed_ids: Collection[int] | None,
    ) -> Select[int, int]:
        """The id and date of items with a phrase from each `wanted` and none of `unwanted`.

        The last stored come first. `feed_ids` is a hint: other feeds' items may be included.
        """


def index_for(conn: Connection) -> Index:
    if conn.dialect.name == "postgresql":
        from feedhost.store.tsvector import TsVector

        return TsVector()
    from feedhost.store.fts5 import Fts5

    return Fts5()
