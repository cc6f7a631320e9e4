import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feedhost.model import Entry
from feedhost.query.syntax import parse_search
from feedhost.store import items
from feedhost.store.packing import subject_of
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
    "every": [],
    "": [],
}


def test_verdicts(conn):
    ids = store(conn, subscribe(conn).feed_id, SHELF)
    found = {text: sorted(map(ids.index, find(conn, text))) for text in VERDICTS}
    assert found == VERDICTS


def test_a_room_finds_only_its_own_feeds_and_titles_rank_first(conn):
    ours = store(conn, subscribe(conn, room="net/#a").feed_id, [SHELF[3], SHELF[0]])
    store(conn, subscribe(conn, "other", "net/#b").feed_id, SHELF)
    assert find(conn, "brown", "net/#a") == ours[::-1]
    assert find(conn, "brown", "net/#a", by_relevance=True) == ours
    assert find(conn, "brown", "net/#nobody") == []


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
    ids = store(conn, subscribe(conn).feed_id, [Entry(title=text)])
    assert (find(conn, present), find(conn, absent)) == (ids, [])


def test_any_text_is_a_valid_search(conn):
    ids = store(conn, subscribe(conn).feed_id, SHELF)
    syntax = st.sampled_from([*"\"'*-:\\()&|!%\0 ", "OR ", "NEAR", "title:", "feed:", "after:9"])

    @given(st.lists(syntax | st.text(max_size=3)).map("".join))
    def search(text):
        assert set(find(conn, text, by_relevance=True)) <= set(ids)

    search()
    for longest in ("a " * 2000, "-a " * 1333, "a OR " * 800, "-a OR " * 666, "東" * 4000):
        assert set(find(conn, longest)) <= set(ids)


WORDS = st.sampled_from(["a", "ab", "Ab", "b", "é", "e", "ß", "ss", "東", "京", "c++", "🎉", "1"])
TEXTS = st.lists(WORDS | st.sampled_from(" -,") | st.text(max_size=1), max_size=5).map(" ".join)
TERMS = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["", "", "-"]),
    st.sampled_from(["", "", "", "title:", "author:", "tag:"]),
    WORDS | st.builds('"{} {}"'.format, WORDS, WORDS),
    st.sampled_from(["", "*"]),
) | st.sampled_from(["OR", "OR", "feed:town", "-feed:town", "after:2020", "before:2020"])
ENTRIES = st.builds(
    Entry,
    title=TEXTS,
    author=TEXTS,
    content=TEXTS,
    tags=st.tuples(TEXTS),
    published=st.sampled_from([None, 1_500_000_000]),
)


def test_a_filter_and_a_search_give_the_same_verdict(conn):
    feed = subscribe(conn)
    verdicts = set()

    @settings(max_examples=60)
    @given(
        st.lists(ENTRIES, min_size=3, max_size=5),
        st.lists(st.lists(TERMS, min_size=1, max_size=3).map(" ".join), min_size=3, max_size=5),
    )
    def compare(entries, queries):
        ids = store(conn, feed.feed_id, entries)
        for text in queries:
            found = find(conn, text)
            for item, entry in zip(ids, entries, strict=True):
                subject = subject_of(entry, entry.date or int(NOW))
                verdict = subject.matches(parse_search(text), feed.name, feed.title)
                assert (item in found) == verdict, (text, entry)
                verdicts.add(verdict)

    compare()
    assert verdicts == {True, False}


def test_a_title_too_old_to_rank_first_is_still_found(conn, monkeypatch):
    monkeypatch.setattr("feedhost.store.search.RANKED_ITEMS", 1)
    ids = store(conn, subscribe(conn).feed_id, [SHELF[3], SHELF[0]])
    assert find(conn, "brown", by_relevance=True) == ids[::-1]
