"""Splits a long write into short transactions, so that other writes get in between."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

if TYPE_CHECKING:
    from feedhost.store.engine.threads import Store

T = TypeVar("T")
R = TypeVar("R")

BATCH_SIZE = 100


async def write_in_batches(
    store: "Store",
    values: Sequence[T],
    work: Callable[[Connection, Sequence[T]], R],
    size: int = BATCH_SIZE,
) -> list[R]:
    """A failure leaves the earlier batches written, so `work` must be safe to repeat."""
    return [await store.write(work, values[at : at + size]) for at in range(0, len(values), size)]
