import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.model import Entry
from feedhost.query.parser import MAX_DEPTH
from feedhost.query.syntax import parse_filter
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.content import items
from feedhost.store.content.packing import subject_of
from tests.store.plans import most_rows_read
from tests.store.sample import NOW, find, store, subscribe

SHELF = (
    Entry(title="Café Society", author="Zoë Straße", content="<p>The quick brown fox</p>"),
    Entry(title="東京の天気", tags=("weather", "日本"), content="京都 is not here"),
    Entry(title="C++ and C# don't mix", content="foo-bar quick", published=1_600_000_000),
    Entry(title="Brown", content="fox quicksand", author="Москва", summary="🎉 party"),
)
VERDICTS = {
    "CAFE": [0],
    "cafè society": [0],
    "strasse": [0],
    "author:zoe": [0],
    "title:zoe": [],
    "МОСКВА": [3],
    "東京": [1],
    "京": [1],
    "京東": [],
    "tag:日本": [1],
    '"quick brown"': [0],
    '"brown quick"': [],
    '"brown fox"': [0],
    '"quick bro"*': [0],
    "quick": [0, 2],
    "quick*": [0, 2, 3],
    "t*": [0, 2],
    "title:bro*": [3],
    "quick -fox": [2],
    "-quick": [1, 3],
    "cafe OR weather": [0, 1],
    "cafe OR -fox": [0, 1, 2],
    "c++": [2],
    "c#": [2],
    "don't": [2],
    "foo-bar": [2],
    "🎉": [3],
    "quick before:2021": [2],
    "quick after:2021": [0],
    "feed:town fox": [0, 3],
    "feed:other fox": [],
    "(cafe fox) OR (weather 京都)": [0, 1],
    "-(cafe OR weather)": [2, 3],
    "title:(brown OR fox)": [3],
    "every": [],
    "": [],
}


def test_verdicts(conn, monkeypatch):
    monkeypatch.setattr("feedhost.store.search.fts5.RECENT_ITEMS", 1)
    ids = store(conn, subscribe(conn).feed_id, SHELF)
    found = {text: sorted(map(ids.index, find(conn, text))) for text in VERDICTS}
    assert found == VERDICTS


def test_a_room_finds_only_its_own_feeds_and_titles_rank_first(conn):
    ours = store(conn, subscribe(conn, room=Room.parse("net/#a")).feed_id, [SHELF[3], SHELF[0]])
    store(conn, subscribe(conn, "other", Room.parse("net/#b")).feed_id, SHELF)
    assert find(conn, "brown", Room.parse("net/#a")) == ours[::-1]
    assert find(conn, "brown", Room.parse("net/#a"), by_relevance=True) == ours
    assert find(conn, "brown", Room.parse("net/#nobody")) == []


def test_a_rewritten_item_is_found_by_its_new_words_only(conn):
    [item] = store(conn, subscribe(conn).feed_id, [Entry(title="before")])
    items.rewrite(conn, {item: Entry(title="after")}, revised=False)
    assert (find(conn, "before"), find(conn, "after")) == ([], [item])


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("again " * 20_000 + "late phrase", '"again late phrase"', '"phrase late"'),
        ("é" + "ж" * 3000, "e" + "ж" * 3000, "e" + "ж" * 2999),
        ("x" * 3000, "x" * 2999 + "*", "x" * 2000 + "y*"),
        (" ".join(f"w{number:06}" for number in range(200_000)), "w199999", "w200000"),
        ("nul\0byte", '"nul byte"', "nulbyte"),
    ],
    ids=["positions", "long word", "long prefix", "vocabulary", "nul"],
)
def test_texts_beyond_what_a_tsvector_holds(conn, text, present, absent):
    ids = store(conn, subscribe(conn).feed_id, [Entry(summary=text)])
    assert (find(conn, present), find(conn, absent)) == (ids, [])


def test_any_text_is_a_valid_search(conn):
    ids = store(conn, subscribe(conn).feed_id, SHELF)
    syntax = st.sampled_from(
        [*"\"'*-:\\()&|!%\0 ", "OR ", "NEAR", "title:", "link:", "feed:", "after:9"]
    )

    @given(st.lists(syntax | st.text(max_size=3)).map("".join))
    def search(text):
        assert set(find(conn, text, by_relevance=True)) <= set(ids)

    search()
    for longest in ("a " * 2000, "-a " * 1333, "a OR " * 800, "-a OR " * 666, "東" * 4000):
        assert set(find(conn, longest)) <= set(ids)


