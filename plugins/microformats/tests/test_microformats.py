from datetime import UTC, datetime

import pytest

from feedhost.sdk import Item
from feedhost.sdk.testing import FakeHost

URL = "https://example.org/notes/"


def read(page):
    return FakeHost(__file__).read(URL, page)


def enriched(html, **details):
    return FakeHost(__file__).store([Item(content=html, base=URL, **details)])[0]


def test_articles_and_notes_are_read_and_quoted_posts_are_not():
    document = read("""<title>Ada&#39;s</title><a class="h-card" href="/">Ada</a>
        <div class="h-feed h-full">
        <div class="h-entry"><a class="p-name u-url" href="1">Café</a>
          <time class="dt-published" datetime="2026-12-01 10:00+0100"></time>
          <a class="p-category">tea</a><audio class="u-audio" src="a.mp3"></audio>
          <div class="p-comment h-entry"><a class="u-url" href="/c">Nice</a></div></div>
        <div class="h-entry" id="n2"><p class="p-name e-content">A <b>note</b></p>
          <span class="p-author h-card">Bo</span></div></div>""")
    article, note = document.items
    assert document.title == "Ada's"
    assert (article.title, article.link, article.author) == ("Café", f"{URL}1", "Ada")
    assert article.published == datetime(2026, 12, 1, 9, tzinfo=UTC)
    assert (article.tags, article.enclosures[0].url) == (["tea"], f"{URL}a.mp3")
    assert (note.title, note.link, note.author) == (None, f"{URL}#n2", "Bo")
    assert note.content == "A <b>note</b>"


def test_hatom_is_read():
    entry = '<div class="hentry"><a class="entry-title" rel="bookmark" href="{0}">T{0}</a></div>'
    assert [item.title for item in read(entry.format(1) + entry.format(2)).items] == ["T1", "T2"]


@pytest.mark.parametrize(
    "page",
    [
        '<body class="hfeed"><div class="hentry"><h1 class="entry-title">Not found</h1></div>',
        f'<div class="h-feed"><p class="h-entry"><a class="u-url p-name" href="{URL}">Post</a>',
        '<p class="h-feed"><a class="h-entry" href="/help">Help</a><input type="password">',
        "<p>We wrote about h-entry today.</p>",
    ],
)
def test_pages_that_only_wear_the_classes_are_no_feeds(page):
    assert read(page) is None


def test_tags_and_the_licence_come_from_rel_links():
    item = enriched(
        """<a rel="category tag" href="/tag/caf%C3%A9+life/">x</a><a rel=tag href="/t/News">y</a>
        <a rel="tag" href="/spip.php?mot4">Tea</a><a REL='license' href="/by/4.0">CC</a>""",
        tags=["news"],
    )
    assert (item.tags, item.license) == (["news", "café life", "Tea"], "https://example.org/by/4.0")


@pytest.mark.parametrize(
    ("html", "field"),
    [
        ('<a class="h-card" href="/"><img alt="Ada" src="a"></a>', ("person", "Ada")),
        ('<p class="vcard"><b class="fn">Ada</b><i class="org">AE</i>', ("person", "Ada, AE")),
        (
            '<p class="vevent"><b class="summary">Fair</b>'
            '<abbr class="dtstart" title="2026-12-05">Saturday</abbr>',
            ("event", "Fair, 2026-12-05"),
        ),
        (
            '<p class="h-event"><b class="p-name">Fair</b><i class="p-location h-card">Hall</i>',
            ("event", "Fair, Hall"),
        ),
        (
            '<p class="hreview"><b class="item"><b class="fn">Dune</b></b><i class="rating">4</i>',
            ("review", "Dune, 4"),
        ),
        (
            '<p class="h-review"><b class="p-item">Dune</b><data class="p-rating" value="5">',
            ("review", "Dune, 5"),
        ),
    ],
)
def test_people_events_and_reviews_become_fields(html, field):
    assert enriched(html).fields[0] == field


@pytest.mark.parametrize("nested", ["p-a p-b h-card", "agent org vcard"])
def test_markup_that_would_stall_the_parser_is_passed_over(nested):
    assert enriched('<p class="h-card vcard">' + f'<b class="{nested}">' * 40 + "x").fields == []


def test_ordinary_items_are_left_alone():
    item = enriched('<a rel="noopener" class="price-tag" href="/tag/x">license</a>')
    assert (item.tags, item.license, item.fields) == ([], None, [])
