"""Backups. One is a whole SQLite database in a single file, whichever kind it was taken from."""

import os
import time
from collections.abc import Mapping
from contextlib import closing
from itertools import count
from pathlib import Path

from feedhost.config.home import Home
from feedhost.store.engine.sqlite import SQLiteFile
from feedhost.store.engine.transactions import Transactions
from feedhost.store.maintenance import carried_files, versions
from feedhost.store.maintenance.copying import copy_all
from feedhost.store.maintenance.scratch import publish, scratch_beside


def back_up(database: Transactions, path: Path, files: Mapping[str, bytes] | None = None) -> None:
    """Write a snapshot, which appears at `path` only when it is whole and on disk."""
    with scratch_beside(path) as scratch:
        snapshot(database, scratch)
        if files:
            with opened(scratch) as copy, copy.write() as conn:
                carried_files.add(conn, files)
        publish(scratch, path)


def set_aside(database: Transactions, home: Home, label: str) -> Path:
    path = unused_name(home, label)
    back_up(database, path)
    return path


def snapshot(database: Transactions, scratch: Path) -> None:
    if isinstance(database.backend, SQLiteFile):
        with database.outside() as conn:
            conn.exec_driver_sql("VACUUM INTO ?", (str(scratch),))
        return
    from feedhost.store import migrations

    with database.read() as source, opened(scratch) as file:
        migrations.upgrade(file, versions.format_of(source) or versions.FORMAT)
        with file.write() as target:
            copy_all(source, target)


def unused_name(home: Home, label: str) -> Path:
    home.backups.mkdir(mode=0o700, exist_ok=True)
    hand_over(home, home.backups)
    stem = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{label}"
    names = (home.backups / f"{stem}{f'-{n}' * (n > 1)}.db" for n in count(1))
    return next(name for name in names if not name.exists())


def hand_over(home: Home, path: Path) -> None:
    """What root makes in a home must stay open to the daemon's own user."""
    if os.geteuid() == 0:
        owner = home.path.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def opened(path: Path, read_only: bool = False) -> "closing[Transactions]":
    return closing(Transactions(SQLiteFile(path, read_only)))
