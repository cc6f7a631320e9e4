"""The full-text index: the one part of the store that is written for each database."""

from collections.abc import Collection, Sequence
from typing import Protocol

from sqlalchemy import ColumnElement, Connection, Select
from xxhash import xxh3_64_intdigest

from feedhost.query.tree import And, Node, Not, Or, Phrase
from feedhost.query.words import Words

Indexed = tuple[int, int, Words]  # an item's id, its feed's id, and its words
Conditions = Sequence[ColumnElement[bool]]  # on `items`

# Up to here, naming the feeds to the index is quicker than discarding other feeds' matches.
MOST_HINTED_FEEDS = 250
WHOLE_TITLE = "whole title"  # as a phrase's field: the title has those words and no others
# Folding turns this sign into a space, so no item or query can spell a word that has it.
_TITLE_SIGN = "¤".encode()


class Index(Protocol):
    """Each node given to it `is_indexed`. `feed_ids` is a hint: other feeds' items may match."""

    def create(self, conn: Connection) -> None: ...

    def add(self, conn: Connection, rows: Sequence[Indexed]) -> None: ...

    def remove(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        """The words must be the ones that were added."""

    def has(self, node: Node, feed_ids: Collection[int] | None) -> ColumnElement[bool]:
        """Whether a row of `items` matches."""

    def lacks(self, node: Node, feed_ids: Collection[int] | None) -> ColumnElement[bool]:
        """The opposite, which most rows are expected to meet."""

    def matching(
        self, node: Node, feed_ids: Collection[int] | None, where: Conditions, ids: range | None
    ) -> Select[int, int]:
        """The id and date of the items that match, the last stored first. Only add a limit."""

    def which(
        self, conn: Connection, ids: Collection[int], found_by: Node | None, nodes: Sequence[Node]
    ) -> list[set[int]]:
        """For each node, those of the ids that match it. All of them match `found_by`."""


def title_word(title: bytes) -> bytes:
    """One word for a whole folded title, by which it is found however common its words are."""
    return b"%b%x" % (_TITLE_SIGN, xxh3_64_intdigest(b" ".join(title.split())) >> 24)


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
