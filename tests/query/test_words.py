"""Scripts without spaces, and the stored hash that is made of folded text."""

import hashlib
import random
import unicodedata

import pytest

from feedhost.model import Entry
from feedhost.query.syntax import parse_filter
from feedhost.store.content.entry_hashes import hashes_of
from feedhost.store.content.packing import subject_of, words_of


def finds(query, text):
    """The verdict, which must not depend on whether either is composed or decomposed."""
    forms = [lambda text, form=form: unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
    [verdict] = {
        subject_of(Entry(content=written(text)), 0).matches(parse_filter(typed(query)), "", None)
        for typed in forms
        for written in forms
    }
    return verdict


@pytest.mark.parametrize(
    ("query", "found", "not_found"),
    [
        ("カート", "カートに入れる", "カード"),
        ("カート*", "ｶｰﾄ", "ｶｰﾄﾞ"),
        ("ｶｰﾄﾞ", "クレジットカード", "カート"),
        ("ハン", "ハンコ", "パン"),
        ("東京", "「東京」へ", "関東、京都へ"),
        ("東京", "東<b>京</b>", "<p>関東</p><p>京都</p>"),
        ("中国", "在中国", "其中，国家"),
        ("ジョン・スミス", "ジョン スミス", "ジョン・F・スミス"),
        ('"iphone 発売"', "iPhone発売", "発売 iPhone"),
        ("가방", "가방에", "아버지가 방에"),
        ("하", "하나", "한국"),
        ("ไม", "ไมโคร", "ไม่"),
        ("น้ำเย็น", "น้ำ\u200bเย็น", "น้ำ, เย็น"),
        ("ខ្មែរ", "ភាសាខ្មែរ", "ខ្មែ"),
    ],
)
def test_words_in_text_without_spaces(query, found, not_found):
    assert (finds(query, found), finds(query, not_found)) == (True, False)


def text_mark(text):
    entry = Entry(content=text)
    return hashes_of(entry, words_of(entry), None).text


def test_the_hash_of_a_text_is_the_one_that_format_0001_stored():
    """The values come from the release that wrote that format."""
    assert text_mark("Plain C++ text") == 6530501349498261260
    assert text_mark("関東、京都へ カード ｶｰﾄﾞ") == 6863482095464261636
    assert text_mark("한국어 \u1112\u1161\u11ab") == -9085234258988759042
    assert text_mark("น้ำ\u200bเย็น ¶ ខ្មែរ") == 9000340362435857665
    dice = random.Random(1)
    pieces = [*"aC+# 、¶東カドﾄﾞน้ำ가한é🎉\u3099\u1112\u1161\u11ab\u200b\u200dខ្ា", "<p>", "&#x1161;"]
    hashes = [text_mark("".join(dice.choices(pieces, k=8))) for _ in range(3000)]
    assert hashlib.sha256(repr(hashes).encode()).hexdigest()[:16] == "81b24569ab64e506"
