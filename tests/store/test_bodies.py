import random
import subprocess
import sys

import pytest
from msgspec.structs import replace
from sqlalchemy import func, select

from feedhost.model import Entry
from feedhost.store.content import bodies, items
from feedhost.store.content.bodies import FEWEST_SAMPLES
from feedhost.store.maintenance.backup import back_up
from feedhost.store.schema.dictionaries import dictionaries
from feedhost.store.schema.feeds import items as table
from tests.store.sample import store, subscribe

FOOTER = '<p class="footer">Written for the town\'s own paper, which owes {} its thanks.</p>'


def posts(count, thanks="its readers", seed=1):
    chance = random.Random(seed)
    return [
        Entry(
            str(n),
            f"Post {n}",
            content=f"<p>{chance.getrandbits(40):x}</p>" + FOOTER.format(thanks),
        )
        for n in range(count)
    ]


def contents(conn):
    return conn.scalars(select(dictionaries.c.content)).all()


def test_items_share_their_markup_once_there_are_enough_and_all_read_back(conn):
    feed, entries = subscribe(conn).feed_id, posts(FEWEST_SAMPLES + 10)
    ids = store(conn, feed, entries[:10])
    assert not contents(conn)
    ids += store(conn, feed, entries[10:])
    sizes = conn.scalars(select(func.length(table.c.body)).order_by(table.c.id)).all()
    assert max(sizes[10:]) < min(sizes[:10]) * 0.6
    assert [item.entry for item in items.get(conn, ids)] == entries


def test_a_store_that_has_grown_learns_again(conn, monkeypatch):
    monkeypatch.setattr(bodies, "GROWTH", 3)
    feed, counts, entries, ids = subscribe(conn).feed_id, [], [], []
    for seed in range(3):
        entries += (more := posts(FEWEST_SAMPLES, f"donor {seed}", seed))
        ids += store(conn, feed, more)
        counts.append(len(contents(conn)))
    assert counts == [1, 1, 2]
    assert [item.entry for item in items.get(conn, ids)] == entries


@pytest.mark.parametrize("url", [None])
def test_no_dictionary_quotes_a_private_feed(conn):
    private = subscribe(conn, "news?token=0f9e8d7c6b5a49382716").feed_id
    store(conn, private, posts(FEWEST_SAMPLES, "an unnamed benefactor"))
    assert not contents(conn)
    store(conn, subscribe(conn).feed_id, posts(FEWEST_SAMPLES))
    (content,) = contents(conn)
    assert b"its readers" in content
    assert b"benefactor" not in content


def test_another_process_reads_them_from_a_backup(database, tmp_path):
    with database.write() as conn:
        store(conn, subscribe(conn).feed_id, posts(FEWEST_SAMPLES))
    back_up(database, tmp_path / "backup")
    feedhost = [sys.executable, "-m", "feedhost", "--home", tmp_path / "other"]
    subprocess.run([*feedhost, "restore", tmp_path / "backup"], check=True)
    assert b"Post 777" in subprocess.check_output([*feedhost, "search", "777"])


def test_a_dictionary_that_was_rolled_back_is_not_taken_for_the_next(database, monkeypatch):
    """Nearly the same items give the same content with other tables, and zstd gives them one id."""
    entries = posts(FEWEST_SAMPLES)
    with pytest.raises(ZeroDivisionError), database.write() as conn:
        store(conn, subscribe(conn).feed_id, entries)
        raise ZeroDivisionError
    entries[990] = replace(entries[990], title="Post ~~~")
    with database.write() as conn:
        ids = store(conn, subscribe(conn).feed_id, entries)
    monkeypatch.setattr(bodies, "_loaded", {})  # as after a restart
    monkeypatch.setattr(bodies, "_codecs", bodies._Codecs())
    with database.read() as conn:
        assert [item.entry for item in items.get(conn, ids)] == entries