def test_the_deepest_queries_fit_the_databases_parsers(conn):
    ids = store(conn, subscribe(conn).feed_id, SHELF)
    for level in ("a{0} -b{0} c{0} OR -(", "a{0} -b{0} c{0} OR (", "a{0} after:{0}d c{0} OR -("):
        text = "".join(map(level.format, range(MAX_DEPTH + 5))) + "fox OR x -y"
        assert find(conn, f"title:cafe OR ({text})", CONSOLE_ROOM, by_relevance=True) == ids[:1]


WORDS = [*"aébeß東京トド가🎉1", "ab", "Ab", "ss", "東京", "ﾄﾞ", "c++"]
LINKS = [None, "https://a.org/b", "http://www.ab.a.org/e/1", "https://b-a.org/東京?a.org"]
OTHER_TERMS = [
    *("feed:town", "feed:port", "after:2020", "before:2020", "after:30d", "before:2w"),
    *("link:a.org", "link:a.org/b", "link:ab.a.org", "link:a*", "link:e/1", "link:東"),
]


def random_text(dice):
    return "".join(dice.choice(WORDS) + dice.choice([" ", " ", "、", ""]) for _ in range(5))


def random_query(dice, depth):
    """Its text, and its verdict worked out from those of its terms alone."""
    kind = dice.choice(["term", "not", "and", "or", "and", "or"]) if depth else "term"
    if kind == "term":
        words = dice.choice([dice.choice(WORDS), '"{} {}"'.format(*dice.sample(WORDS, 2))])
        field = dice.choice(["", "", "", "title:", "author:", "tag:"])
        text = field + words + dice.choice(["", "*"])
        text = dice.choice(OTHER_TERMS) if dice.random() < 0.25 else text
        return text, lambda holds: holds(text)
    if kind == "not":
        text, verdict = random_query(dice, depth - 1)
        return f"-({text})", lambda holds: not verdict(holds)
    parts = [random_query(dice, depth - 1) for _ in range(dice.randint(2, 3))]
    text = (" " if kind == "and" else " OR ").join(text for text, _ in parts)
    combine = all if kind == "and" else any
    return f"({text})", lambda holds: combine(verdict(holds) for _, verdict in parts)


def test_a_filter_and_a_search_give_the_same_verdict(conn, monkeypatch):
    monkeypatch.setattr("feedhost.store.search.fts5.RECENT_ITEMS", 10)
    dice, stored = random.Random(1), {}
    for feed in (subscribe(conn), subscribe(conn, "port")):
        for _ in range(15):
            entry = Entry(
                title=random_text(dice),
                link=dice.choice(LINKS),
                author=random_text(dice),
                content=random_text(dice),
                tags=(random_text(dice),),
                published=dice.choice([None, 1_500_000_000, int(NOW) - 20 * 86400]),
            )
            [item] = store(conn, feed.feed_id, [entry])
            stored[item] = subject_of(entry, entry.date or int(NOW)), feed

    def holds(item, text):
        subject, feed = stored[item]
        return subject.matches(parse_filter(text), feed.name, feed.title, NOW)

    telling = 0
    for turn in range(200):
        text, verdict = random_query(dice, dice.randint(1, 4))
        expected = {item for item in stored if verdict(lambda term, at=item: holds(at, term))}
        assert {item for item in stored if holds(item, text)} == expected, text
        assert set(find(conn, text, CONSOLE_ROOM, by_relevance=turn % 2, now=NOW)) == expected, text
        telling += 0 < len(expected) < len(stored)
    assert telling > 100


def test_an_old_title_ranks_first_among_few_matches(conn, monkeypatch):
    monkeypatch.setattr("feedhost.store.search.finder.RECENT_ITEMS", 1)
    ids = store(conn, subscribe(conn).feed_id, [Entry(title="Brown owl"), SHELF[0]])
    assert find(conn, "brown", by_relevance=True) == ids


@pytest.mark.parametrize("url", ["postgres"], indirect=True)
def test_a_search_does_not_read_all_of_a_room_that_is_new_to_the_planner(conn, monkeypatch):
    monkeypatch.setattr("feedhost.store.search.queries.MOST_HINTED_FEEDS", 1)
    for number in range(20):
        store(conn, subscribe(conn, f"feed{number}").feed_id, [Entry(title="fox")] * 20)
    conn.exec_driver_sql("ANALYZE items, words")
    with most_rows_read(conn) as most:
        assert len(find(conn, "fox", CONSOLE_ROOM)) == 400
    assert max(most) <= 400
