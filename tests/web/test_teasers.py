import random
from html import escape

import pytest

from feedhost.formats.html import excerpt, html_to_text
from feedhost.model import Entry
from feedhost.web.item_text import teaser, title_of

LONG = " ".join(f"word{n}" for n in range(20))


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        (None, "A short note.", ""),
        ("A short note.", "<p>A short note.</p>", ""),
        ("A longer note that...", "A longer note that goes on.", "goes on."),
        ("Apples", "Apples are ripe.", "Apples are ripe."),
    ],
)
def test_a_teaser_does_not_repeat_a_title_made_from_the_text(title, text, expected):
    assert teaser(Entry(title=title, summary=text)) == expected


def test_a_teaser_goes_on_where_our_own_title_stops():
    entry = Entry(summary=LONG)
    assert f"{title_of(entry).removesuffix('…')} {teaser(entry)}" == LONG


def test_reading_only_the_start_gives_the_same_excerpt():
    dice = random.Random(1)
    pieces = ["word ", "a", " ", "&amp;", "<p>", "</b>", "<a b='<i>'>", "<!--", "-->", "< ", "語"]
    for _ in range(2000):
        html, length = "".join(dice.choices(pieces, k=dice.randint(1, 80))), dice.randint(4, 30)
        assert excerpt(html, length) == excerpt(escape(html_to_text(html)), length), html
