import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import inspect

from feedhost.config.home import Home
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE_ROOM
from feedhost.store import migrations
from feedhost.store.engine.database import Database
from feedhost.store.engine.postgres import Postgres
from feedhost.store.engine.sqlite import SQLite, SQLiteFile
from feedhost.store.engine.transactions import Transactions
from feedhost.store.maintenance import copying, restoring, upgrading, versions
from feedhost.store.schema.cluster import locks
from tests.store.conftest import new_url
from tests.store.sample import everything, fill, find

PRESENT = versions.FORMAT
NEXT = f"{int(PRESENT) + 1:04}"
REVISION = f"""
import sqlalchemy as sa
from alembic import op

revision, down_revision = {NEXT!r}, {PRESENT!r}

def upgrade():
    op.create_table("scratch", sa.Column("id", sa.Integer))
    with op.batch_alter_table("feeds") as feeds:  # SQLite drops and remakes the table for this
        feeds.alter_column("host", nullable=True)
"""


def shape(database):
    """Everything that the database can tell of its tables."""
    with database.read() as conn:
        found = inspect(conn)
        parts = found.get_columns, found.get_foreign_keys, found.get_unique_constraints
        tables = {
            name: [sorted(map(repr, part(name))) for part in parts]
            + [found.get_pk_constraint(name), found.get_table_options(name)]
            for name in found.get_table_names()
        }
        if conn.dialect.name == "sqlite":
            rest = """
                SELECT name, iif(type = 'index', sql, ''), sql LIKE '%AUTOINCREMENT%',
                    sql LIKE '%WITHOUT ROWID%' FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'"""
        else:
            rest = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'"
        indexes = sorted(row for row in conn.exec_driver_sql(rest) if "alembic" not in row[0])
        del tables[versions.version.name]
        return tables, indexes, versions.format_of(conn)


def test_migrating_from_nothing_gives_the_declared_tables(database, url, tmp_path):
    """If this fails after a change to store/schema/, run scripts/draft-migration."""
    backend = Postgres(new_url("postgres")) if url else SQLite(Home(tmp_path))
    with closing(Transactions(backend)) as migrated:
        with migrated.read() as conn:
            assert versions.format_of(conn) is None
        migrations.upgrade(migrated, "head")
        assert shape(migrated) == shape(database)


@pytest.fixture
def next_release(database, tmp_path, monkeypatch):
    """Fills the database, and gives a function that adds a revision with these last lines."""
    with database.write() as conn:
        fill(conn)

    def release(ending=""):
        folder = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
        (folder / "versions" / "next.py").write_text(REVISION + ending)
        monkeypatch.setattr(migrations, "files", lambda _: folder)
        for module in (versions, copying, upgrading):
            monkeypatch.setattr(module, "FORMAT", NEXT)

    return release


def test_a_migration_backs_up_first_and_keeps_every_row(database, home, url, next_release):
    with database.read() as conn:
        before = everything(conn)
    next_release()
    with closing(Database(home, url)) as upgraded, upgraded.read() as conn:
        assert (versions.format_of(conn), everything(conn)) == (NEXT, before)
        assert inspect(conn).has_table("scratch")
    [file] = home.backups.iterdir()
    with closing(Transactions(SQLiteFile(file))) as copy, copy.read() as conn:
        assert (versions.format_of(conn), everything(conn)) == (PRESENT, before)
    (other := Home(home.path / "other")).make()
    restoring.restore(other, None, file)
    with closing(Database(other)) as restored, restored.read() as conn:
        assert find(conn, "harbour") == [2]


@pytest.mark.parametrize(
    "ending", ["    1 / 0", "    op.execute('UPDATE items SET feed_id = 99')"], ids=["code", "rows"]
)
def test_a_migration_that_fails_changes_nothing(database, home, url, next_release, ending):
    before = shape(database)
    next_release(ending)
    with pytest.raises(FeedhostError, match="so it is unchanged"):
        Database(home, url)
    assert shape(database) == before
    with database.read() as conn:
        assert find(conn, "harbour", CONSOLE_ROOM) == [2]


def test_no_migration_happens_under_a_daemon(database, home, url, next_release, monkeypatch):
    next_release()
    if url:
        with database.write() as conn:
            conn.execute(
                locks.insert().values(name="daemon:old", holder="", until=time.time() + 15)
            )
    else:
        monkeypatch.setattr(home, "wake_daemon", lambda: True)
    with pytest.raises(FeedhostError, match="needs upgrading: feedhost is running on"):
        Database(home, url)
    assert shape(database)[-1] == PRESENT


def test_a_newer_database_is_refused_untouched(database, home, url):
    with database.write() as conn:
        conn.execute(versions.version.update().values(version_num=NEXT))
    database.close()
    before = {path: path.read_bytes() for path in home.path.iterdir()}
    with pytest.raises(FeedhostError, match="from a newer feedhost"):
        Database(home, url)
    assert {path: path.read_bytes() for path in home.path.iterdir()} == before
    with database.read() as conn:
        assert conn.execute(versions.version.select()).all() == [(NEXT,)]
