"""Histories in short: an entry is "guid link title text day", with - for what it lacks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.polling.identity import identify
from feedhost.store.content.entry_hashes import EntryHashes, SeenEntry, digest


def hashes(entry):
    *parts, day = entry.split()
    hashes = [None if part == "-" else digest(part.encode()) for part in parts]
    return EntryHashes(*hashes, None if day == "-" else 1_700_000_000 + int(day) * 86400)


def announced(*documents):
    """The titles that a room hears, the first document being the subscription."""
    seen, oldest, heard = {}, None, []
    for number, document in enumerate(documents):
        entries = [hashes(each) for each in document]
        found = identify(entries, list(seen.values()), oldest)
        oldest = found.oldest
        seen = {key: SeenEntry(key, None, old.hashes) for key, old in seen.items()}
        for at, old in found.known.items():
            seen[old.item_id] = SeenEntry(old.item_id, 1, entries[at])
        for at in found.unseen:
            seen[len(seen)] = SeenEntry(len(seen), 1, entries[at])
            if number and at not in found.backlog:
                heard.append(document[at].split()[2])
    return " ".join(heard)


A, B, C, D = "1 /a A a 1", "2 /b B b 2", "3 /c C c 3", "4 /d D d 4"
HISTORIES = {
    "a new domain changes ids and links": ([B, A], [C, "y /y B b 2", "x /x A a 1"], "C"),
    "a new domain, with one item": ([A], ["x /x A a 1"], ""),
    "ids and dates are made up at each request": (
        [B, A],
        ["p /b B b 5", "q /a A a 5"],
        ["r /c C c 6", "s /b B b 6", "t /a A a 6"],
        "C",
    ),
    "ids, links and dates all change at once": ([B, A], ["y /y B b 8", "x /x A a 9"], ""),
    "new software renders the text anew": ([B, A], ["y /b B b2 8", "x /a A a2 7"], ""),
    "links carry a session": (
        ["- /b?1 B - -", "- /a?1 A - -"],
        ["- /b?2 B - -", "- /a?2 A - -"],
        "",
    ),
    "ids are positions": (
        ["1 /b B b 2", "2 /a A a 1"],
        ["1 /c C c 3", "2 /b B b 2"],
        ["1 /e E e 5", "2 /d D d 4"],
        "C D E",
    ),
    "ids are positions, with titles only": (
        ["1 - C - -", "2 - B - -", "3 - A - -"],
        ["1 - D - -", "2 - C - -", "3 - B - -"],
        "D",
    ),
    "an id is used again": ([B, A], ["2 /c C c 3", A], "C"),
    "one item at a time, with one id": (["x /a A a 1"], ["x /b B b 2"], ["x /c C c 3"], "B C"),
    "one item at a time, with one link": (["- /x A a 1"], ["- /x B b 2"], "B"),
    "one undated item at a time, with one link": (["- /x A a -"], ["- /x B b -"], "B"),
    "one headline at a time, with one link": (["- /x A - 1"], ["- /x B - 2"], "B"),
    "a typo in the only item": (["- /a Aa - -"], ["- /a A - -"], ""),
    "regular columns, after the whole feed has turned over": (
        ["7 /x X x 2", "8 /y Y y 2", A],
        ["p /p X x 7", "q /q Y y 6", "5 /e E e 5", D, C],
        "C D E Y X",
    ),
    "ids appear": (["- /b B b 2", "- /a A a 1"], [C, B, A], "C"),
    "ids vanish": ([B, A], ["- /c C c 3", "- /b B b 2", "- /a A a 1"], "C"),
    "dates vanish": ([B, A], ["3 /c C c -", "2 /b B b -", "1 /a A a -"], "C"),
    "a typo in the title and the slug": (["/bb /bb Bb b 2", A], ["/b /b B b 2", A], ""),
    "a typo, with no ids": (["- /b Bb b 2", "- /a A a 1"], ["- /b B b 2", "- /a A a 1"], ""),
    "a typo, with only text and date": (
        ["- - Bb b 2", "- - A a 1"],
        ["- - B b 2", "- - A a 1"],
        "",
    ),
    "the id is a hash of the text": ([B, A], ["9 /b B b2 2", A], ""),
    "a rewrite keeps only its id and date": ([B, A], ["2 /z Z z 2", A], ""),
    "an incident is resolved": (["/i /i Down x 2", A], ["/i /i Resolved y 3", A], ""),
    "an old post is bumped": ([B, A], ["1 /a A a 9", B], ""),
    "a post is published again": ([B, A], ["9 /a A a 9", B], ""),
    "today's report replaces yesterday's": (["1 /t R a 1"], ["2 /t R b 2"], ["3 /t R c 3"], "R R"),
    "an alert recurs after it left the feed": ([B, A], [C, B], ["9 /a A a 9", C], "C A"),
    "a log of identical events": (
        ["2 /x E e 2", "1 /x E e 1"],
        ["3 /x E e 3", "2 /x E e 2"],
        ["5 /x E e 5", "4 /x E e 4"],
        "E E E",
    ),
    "a log of identical events, with no ids": (
        ["- /x E e 2", "- /x E e 1"],
        ["- /x E e 3", "- /x E e 2"],
        "E",
    ),
    "an entry is listed twice": ([A], [B, B, "9 /b B b 2", A], "B"),
    "the order is shuffled": ([C, B, A], [A, D, C, B], "D"),
    "the feed grows backwards": ([D, C], ["5 /e E e 5", D, C, B, A], "E"),
    "a stale cache serves older items": ([D, C], [B, A], [D, C], ""),
    "oldest first": ([A, B], [A, B, C, D], "C D"),
    "oldest first, growing backwards": ([B, C], [A, B, C, D], "D"),
    "oldest first, undated": (["1 /a A a -"], ["1 /a A a -", "2 /b B b -", "3 /c C c -"], "B C"),
    "newest first, undated": (["1 /a A a -"], ["3 /c C c -", "2 /b B b -", "1 /a A a -"], "B C"),
    "a new post on top bears an old date": ([C, B], [A, C, B], "A"),
    "the only item was dated in the future": (["9 /z Z z 9999"], [A], "A"),
    "the feed starts empty": ([], [B, A], "A B"),
}


@pytest.mark.parametrize("name", HISTORIES)
def test_history(name):
    *documents, expected = HISTORIES[name]
    assert announced(*documents) == expected


@given(st.data())
def test_any_one_part_may_misbehave_in_any_way(data):
    part = data.draw(st.sampled_from([0, 1, 4]))
    way = data.draw(st.sampled_from(["missing", "constant", "changing"]))
    window = data.draw(st.integers(3, 6))
    growth = data.draw(st.lists(st.integers(0, 8), min_size=1, max_size=5))
    documents, expected, newest = [], [], window
    for fetch, added in enumerate([0, *growth]):
        newest += added
        listed = range(newest, newest - window, -1)
        expected += [f"T{n}" for n in reversed(listed) if n > newest - added]
        entries = [[f"g{n}", f"/{n}", f"T{n}", f"x{n}", str(n)] for n in listed]
        for entry in entries:
            changing = str(fetch) if part == 4 else f"{entry[part]}.{fetch}"
            entry[part] = {"missing": "-", "constant": "7", "changing": changing}[way]
        documents.append([" ".join(entry) for entry in entries])
    assert announced(*documents).split() == expected


@given(st.lists(st.lists(st.sampled_from("12-"), min_size=5, max_size=5).map(" ".join), max_size=8))
def test_the_same_document_again_is_never_news(document):
    assert announced(document, document, document) == ""
