"""A PostgreSQL database that an earlier release made is upgraded where it is."""

import gzip
from contextlib import closing

import pytest

from feedhost.room import CONSOLE_ROOM
from feedhost.store import migrations
from feedhost.store.content import items
from feedhost.store.engine.database import Database
from feedhost.store.engine.postgres import Postgres
from feedhost.store.engine.transactions import Transactions
from feedhost.store.maintenance import backup, restoring, versions
from feedhost.store.maintenance.copying import copy_all
from tests.store.conftest import new_url
from tests.store.sample import ENTRIES, FIXTURES, find


@pytest.mark.parametrize("number", [f"{n:04}" for n in range(1, int(versions.FORMAT))])
def test_it_opens_whole_and_so_does_the_backup_made_first(home, tmp_path, number):
    url, file = new_url("postgres"), tmp_path / "old"
    file.write_bytes(gzip.decompress((FIXTURES / f"{number}.db.gz").read_bytes()))
    with closing(Transactions(Postgres(url))) as old, backup.opened(file) as fixture:
        migrations.upgrade(old, number)
        with fixture.read() as source, old.write() as target:
            copy_all(source, target)

    def check(url):
        with closing(Database(home, url)) as database, database.read() as conn:
            assert [item.entry for item in items.get(conn, [1, 2])] == list(ENTRIES)
            assert find(conn, 'author:zoe "東京"', CONSOLE_ROOM) == [1]

    check(url)
    [made_first] = home.backups.iterdir()
    restoring.restore(home, None, made_first)
    check(None)
