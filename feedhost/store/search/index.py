"""The full-text index: the one part of the store that is written for each database."""

from collections.abc import Collection, Sequence
from typing import Protocol

from sqlalchemy import ColumnElement, Connection, Select

from feedhost.query.tree import And, Node, Not, Or, Phrase
from feedhost.query.words import Words

Indexed = tuple[int, int, Words]  # an item's id, its feed's id, and its words


class Index(Protocol):
    def create(self, conn: Connection) -> None: ...

    def add(self, conn: Connection, rows: Sequence[Indexed]) -> None: ...

    def remove(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        """The words must be the ones that were added."""

    def has(self, node: Node) -> ColumnElement[bool]:
        """Whether a row of `items` matches a node that `is_indexed`."""

    def matching(self, node: Node, feed_ids: Collection[int] | None) -> Select[int, int]:
        """The id and date of the items that match a node that `is_indexed`.

        The last stored come first. `feed_ids` is a hint: other feeds' items may be included.
        """


def is_indexed(node: Node) -> bool:
    """Whether it is all phrases, and every match must have one of them."""
    if isinstance(node, Or):
        return all(map(is_indexed, node.parts))
    if isinstance(node, And):
        wanted, unwanted = split_negated(node)
        return bool(wanted) and all(map(is_indexed, wanted + unwanted))
    return isinstance(node, Phrase)


def split_negated(node: And) -> tuple[list[Node], list[Node]]:
    """The parts that must match, and those that must not."""
    wanted = [part for part in node.parts if not isinstance(part, Not)]
    return wanted, [part.part for part in node.parts if isinstance(part, Not)]
