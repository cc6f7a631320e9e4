import random
from string import ascii_lowercase

import pytest

from feedhost.model import Entry
from feedhost.problems import FeedhostError
from feedhost.query.patterns import compile_pattern
from feedhost.query.syntax import parse_filter, parse_stored
from feedhost.store.content.packing import subject_of


def keywords(letters, shape="{}", count=480):
    dice = random.Random(1)
    words = ("".join(dice.choices(letters, k=dice.randint(4, 10))) for _ in range(count))
    return "|".join(map(shape.format, words))


@pytest.mark.parametrize(
    "expression",
    [
        "(?-i)" + keywords(ascii_lowercase),
        keywords("абвгдежзиклмнопрстуф"),
        keywords(ascii_lowercase, r"\b{}s?\b", 250),
        rf"\b({keywords(ascii_lowercase)})\b",
        "|".join(rf"CVE\-2026\-{number}" for number in range(1000, 1200)),
        *(r"\pL{3}\s\pL+", "foo.{0,200}bar", "^.{280,}$", r"v?\d+\.\d+(\.\d+)?(-rc\d*)?"),
    ],
    ids=lambda expression: expression[:20],
)
def test_what_users_bring_is_accepted(expression):
    assert parse_filter(f"/{expression}/").pattern_bytes >= 16_000


@pytest.mark.parametrize(
    "text",
    [
        "/" + "(?:.*[a-m]){1000}" * 20 + "#/",
        "/[a-m].{1000}#/",
        "/(?-i)[a-m][a-z]{600}#/",
        "/((a|b){30}){30}#/",
        "/[a-m]" + "." * 600 + "#/",
        "/" + "a" * 600 + "#/",
        "/" + "|b|".join(f"aaaaaaaaaa{number}" for number in range(200)) + "/",
        " OR ".join(f"/[a-m].{{100}}{number}/" for number in range(6)),
        r"/\pL{40}/",
        "/" + r"\B" * 600 + "#/",
        "/" + "|".join(f"(?{'-' * (n % 2)}i)aaaaaaaaaa{n}" for n in range(100)) + "/",
    ],
    ids=lambda text: text[:20],
)
def test_what_is_too_costly_is_refused_and_reads_little_if_it_was_stored(text):
    with pytest.raises(FeedhostError, match=r"too (slow|large).* limit is"):
        parse_filter(text)
    stored = parse_stored(text)
    weight = sum(term.pattern.weight for term, _ in stored.terms())
    assert 0 < stored.pattern_bytes * weight <= 400_000


@pytest.mark.parametrize(
    ("expression", "weight"),
    [
        ("abc", 3),
        ("a{5}b{2,7}c{3,}", 15),
        ("(ab.){10}", 30),
        ("abc|xyz", 3),
        ("a.|b..", 4),
        (r"[]{9}(|][[:alpha:]{9}]\{9}", 5),
        (r"\Q(a{9}\E", 5),
        (r"\x{100}\p{Greek}", 2),
    ],
)
def test_weights(expression, weight):
    assert compile_pattern(expression).weight - compile_pattern("a").weight + 1 == weight


def test_an_expression_reads_only_so_far_and_sees_no_false_end():
    def finds(text, body):
        return subject_of(Entry(content=body), 0).matches(parse_filter(text), "", None)

    reach = parse_filter("/yz/").pattern_bytes
    assert finds("/yz/", "x" * (reach - 2) + "yz")
    assert not finds("/yz/", "x" * reach + "yz")
    assert not finds("/xx$/", "x" * 2 * reach + "y")
