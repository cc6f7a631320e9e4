import random
from contextlib import closing

import pytest
from sqlalchemy import event, select

from feedhost.config.home import Home
from feedhost.model import Entry
from feedhost.query.syntax import parse_search
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.engine.database import Database
from feedhost.store.readers import read_state, users
from feedhost.store.schema.feeds import items
from feedhost.store.schema.rooms import subscriptions
from feedhost.store.search.queries import search
from tests.store.conftest import KINDS, new_url
from tests.store.sample import NOW, find, store, subscribe

WORDS = ["a", "of", "the", "fox", "harbour", "weather", "東", "京", "lantern", "quay", "zebra"]


@pytest.fixture
def small(monkeypatch):
    """Every bound, so low that a few items pass it."""
    for name, value in {
        "translation.WINDOW": 40,
        "translation.COUNTED": 10,
        "ranking.SCORED": 8,
        "ranking.SAMPLED_ITEMS": 30,
        "finder.RECENT_ITEMS": 70,
        "tsvector.SEGMENT": 16,
    }.items():
        monkeypatch.setattr(f"feedhost.store.search.{name}", value)


def ranked(conn, query, *entries, noise=()):
    """Places in `entries`, of which the first is the oldest."""
    ids = store(conn, subscribe(conn).feed_id, [*entries, *noise])[: len(entries)]
    return [ids.index(each) for each in find(conn, query, by_relevance=True) if each in ids]


@pytest.mark.parametrize("url", [None])
@pytest.mark.parametrize("query", ["harbour", "harbour after:2001-01-01"])
def test_sqlite_looks_each_match_up_once_however_many_feeds_there_are(conn, query):
    for number in range(60):
        store(conn, subscribe(conn, f"f{number}").feed_id, [Entry(title="Harbour news")])
    followed = [items.c.feed_id.in_(select(subscriptions.c.feed_id))]
    steps = []
    conn.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 1)
    assert len(find(conn, query, where=followed)) == 60
    assert len(steps) < 60 * 150


def test_the_title_then_the_phrase_then_rarer_words_then_the_date(conn):
    best_first = [
        Entry(title="The Harbour!"),
        Entry(title="News of the harbour"),
        Entry(title="Harbour of the year"),
        Entry(title="News", summary="in the harbour"),
        Entry(title="Harbour news", summary="the end"),
        Entry(title="The news", summary="harbour"),
        Entry(title="News", summary="harbour and the", published=int(NOW) + 1),
        Entry(title="News", summary="harbour and the"),
    ]
    noise = [Entry(summary="the")] * 60
    assert ranked(conn, "the harbour", *best_first, noise=noise) == list(range(8))


def test_of_two_choices_the_rarer_comes_first_from_behind_many_of_the_other(conn, small):
    noise = [Entry(title="The news")] * 25
    [rare, *_] = store(conn, subscribe(conn).feed_id, [Entry(summary="zebra"), *noise])
    assert find(conn, "the OR zebra", by_relevance=True)[0] == rare


def test_a_phrase_comes_first_from_behind_many_items_with_its_words(conn, small):
    noise = [Entry(summary="fox the")] * 50
    [phrase, *_] = store(conn, subscribe(conn).feed_id, [Entry(summary="the fox"), *noise])
    assert find(conn, "the fox", by_relevance=True)[0] == phrase


@pytest.mark.parametrize("title", ["Weather", "To be, or not to be", "東京 天気"])
def test_an_old_item_whose_title_is_the_query_comes_first(conn, small, title):
    feed = subscribe(conn).feed_id
    [old, *_] = store(conn, feed, [Entry(title=title), *[Entry(title=f"{title} again")] * 100])
    for query in (title.lower(), f'"{title}"', f"{title} feed:town -again", f'title:"{title}"'):
        assert find(conn, query, CONSOLE_ROOM, by_relevance=True)[0] == old, query
    assert old not in find(conn, f"{title} again", by_relevance=True)
    assert find(conn, title, Room.parse("net/#other"), by_relevance=True) == []


