"""How transactions that each write their own feeds overlap, and yet act as if they took turns.

`Transactions.write(feed_ids)` may overlap others of its kind, but no other writer. It follows one
rule: until it calls `take_turn`, it touches only rows that belong to its feeds. What feeds share,
such as the outbox, comes after that, in a short last step that lasts until the commit.

Turns are given in the order in which item ids were reserved. So whatever order the work ends in,
an id never becomes visible before a lower one, and no reader need know about any of this.

On SQLite, and in any other transaction, the turn is the whole transaction.
"""

from typing import Protocol

from sqlalchemy import Connection


class Overlap(Protocol):
    """One transaction's place among those that it overlaps."""

    def reserve_ids(self, count: int) -> range:
        """Once, and before the turn."""

    def take_turn(self) -> None: ...

    def take_turn_to_claim(self) -> None: ...


def overlap_of(conn: Connection) -> Overlap | None:
    return conn.info.get("overlap")


def take_turn(conn: Connection) -> None:
    """Call this before reading what decides a write to rows that feeds share."""
    if overlap := overlap_of(conn):
        overlap.take_turn()


def take_turn_to_claim(conn: Connection) -> None:
    """Claims wait only for each other. One may then lock feeds, in the order of their ids."""
    if overlap := overlap_of(conn):
        overlap.take_turn_to_claim()
