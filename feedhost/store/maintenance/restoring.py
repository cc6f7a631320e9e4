"""Replaces the database with what a backup holds."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct
from sqlalchemy import Connection, select

from feedhost.config import carrying
from feedhost.config.home import Home
from feedhost.problems import FeedhostError
from feedhost.store.engine.database import Database
from feedhost.store.maintenance import carried_files, versions
from feedhost.store.maintenance.backup import hand_over, opened, set_aside, snapshot, unused_name
from feedhost.store.maintenance.copying import copy_all
from feedhost.store.maintenance.scratch import flush, publish, scratch_beside
from feedhost.store.maintenance.upgrading import running_daemon
from feedhost.store.schema.feeds import feeds

_SQLITE_HEADER = b"SQLite format 3\0"
_COMPANIONS = ("-wal", "-shm", "-journal")
_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")
_LOCK_WAIT_SECONDS = 2


class Restored(Struct, frozen=True):
    old: Path | None  # where the database's earlier contents went
    files: Path | None = None  # where the backup's config went: the home, unless that had another
    left_postgres: bool = False  # the config named a database, which is commented out


def restore(home: Home, url: str | None, path: Path) -> Restored:
    """Make the database what the backup holds."""
    home.lock()
    with scratch_beside(home.database) as scratch:
        _prepare(path, scratch)
        with opened(scratch) as copy, copy.write() as conn:
            files = carried_files.take_out(conn)
        placed, left_postgres = carrying.at_home(files, home)
        old = _replace_postgres(home, url, scratch) if url else _swap_in(home, scratch)
    present = carrying.gather(home)
    if all(present.get(name) == files[name] for name in files.keys() - {home.known_hosts.name}):
        placed = {Path(name): files[name] for name in files.keys() - present.keys()}
        _write_files(home, home.path, placed)
        return Restored(old)
    folder = unused_name(home, "config").with_suffix("") if home.config.exists() else home.path
    _write_files(home, folder, placed)
    return Restored(old, folder, left_postgres and folder == home.path)


def _replace_postgres(home: Home, url: str, scratch: Path) -> Path:
    with closing(Database(home, url)) as database, opened(scratch) as source:
        with database.read() as conn:
            _refuse_under_daemon(conn, home)
        old = set_aside(database, home, "before-restore")
        with source.read() as origin, database.write() as target:
            _refuse_under_daemon(target, home)
            copy_all(origin, target)
        return old


def _write_files(home: Home, folder: Path, files: dict[Path, bytes]) -> None:
    for name, content in files.items():
        for parent in reversed(name.parents):
            (folder / parent).mkdir(mode=0o700, exist_ok=True)
            hand_over(home, folder / parent)
        _keep(home, BytesIO(content), folder / name)


def move_to_postgres(home: Home, url: str | None) -> None:
    """The SQLite file stays as it is."""
    if not url:
        raise FeedhostError("store.no_postgres_url", path=home.config)
    if not home.database.exists():
        raise FeedhostError("store.nothing_to_move", path=home.database)
    with closing(Database(home, url)) as database, database.read() as conn:
        if conn.scalar(select(feeds.c.id).limit(1)) is not None:
            raise FeedhostError("store.postgres_not_empty", path=home.database)
    restore(home, url, home.database)


def _refuse_under_daemon(conn: Connection, home: Home) -> None:
    if running := running_daemon(conn, home):
        raise FeedhostError("store.restore_refused", cause=running)


def _prepare(path: Path, scratch: Path) -> None:
    """Copy a backup to `scratch`, checked and in the present format."""
    with path.open("rb") as file:
        is_sqlite = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    found = None
    with opened(path, read_only=True) as backup:
        if is_sqlite:
            with backup.read() as conn:
                found = versions.format_of(conn)
                if found and conn.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                    raise FeedhostError("store.damaged_backup", path=path)
        if found is None:
            raise FeedhostError("store.not_a_backup", path=path)
        snapshot(backup, scratch)
    if found != versions.FORMAT:
        from feedhost.store import migrations

        with opened(scratch) as copy:
            migrations.upgrade(copy, versions.FORMAT)


def _swap_in(home: Home, scratch: Path) -> Path | None:
    """One rename makes the change, so at every instant the home has the old database or the new."""
    hand_over(home, scratch)
    if not home.database.exists():
        _replace_database(home, scratch)
        return None
    old = unused_name(home, "before-restore")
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
    connection = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
    with closing(connection):
        try:
            connection.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise FeedhostError("store.open_elsewhere", path=path) from None
            if not error.sqlite_errorname.startswith(_DAMAGED):
                raise FeedhostError("store.not_restored", path=path, reason=error) from None
        yield


def _keep(home: Home, file: BinaryIO, path: Path) -> None:
    with scratch_beside(path) as scratch:
        with scratch.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        hand_over(home, scratch)
        publish(scratch, path)


def _replace_database(home: Home, scratch: Path) -> None:
    # Only a damaged or missing database still has any. SQLite would apply them to the new one.
    for suffix in _COMPANIONS:
        Path(f"{home.database}{suffix}").unlink(missing_ok=True)
    flush(home.path)
    publish(scratch, home.database)