def test_a_room_with_many_feeds_finds_its_own_and_its_flagged_items(conn, monkeypatch):
    monkeypatch.setattr("feedhost.store.search.queries.MOST_HINTED_FEEDS", -1)
    user = users.add(conn, name="ada", room=CONSOLE_ROOM).id
    [own] = store(conn, subscribe(conn).feed_id, [Entry(title="fox")])
    other = subscribe(conn, "other", Room.parse("net/#other")).feed_id
    flagged, _ = store(conn, other, [Entry(title="fox")] * 2)
    read_state.set_flag(conn, user, flagged, True, NOW)
    assert find(conn, "fox", CONSOLE_ROOM) == [own]
    assert find(conn, "fox", CONSOLE_ROOM, flagged_by=user) == [flagged, own]


def random_text(dice, most):
    weights = [1 / (rank + 1) for rank in range(len(WORDS))]
    return " ".join(dice.choices(WORDS, weights, k=dice.randint(1, most)))


def random_query(dice):
    shapes = ["{}", "{} {}", "{} {} {}", "{} OR {}", '"{} {}"', '"{} {} {}"', "{} -{}", "{} {}*"]
    shapes += ["title:{} {}", "({} OR {}) {}", "feed:port {} {}", "-{}", "{} OR feed:port"]
    return dice.choice(shapes).format(*dice.sample(WORDS, 3))


def test_both_databases_give_one_order_and_each_page_goes_on_from_the_last(tmp_path, small):
    orders = []
    for kind in KINDS:
        dice, home = random.Random(7), Home(tmp_path / kind)
        home.make()
        with closing(Database(home, new_url(kind))) as database, database.write() as conn:
            feeds = [subscribe(conn, name).feed_id for name in ("town", "port")]
            for _ in range(30):
                entries = [
                    Entry(
                        title=random_text(dice, 4),
                        summary=random_text(dice, 14),
                        published=int(NOW) - dice.randrange(40),
                    )
                    for _ in range(4)
                ]
                store(conn, dice.choice(feeds), entries)
            order = {}
            for text in (random_query(dice) for _ in range(60)):
                few, many = (
                    search(conn, parse_search(text), CONSOLE_ROOM, limit, by_relevance=True)
                    for limit in (dice.randint(1, 20), 40)
                )
                assert few == many[: len(few)] and len(set(many)) == len(many), text
                order[text] = many
            orders.append(order)
    assert orders[0] == orders[1]
    assert sum(len(found) > 8 for found in orders[0].values()) > 25


def test_the_order_says_nothing_of_feeds_that_the_room_cannot_see(conn):
    store(conn, subscribe(conn).feed_id, [Entry(summary="zebra"), Entry(summary="quay")])
    before = find(conn, "zeb* OR qua*", CONSOLE_ROOM, by_relevance=True)
    others = subscribe(conn, "other", Room.parse("net/#other")).feed_id
    store(conn, others, [Entry(summary="quarantine")] * 8)
    assert find(conn, "zeb* OR qua*", CONSOLE_ROOM, by_relevance=True) == before


@pytest.mark.parametrize("url", [None])
def test_short_prefixes_are_looked_up_once_in_titles_and_once_anywhere(conn, small):
    entries = [Entry(summary=f"fox {word}") for word in ("quay", "zebra", "lantern") * 10]
    store(conn, subscribe(conn).feed_id, entries)
    asked = []
    event.listen(conn, "before_cursor_execute", lambda *call: asked.append(str(call[3])))
    query = "f* OR qua* OR zeb* OR " + " OR ".join(f"{word}s" for word in WORDS)
    assert len(find(conn, query, by_relevance=True)) > 8
    assert "".join(asked).count('"f"*') == 2


def test_choices_that_a_title_does_not_settle_are_still_asked(conn):
    entries = [Entry(title="fox", tags=("news",)), Entry(title="fox")]
    assert ranked(conn, "fox (tag:news OR tag:sport)", *entries) == [0]
