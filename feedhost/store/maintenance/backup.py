"""Backups. One is a whole SQLite database in a single file, whichever kind it was taken from."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, select

from feedhost.config.home import Home
from feedhost.problems import FeedhostError
from feedhost.store.engine import locks
from feedhost.store.engine.database import Database
from feedhost.store.engine.sqlite import SQLiteFile
from feedhost.store.engine.transactions import Transactions
from feedhost.store.maintenance import versions
from feedhost.store.maintenance.copying import copy_all
from feedhost.store.maintenance.scratch import flush, publish, scratch_beside
from feedhost.store.schema.feeds import feeds

_SQLITE_HEADER = b"SQLite format 3\0"
_COMPANIONS = ("-wal", "-shm", "-journal")
_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")
_LOCK_WAIT_SECONDS = 2


def back_up(database: Transactions, path: Path) -> None:
    """Write a snapshot, which appears at `path` only when it is whole and on disk."""
    with scratch_beside(path) as scratch:
        _snapshot(database, scratch)
        publish(scratch, path)


def set_aside(database: Transactions, home: Home, label: str) -> Path:
    path = _unused_name(home, label)
    back_up(database, path)
    return path


def restore(home: Home, url: str | None, path: Path) -> Path | None:
    """Make the database what the backup holds. Returns where its old contents went, if any."""
    home.lock()
    with scratch_beside(home.database) as scratch:
        _prepare(path, scratch)
        if not url:
            return _swap_in(home, scratch)
        with closing(Database(home, url)) as database, _opened(scratch) as source:
            with database.read() as conn:
                refuse_under_daemon(conn, home, "nothing was restored")
            old = set_aside(database, home, "before-restore")
            with source.read() as reading, database.write() as writing:
                refuse_under_daemon(writing, home, "nothing was restored")
                copy_all(reading, writing)
            return old


def move_to_postgres(home: Home, url: str | None) -> None:
    """The SQLite file stays as it is."""
    if not url:
        raise FeedhostError(f'first set database = "postgresql://..." in {home.config}')
    if not home.database.exists():
        raise FeedhostError(f"there is no {home.database} to move")
    with closing(Database(home, url)) as database, database.read() as conn:
        if conn.scalar(select(feeds.c.id).limit(1)) is not None:
            raise FeedhostError(
                f"PostgreSQL has feeds already; to replace them: feedhost restore {home.database}"
            )
    restore(home, url, home.database)


def refuse_under_daemon(conn: Connection, home: Home, matter: str) -> None:
    daemons = locks.holders(conn, locks.DAEMON)
    if daemons or home.wake_daemon():
        where = ", ".join(sorted(daemons or ())) or home.path
        raise FeedhostError(f"{matter}: feedhost is running on {where}; stop it first")


def _snapshot(database: Transactions, scratch: Path) -> None:
    if isinstance(database.backend, SQLiteFile):
        with database.outside() as conn:
            conn.exec_driver_sql("VACUUM INTO ?", (str(scratch),))
        return
    from feedhost.store import migrations

    with database.read() as source, _opened(scratch) as file:
        migrations.upgrade(file, versions.format_of(source) or versions.FORMAT)
        with file.write() as target:
            copy_all(source, target)


def _prepare(path: Path, scratch: Path) -> None:
    """Copy a backup to `scratch`, checked and in the present format."""
    with path.open("rb") as file:
        is_sqlite = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    found = None
    with _opened(path, read_only=True) as backup:
        if is_sqlite:
            with backup.read() as conn:
                found = versions.format_of(conn)
                if found and conn.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                    raise FeedhostError(f"{path} is damaged; try another backup")
        if found is None:
            raise FeedhostError(f"{path} is not a file that `feedhost backup` wrote")
        _snapshot(backup, scratch)
    if found != versions.FORMAT:
        from feedhost.store import migrations

        with _opened(scratch) as copy:
            migrations.upgrade(copy, versions.FORMAT)


def _swap_in(home: Home, scratch: Path) -> Path | None:
    """One rename makes the change, so at every instant the home has the old database or the new."""
    _hand_over(home, scratch)
    if not home.database.exists():
        _replace_database(home, scratch)
        return None
    old = _unused_name(home, "before-restore")
    # Closing a file drops all our locks on it, so this one stays open until the end.
    with home.database.open("rb") as present, _locked_in_one_file(home.database):
        # Copied byte for byte, so it does not matter if it is damaged or newer.
        for suffix in _COMPANIONS:
            if (companion := Path(f"{home.database}{suffix}")).exists():
                with companion.open("rb") as file:
                    _keep(home, file, Path(f"{old}{suffix}"))
        _keep(home, present, old)
        _replace_database(home, scratch)
    return old


@contextmanager
def _locked_in_one_file(path: Path) -> Iterator[None]:
    """Move what the -wal holds into the database, and keep other processes out of it."""
    with closing(sqlite3.connect(path, _LOCK_WAIT_SECONDS, isolation_level=None)) as connection:
        try:
            connection.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise FeedhostError(
                    f"nothing was restored: another program has {path} open; close it first"
                ) from None
            if not error.sqlite_errorname.startswith(_DAMAGED):
                raise FeedhostError(f"nothing was restored: {path}: {error}") from None
        yield


def _keep(home: Home, file: BinaryIO, path: Path) -> None:
    with scratch_beside(path) as scratch:
        with scratch.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        _hand_over(home, scratch)
        publish(scratch, path)


def _replace_database(home: Home, scratch: Path) -> None:
    # Only a damaged or missing database still has any. SQLite would apply them to the new one.
    for suffix in _COMPANIONS:
        Path(f"{home.database}{suffix}").unlink(missing_ok=True)
    flush(home.path)
    publish(scratch, home.database)


def _unused_name(home: Home, label: str) -> Path:
    home.backups.mkdir(mode=0o700, exist_ok=True)
    _hand_over(home, home.backups)
    stem = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{label}"
    names = (home.backups / f"{stem}{f'-{n}' * (n > 1)}.db" for n in count(1))
    return next(name for name in names if not name.exists())


def _hand_over(home: Home, path: Path) -> None:
    """What root makes in a home must stay open to the daemon's own user."""
    if os.geteuid() == 0:
        owner = home.path.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _opened(path: Path, read_only: bool = False) -> "closing[Transactions]":
    return closing(Transactions(SQLiteFile(path, read_only)))
