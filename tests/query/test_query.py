import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.model import Entry
from feedhost.problems import FeedhostError
from feedhost.query.syntax import check_mix_query, parse_filter, parse_search, parse_stored
from feedhost.query.words import fold
from feedhost.store.content.packing import subject_of

ENTRY = Entry(
    title="Crème brûlée in C++ 🎉",
    link="https://www.blog.my-site.example.org/Recipes/caf%C3%A9.pdf?ref=github.com",
    author="Søren Weiß",
    tags=("open source", "food"),
    content="<p>Don’t re<b>heat</b> it.</p><p>東京の天気は晴れ. CVE-2026-1234</p>",
)
DECEMBER_1 = 1_796_083_200


DAY = 86400


def matches(text, parse=parse_filter, now=DECEMBER_1 + 10 * DAY):
    return subject_of(ENTRY, DECEMBER_1).matches(parse(text), "cook", "The Cook's Diary", now)


@pytest.mark.parametrize(
    "text",
    [
        *("CREME", "bru*", '"creme brulee"', "“creme brulee”", '"creme bru"*', "c++", "🎉"),
        *("don't", "reheat", "天気", "cve-2026-1234", "author:soren", "author:weiss", "tag:food"),
        *('tag:"open source"', "title: creme", "nothing OR creme", "creme AND reheat", "-nothing"),
        *("feed:cook", "feed:diary", "after:2026-12-01", "before:2026-12-02", "after:2026"),
        *(r"/cve-\d{4}/", "title:/^Crème/", "-/^brûlée/", "nothing OR -absent"),
        *("(creme reheat) OR (no thing)", "-(merge OR bump)", "-(creme nothing)", "NOT(nothing)"),
        *("title:(nothing OR creme)", "title:(creme -reheat)", "title:(creme author:soren)"),
        *(
            "((a OR (creme -(b OR c#))) reheat)",
            "(nothing)OR(creme)",
            "NOT -creme",
            "title:-reheat",
        ),
        *("feed:(other OR cook)", '(no OR "creme brulee")', "(no OR /^cr/)", "(no OR bru*)"),
        *("link:example.org", "link:my-site.example.org", "link:EXAMPLE.org/recipes", "link:café"),
        *("link:https://www.blog.my-site.example.org/", "link:.pdf", "link:café.pdf", "link:rec*"),
        *("link:example.org/rec*", "link:blog.my*", r"link:/\.pdf\?/", "link:*.example.org"),
        *("after:11d", "after:2w", "before:1w", "before:24h", "after:1mo", "after:1Y"),
    ],
)
def test_passes(text):
    assert matches(text)


@pytest.mark.parametrize(
    "text",
    [
        *("crem", '"brulee creme"', "c#", "天晴", "title:reheat", "-creme", "creme nothing"),
        *("creme OR reheat nothing", "feed:other", "before:2026-12-01", "/(?-i)crème/", "p"),
        *("(creme no) OR (reheat thing)", "-(merge OR creme)", "title:(nothing OR reheat)"),
        *("NOT (creme reheat)", "-title:(creme OR no)", "recipes", "example*", "/recipes/"),
        *("link:github.com", "link:site.example.org", "link:example.org/rec", "link:creme"),
        *("link:my-site.example", "link:example.org/café", "tag:recipes", "after:9d", "before:2w"),
    ],
)
def test_does_not_pass(text):
    assert not matches(text)


def test_an_age_is_counted_from_each_matching():
    verdicts = [matches("after:30d", parse_stored, DECEMBER_1 + days * DAY) for days in (30, 31)]
    assert verdicts == [True, False]


MISTAKES = {
    "no RE2": ("/(a/", r"/(a)\1/"),
    "takes a date": ("after:May", "after:30", "before:3m", "after:2026-13"),
    "no words": ("?!", "", "a ?!", 'title:""', "link:/"),
    "names no field": ("package:openssl", 'a package:"b c"', "category: news", "-site:(a OR b)"),
    "on each side": ("OR", "a OR", "OR a", "a OR OR b", "(a OR) b", "a AND", "a | "),
    "after it": ("NOT", "a NOT", "title:", "title: OR a", "(tag:) a", "title:tag:a"),
    "right after it": ("-", "a - b", "a -"),
    "never closed": ("(a OR b", '"a b', "title:(a", "f(a"),
    r"has no \(": ("a OR b)", ")"),
    "nothing to look for": ("a ()",),
    "no choice": ("(a|b)", "a| b"),
    "excludes nothing": ("!a", "–a"),
    "one -": ("--a",),
    "not at its end": ("*sql", "wo*d"),
    "no whole /": ("/a/g", r"/CVE-\d+"),
    "feed: takes": ("feed:/a/", "feed:a*", 'feed:""'),
    "10 deep": ("(" * 11 + "a" + ")" * 11, "(" * 4000),
}


@pytest.mark.parametrize(
    ("text", "cause"), [(text, cause) for cause, texts in MISTAKES.items() for text in texts]
)
def test_a_standing_query_refuses_mistakes_but_a_stored_one_runs(text, cause):
    for parse in (parse_filter, check_mix_query):
        with pytest.raises(FeedhostError, match=cause):
            parse(text)
    assert matches(f"creme OR ({text})", parse_stored)


@pytest.mark.parametrize(
    "text",
    [
        *("https://example.org/a_(b)?c=d:e|f", "std::vector", "12:30", '"package:openssl"'),
        *("example.org:8080", "tag:lang:en", "open(2)", "printf()", "AT&T", "a && b", "/r/python"),
        *("mailto:a@example.org", "Show HN:", r"C:\Users", "title::text", "c++ OR c#", "yahoo!"),
    ],
)
def test_what_only_looks_like_a_mistake(text):
    assert parse_filter(text).root


@pytest.mark.parametrize(
    ("stored", "meaning"),
    [
        ("package:openssl", '"package openssl"'),
        ("a OR", "a"),
        ("OR", "or"),
        ("a - b", "a b"),
        ("a NOT", "a not"),
        ("(a OR b", "a OR b"),
        ("a) b", "a b"),
        ("title:", "title"),
        ('"a b', '"a b"'),
        ("--a", "-a"),
        ("NOT " * 999 + "a", "-a"),
    ],
)
def test_a_stored_query_that_is_now_refused_means_what_it_did(stored, meaning):
    assert parse_stored(stored).root == parse_filter(meaning).root


@given(st.text(st.sampled_from('ab -"*/:\\é東') | st.characters()))
def test_an_item_is_found_by_its_own_title(title):
    query = parse_search('"' + title.translate(dict.fromkeys(map(ord, '"“”'), " ")) + '"')
    assert subject_of(Entry(title=title), 0).matches(query, "", "") == bool(fold(title).split())
