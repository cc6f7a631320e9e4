import random
import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.model import Entry
from feedhost.query.syntax import parse_search
from feedhost.web import rows, snippets
from feedhost.web.snippets import LENGTH, Highlighter


def marks(html):
    return re.findall("<mark>(.*?)</mark>", html)


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("cafe strasse", "The Café, Straße 1", ["Café", "Straße"]),
        ("cat", "concatenate cats cat.", ["cat"]),
        ("cat*", "concatenate cats", ["cats"]),
        ('"red fox" -dog', "red dog, red  fox", ["red fox"]),
        ("c++ OR c#", "C, C++ and C#", ["C++", "C#"]),
        ("don't", "I don’t", ["don’t"]),
        ("東京", "今日は東京へ", ["東京"]),
        ("東京", "関東、京都と東京", ["東京"]),
        ("カード", "カート、カード、ｶｰﾄﾞ、カート\u3099", ["カード", "ｶｰﾄﾞ", "カート\u3099"]),
        ("カート*", "カード", []),
        ("ジョン・スミス", "ジョン・スミスさん", ["ジョン・スミス"]),
        ("น้ำ", "ดื่มน้ำเย็น", ["น้ำ"]),
        ("한", "\u1112\u1161\u11ab국", ["\u1112\u1161\u11ab"]),
        ("(red OR -(dog -fox)) link:cat", "red dog fox cat", ["red", "fox"]),
        ("हिन्दी", "यह हिन्दी है", ["हिन्दी"]),
        ("title:fox", "a fox", []),
        ("amp", "this & <that> amp", ["amp"]),
    ],
)
def test_what_is_marked(query, text, expected):
    assert marks(Highlighter(parse_search(query)).snippet(text)) == expected


@given(st.integers(0, 600), st.sampled_from(["hay ", "needles ", "語"]))
def test_the_snippet_is_where_the_match_is(before, filler):
    snippet = Highlighter(parse_search("needle")).snippet(f"{filler * before} needle {filler * 99}")
    assert marks(snippet) == ["needle"]
    assert len(snippet.striptags()) <= LENGTH + 2


@given(
    st.lists(st.sampled_from([" ", "\n", "\t\t", " " * 50, "a", "hay", "語"]), max_size=300),
    st.data(),
)
def test_white_space_makes_no_difference(pieces, data):
    pieces.insert(data.draw(st.integers(0, len(pieces))), " (needle) ")
    text, snippet = "".join(pieces), Highlighter(parse_search("needle")).snippet
    assert snippet(text) == snippet(" ".join(text.split()))
    assert marks(snippet(text)) == ["needle"]


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("red", "First <mark>red</mark>"),
        ("red fox", "First <mark>red</mark>"),
        ("hen", "First red"),
        ("fox", "<mark>fox</mark>"),
        ("hen fox", "<mark>fox</mark>"),
    ],
)
def test_the_text_is_searched_for_what_the_title_lacks(query, shown):
    entry = Entry(title="Red hen", content=f"First red {'hay ' * 200} fox")
    assert shown in rows._found(Highlighter(parse_search(query)), entry)[1]


def test_a_match_in_the_tags_is_shown():
    assert marks(Highlighter(parse_search("sea")).snippet("Nothing here", "Ann · sea")) == ["sea"]


@given(st.text(max_size=30), st.text())
def test_marking_changes_no_text_and_adds_no_other_markup(query, text):
    bare = re.sub("</?mark>", "", str(Highlighter(parse_search(query + text[:5])).title(text)[0]))
    assert "<" not in bare
    assert unescape(bare) == text


def test_looking_only_where_a_match_seems_to_be_finds_every_one():
    dice = random.Random(1)
    pieces = [*"aab  \n-,'é東京、ドß<", "c++", "\u200b", "\u00a0", "\u3099", "ab "]
    found = 0
    for _ in range(1500):
        text = "".join(dice.choices(pieces, k=dice.randint(1, 40)))
        start = dice.randrange(len(text))
        query = parse_search('"' + text[start : start + 5] + '"' + dice.choice(["", "*"]))
        if query.root:
            [spans] = Highlighter(query)._spans(text, None)
            expected = set(snippets._exact_spans(text, query.root))
            assert set(spans) == expected, (text, query.root)
            found += bool(expected)
    assert found > 500
