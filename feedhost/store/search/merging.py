"""The daemon's job of merging the segments of SQLite's index, in the pauses between new items.

A search looks for each word, and each of the reader's feeds, in every segment. Storing leaves many,
since merging them there and then would slow an import.
"""

from sqlalchemy import Connection

from feedhost.reactor import Reactor
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store

PAUSE_SECONDS = 2
PAGES_AT_ONCE = 64  # about 15 ms of the writer


def merging_job(reactor: Reactor, store: Store) -> Job:
    not_before = 0.0

    async def step() -> float | None:
        if (left := not_before - reactor.seconds()) > 0:
            return left
        return 0 if await store.write(_merge_some) else None

    def postpone() -> None:
        nonlocal not_before
        not_before = reactor.seconds() + PAUSE_SECONDS
        job.wake(PAUSE_SECONDS)

    job = Job(reactor, "merging the search index", step)
    if not store.shared:
        store.on(Topic.ITEMS, postpone)
        postpone()
    return job


def _merge_some(conn: Connection) -> bool:
    """Whether there was anything to merge. FTS5 tells that only by the rows that it changes."""
    before: int = conn.exec_driver_sql("SELECT total_changes()").scalar_one()
    conn.exec_driver_sql("INSERT INTO words (words, rank) VALUES ('merge', ?)", (PAGES_AT_ONCE,))
    after: int = conn.exec_driver_sql("SELECT total_changes()").scalar_one()
    return after - before > 1  # the command itself is one
