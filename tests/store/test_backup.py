import gzip
import os
import sqlite3
from contextlib import closing

import pytest

from feedhost.config.home import Home
from feedhost.model import Entry
from feedhost.problems import FeedhostError, Problem
from feedhost.room import CONSOLE_ROOM
from feedhost.store.content import items
from feedhost.store.engine.database import Database
from feedhost.store.maintenance import backup, restoring, versions
from tests.store.conftest import KINDS, new_url
from tests.store.sample import ENTRIES, FIXTURES, everything, fill, find, store, subscribe


def contents(home, url):
    with closing(Database(home, url)) as database, database.read() as conn:
        return everything(conn)


@pytest.mark.parametrize("kind", KINDS)
def test_every_table_comes_back_on_either_database(database, tmp_path, kind):
    with database.write() as conn:
        fill(conn)
        store(conn, 1, [Entry(title="filler")] * 1100)
        before = everything(conn)
    backup.back_up(database, file := tmp_path / "copy")
    assert file.stat().st_mode & 0o777 == 0o600
    (home := Home(tmp_path / "other")).make()
    with closing(Database(home, url := new_url(kind))) as other, other.write() as conn:
        store(conn, subscribe(conn, "replaced").feed_id, [Entry(title="replaced")])
    old = restoring.restore(home, url, file).old
    assert contents(home, url) == before
    with closing(Database(home, url)) as restored, restored.write() as conn:
        assert (find(conn, "cafe 東京"), find(conn, "replaced")) == ([1], [])
        assert store(conn, subscribe(conn, "next").feed_id, ENTRIES) == [1103, 1104]
    (third := Home(tmp_path / "third")).make()
    restoring.restore(third, None, old)
    assert [row.name for row in contents(third, None)["subscriptions"]] == ["replaced"]
    assert not list(tmp_path.rglob("*.partial*"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: b"",
        lambda whole: b"<opml/>" * 999,
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:-90_000] + b"\xff" * 90_000,
        lambda whole: whole.replace(versions.FORMAT.encode(), b"9999"),
    ],
    ids=["empty", "other", "cut", "damaged", "newer"],
)
def test_a_bad_file_restores_nothing(database, home, url, tmp_path, spoil):
    backup.back_up(database, file := tmp_path / "copy")
    file.write_bytes(spoil(file.read_bytes()))
    with database.write() as conn:
        fill(conn)
        before = everything(conn)
    with pytest.raises(FeedhostError):
        restoring.restore(home, url, file)
    assert contents(home, url) == before


def test_a_damaged_database_is_restored_over_and_kept(home, tmp_path):
    with closing(Database(home)) as database:
        backup.back_up(database, file := tmp_path / "copy")
    home.database.write_bytes(b"rubbish" * 999)
    assert restoring.restore(home, None, file).old.read_bytes() == b"rubbish" * 999
    assert contents(home, None)["feeds"] == []


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root")
def test_what_root_restores_belongs_to_the_owner_of_the_home(home, tmp_path):
    with closing(Database(home)) as database:
        backup.back_up(database, file := tmp_path / "copy")
    os.chown(home.path, 4321, 4321)
    restoring.restore(home, None, file)
    assert home.database.stat().st_uid == home.backups.stat().st_uid == 4321


@pytest.mark.parametrize("number", range(1, int(versions.FORMAT) + 1))
def test_a_database_of_each_format_opens_whole(home, url, number):
    home.database.write_bytes(gzip.decompress((FIXTURES / f"{number:04}.db.gz").read_bytes()))
    if url:
        restoring.move_to_postgres(home, url)
    with closing(Database(home, url)) as database, database.read() as conn:
        assert [item.entry for item in items.get(conn, [1, 2])] == list(ENTRIES)
        assert find(conn, 'author:zoe "東京"', CONSOLE_ROOM) == [1]
        empty = {name for name, rows in everything(conn).items() if not rows}
    assert empty == {"locks"} or f"{number:04}" != versions.FORMAT


def test_the_sentences_that_format_0001_stored_are_kept_as_problems(home, url):
    home.database.write_bytes(gzip.decompress((FIXTURES / "0001.db.gz").read_bytes()))
    sentence = 'HTTP 500 {"é"}'
    with closing(sqlite3.connect(home.database)) as old, old:
        old.execute("UPDATE feeds SET error = ?", (sentence,))
    if url:
        restoring.move_to_postgres(home, url)
    with closing(Database(home, url)) as database, database.read() as conn:
        rows = everything(conn)
    assert rows["feeds"][0].error == Problem.quoting(sentence)
    others = (
        rows["outbox"][0].error,
        rows["connections"][0].trouble,
        rows["plugin_troubles"][0].text,
    )
    assert others == (Problem.quoting("sample"),) * 3


def test_format_0001_keeps_its_more_pages_its_notices_and_notifys_sockets(home, url):
    home.database.write_bytes(gzip.decompress((FIXTURES / "0001.db.gz").read_bytes()))
    with closing(sqlite3.connect(home.database)) as old, old:
        old.execute("UPDATE outbox SET fold = 'page', item_id = 2")
        old.execute("UPDATE subscriptions SET notice = 1")
        old.execute("UPDATE plugin_versions SET plugin = 'notify', origin = 'bundled'")
        old.execute("UPDATE plugin_installs SET name = 'notify'")
        old.execute("UPDATE plugin_refusals SET plugin = 'notify'")
    if url:
        restoring.move_to_postgres(home, url)
    with closing(Database(home, url)) as database, database.read() as conn:
        rows = everything(conn)
    assert [(row.fold, row.item_id) for row in rows["fold_pages"]] == [("page", 2)]
    assert {row.notice for row in rows["subscriptions"]} == {True}
    assert list(map(tuple, rows["plugin_permissions"])) == [("notify", "network", True)]
