import pytest

from feedhost.model import Entry
from feedhost.store.engine.signals import Topic
from feedhost.store.search.merging import PAUSE_SECONDS, merging_job
from tests.instant import InstantReactor, InstantStore
from tests.store.sample import find, store, subscribe


def segments(database):
    with database.read() as conn:
        return conn.exec_driver_sql("SELECT count(DISTINCT segid) FROM words_idx").scalar_one()


@pytest.mark.parametrize("url", [None])
def test_the_index_is_merged_once_items_stop_coming_and_finds_the_same(database):
    reactor, daemons_store = InstantReactor(), InstantStore(database)
    merging_job(reactor, daemons_store)
    with database.write() as conn:
        feed = subscribe(conn).feed_id
    ids = []
    for number in range(10):
        with database.write() as conn:
            ids += store(conn, feed, [Entry(title=f"Harbour {number}")])
        daemons_store.raise_topics([Topic.ITEMS])
        reactor.advance(PAUSE_SECONDS / 2)
    assert segments(database) == 10

    reactor.advance(PAUSE_SECONDS)
    assert segments(database) == 1
    assert not reactor.getDelayedCalls()
    with database.read() as conn:
        assert find(conn, "harbour") == ids[::-1]
