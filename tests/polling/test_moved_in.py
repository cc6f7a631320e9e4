"""Another reader's items are recognised among ours, though it gives no GUIDs and alters them."""

import json

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from feedhost.actions.moving_in.answers import ITEM_PREFIX, read_feeds, read_ids, read_items
from feedhost.polling.moved_in import forgotten, pair
from feedhost.problems import FeedhostError
from feedhost.store.content.entry_hashes import EntryHashes
from feedhost.store.moving.moved_items import MovedItem, State

NOTHING = State(False, False)
DATE = 1_790_000_000


def row(number, hashes, read=False):
    return MovedItem(number, hashes, State(read, False), NOTHING, None, None)


def post(number):
    return EntryHashes(None, 1000 + number, 2000 + number, 3000 + number, DATE + number)


NUMBERS = st.sets(st.integers(1, 30))
ALTERED = st.sampled_from([(), ("link",), ("title",), ("text",), ("date",), ("link", "text")])


@given(NUMBERS, NUMBERS, ALTERED, st.sampled_from([None, "link", "title", "date"]))
def test_each_item_finds_itself_and_no_other(here, there, altered, lacking):
    """`altered` is what the other reader rewrites, and `lacking` what the feed does not give."""
    altered = () if lacking else altered
    ours = {100 + n: replace(post(n), **{lacking: None} if lacking else {}) for n in here}
    theirs = [row(n, replace(post(n), **dict.fromkeys(altered, -n))) for n in there]
    assert pair(ours, theirs) == {n: 100 + n for n in here & there}


@given(NUMBERS, NUMBERS)
def test_a_column_with_one_link_and_title_is_told_apart(here, there):
    def issue(number):
        return replace(post(number), link=1, title=2)

    theirs = [row(n, issue(n)) for n in there]
    pairs = pair({100 + n: issue(n) for n in here}, theirs, later=True)
    assert pairs == {n: 100 + n for n in here & there}


def test_an_item_that_may_be_unread_there_is_not_taken_for_forgotten():
    ours = {1: post(1), 2: post(2), 3: replace(post(3), date=None), 9: post(9)}
    rewritten = row(7, EntryHashes(None, 4, 5, 6, DATE + 2))
    assert forgotten(ours, [rewritten], {}, range(DATE + 5)) == [1]


def test_ids_in_every_form_become_long_ones():
    refs = [{"id": each} for each in ("255", 255, "-1", "00157a17b192950b65be3791")]
    ids, _ = read_ids(json.dumps({"itemRefs": refs}).encode())
    ends = ["00000000000000ff", "00000000000000ff", "f" * 16, "00157a17b192950b65be3791"]
    assert ids == [ITEM_PREFIX + each for each in ends]


def test_wide_signs_stay_in_east_asian_titles():
    wide = "\N{FULLWIDTH QUESTION MARK}"
    feeds = [{"id": "feed/https://a.example/", "title": title + wide} for title in ("Why", "なぜ")]
    found = read_feeds(json.dumps({"subscriptions": feeds}).encode(), widened=True)
    assert [each.ref.title for each in found] == ["Why?", f"なぜ{wide}"]
    assert found[0].ref.url == "https://a.example/"


ANYTHING = st.none() | st.text() | st.integers() | st.floats() | st.just("javascript:x()")
LINKS = st.lists(st.fixed_dictionaries({"href": ANYTHING}, optional={"length": ANYTHING}))
FIELDS = dict.fromkeys(("title", "author", "published"), ANYTHING)


@given(
    st.fixed_dictionaries(
        {"id": st.text()}, optional=FIELDS | {"alternate": LINKS, "enclosure": LINKS}
    )
)
def test_any_item_is_read_or_refused(item):
    try:
        found = read_items(json.dumps({"items": [item]}).encode(), widened=True)
    except FeedhostError as error:
        assert error.code == "moving.bad_answer"
    else:
        assert not any((each.entry.link or "").startswith("javascript:") for each in found)
