import random

from feedhost.model import Entry
from feedhost.query.shortlist import Shortlist
from feedhost.query.syntax import parse_stored
from feedhost.store.content.packing import subject_of

WORDS = ["cat", "cats", "catalogue", "dog", "dogged", "émigré", "東京", "c++", "bird", "birdsong"]
SHAPES = [
    *("{}", "{} {}", '"{} {}"', "title:{} OR {}", "{}* -{}", "-{}", "{} OR -{}", '"{} {}"*'),
    *("{}* OR {}", "link:{}", "({} OR {}) after:1d", "/bird/ OR {}", "feed:town {}"),
]


def shortlist_of(queries):
    shortlist = Shortlist()
    for query in queries:
        shortlist.add(query)
    return shortlist


def test_every_query_that_matches_is_on_it():
    chance = random.Random(7)
    queries = [parse_stored(shape.format(*chance.sample(WORDS, 2))) for shape in SHAPES * 10]
    shortlist = shortlist_of(queries)
    for _ in range(50):
        title, text, path = (" ".join(chance.sample(WORDS, size)) for size in (1, 2, 1))
        item = subject_of(Entry(title=title, content=text, link=f"https://a.example/{path}"), 0)
        matching = [at for at, each in enumerate(queries) if holds(item, each)]
        assert matching == [at for at in shortlist.for_item(item) if holds(item, queries[at])]


def test_those_that_need_another_word_are_not():
    texts = ["dog", "cata*", "bird OR cats", "bird*", "-dog", "catalogue"]
    item = subject_of(Entry(title="Cats", content="A catalogue"), 0)
    assert shortlist_of(map(parse_stored, texts)).for_item(item) == [1, 2, 4, 5]


def holds(item, query):
    return item.matches(query, "town", None, 0)
