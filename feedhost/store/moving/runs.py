"""Each user's latest run. A new one takes over from any other, so none waits after a crash."""

from enum import StrEnum

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.rows import upsert
from feedhost.store.readers.users import new_token
from feedhost.store.schema.moving import moves

SILENT_SECONDS = 30  # after which a run is taken to have died


class Stage(StrEnum):
    LISTING = "listing"
    FETCHING = "fetching"
    COPYING = "copying"
    DONE = "done"


class Progress(Struct, frozen=True):
    stage: Stage = Stage.LISTING
    done: int = 0  # feeds, in this stage
    total: int = 0
    added: int = 0  # feeds
    read: int = 0  # items that this run marked
    flagged: int = 0
    left_behind: int = 0  # unread items that their feeds do not list
    unreachable: int = 0  # feeds that have never been read here
    skipped: tuple[Problem, ...] = ()  # feeds


class Move(Struct, frozen=True):
    address: str
    login: str
    progress: Progress
    error: Problem | None
    running: bool


def begin(conn: Connection, user_id: int, address: str, login: str, now: float) -> str:
    run = new_token()
    state = {"progress": _encoded(Progress()), "alive_at": now, "error": None}
    upsert(conn, moves, user_id=user_id, run=run, address=address, login=login, **state)
    return run


def go_on(conn: Connection, user_id: int, run: str, progress: Progress, now: float) -> None:
    """Note the progress, or fail the transaction if the run is no longer the user's."""
    this = moves.update().filter_by(user_id=user_id, run=run)
    if not conn.execute(this.values(progress=_encoded(progress), alive_at=now)).rowcount:
        raise FeedhostError("moving.stopped")


def end(conn: Connection, user_id: int, run: str, error: Problem | None) -> None:
    conn.execute(moves.update().filter_by(user_id=user_id, run=run).values(run=None, error=error))


def stop(conn: Connection, user_id: int) -> None:
    running = moves.update().where(moves.c.user_id == user_id, moves.c.run.is_not(None))
    conn.execute(running.values(run=None, error=Problem("moving.stopped")))


def latest(conn: Connection, user_id: int, now: float) -> Move | None:
    if not (row := conn.execute(select(moves).filter_by(user_id=user_id)).first()):
        return None
    died = row.run and abs(now - row.alive_at) > SILENT_SECONDS
    error = Problem("moving.interrupted") if died else row.error
    progress = msgspec.json.decode(row.progress, type=Progress)
    return Move(row.address, row.login, progress, error, bool(row.run and not died))


def _encoded(progress: Progress) -> str:
    return msgspec.json.encode(progress).decode()
