"""Creates a new database, and brings an older one up to this release's format."""

import logging

from sqlalchemy import Connection, inspect

from feedhost.config.home import Home
from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine import lock_holders
from feedhost.store.engine.transactions import Transactions
from feedhost.store.maintenance.versions import FORMAT, create, format_of
from feedhost.store.schema import metadata

log = logging.getLogger(__name__)


def bring_up_to_date(database: Transactions, home: Home) -> None:
    with database.read() as conn:
        found = format_of(conn)
    if found is None:
        with database.write() as conn:
            if format_of(conn) is None:
                _refuse_others_tables(conn)
                create(conn)
    elif found != FORMAT:
        from feedhost.store import migrations
        from feedhost.store.maintenance import backup

        with database.read() as conn:
            if format_of(conn) == FORMAT:  # another process was quicker
                return
            if running := running_daemon(conn, home):
                raise FeedhostError("store.upgrade_refused", cause=running)
        copy = backup.set_aside(database, home, f"format-{found}")
        migrations.upgrade(database, FORMAT)
        log.warning("upgraded the database to format %s; the old one is in %s", FORMAT, copy)


def running_daemon(conn: Connection, home: Home) -> Problem | None:
    """Says where a daemon is using this database, if one is."""
    daemons = lock_holders.holders(conn, lock_holders.DAEMON)
    if not (daemons or home.wake_daemon()):
        return None
    where = ", ".join(sorted(daemons or ())) or str(home.path)
    return Problem("store.daemon_running", {"where": where})


def _refuse_others_tables(conn: Connection) -> None:
    if taken := sorted({*metadata.tables, "words"} & set(inspect(conn).get_table_names())):
        raise FeedhostError("store.foreign_table", table=taken[0])
