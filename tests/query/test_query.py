import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.model import Entry, FeedhostError
from feedhost.query.syntax import parse_filter, parse_search
from feedhost.query.words import fold
from feedhost.store.packing import subject_of

ENTRY = Entry(
    title="Crème brûlée in C++ 🎉",
    author="Søren Weiß",
    tags=("open source", "food"),
    content="<p>Don’t re<b>heat</b> it.</p><p>東京の天気は晴れ. CVE-2026-1234</p>",
)
DECEMBER_1 = 1_796_083_200


def matches(text):
    return subject_of(ENTRY, DECEMBER_1).matches(parse_filter(text), "cook", "The Cook's Diary")


@pytest.mark.parametrize(
    "text",
    [
        *("CREME", "bru*", '"creme brulee"', "“creme brulee”", '"creme bru"*', "c++", "🎉"),
        *("don't", "reheat", "天気", "cve-2026-1234", "author:soren", "author:weiss", "tag:food"),
        *('tag:"open source"', "title: creme", "nothing OR creme", "creme AND reheat", "-nothing"),
        *("feed:cook", "feed:diary", "after:2026-12-01", "before:2026-12-02", "after:2026"),
        *(r"/cve-\d{4}/", "title:/^Crème/", "-/^brûlée/", "nothing OR -absent"),
    ],
)
def test_passes(text):
    assert matches(text)


@pytest.mark.parametrize(
    "text",
    [
        *("crem", '"brulee creme"', "c#", "天晴", "title:reheat", "-creme", "creme nothing"),
        *("creme OR reheat nothing", "feed:other", "before:2026-12-01", "/(?-i)crème/", "p"),
    ],
)
def test_does_not_pass(text):
    assert not matches(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("/(a/", "no RE2"), (r"/(a)\1/", "no RE2"), ("after:May", "takes a date"), ("?!", "no words")],
)
def test_a_filter_refuses_mistakes(text, cause):
    with pytest.raises(FeedhostError, match=cause):
        parse_filter(text)


@given(st.text(st.sampled_from('ab -"*/:\\é東') | st.characters()))
def test_an_item_is_found_by_its_own_title(title):
    query = parse_search('"' + title.translate(dict.fromkeys(map(ord, '"“”'), " ")) + '"')
    assert subject_of(Entry(title=title), 0).matches(query, "", "") == bool(fold(title).split())
