import pytest

from feedhost.sdk import PluginError, Response, Rights
from feedhost.sdk.testing import ROOM, FakeHost

URL = "https://example.org/news/"
PAGE = """<title>Town</title><body><script>x</script>
<article><a href="/tag">tag</a><h2><a href="1">Café <b>opens</b></a></h2>
  <time datetime="2026-12-01T09:00Z">today</time><p>One &amp; all</p></article>
<article><a href="2"><h2>Bridge</h2></a><span class="when">on 2nd December 2026</span></article>"""


def read(rule, page=PAGE):
    return FakeHost(__file__, {"pages": {URL.rstrip("/"): rule}}).read(URL, page)


def scrape(host, text):
    return host.command(f"scrape {text}", rights=Rights.OWNER)


@pytest.mark.parametrize(
    "rule",
    [
        "article",
        "h2",
        "//article",
        {"items": "article", "title": "h2", "link": "h2"},
        {"items": "article", "title": "//h2", "link": "(.//a)[last()]/@href"},
        {"items": "article", "title": "string(.//h2)", "link": "a:not([href='/tag'])"},
    ],
)
def test_css_and_xpath_find_titles_and_links(rule):
    document = read(rule)
    assert document.title == "Town"
    assert [(item.title, item.link) for item in document.items] == [
        ("Café opens", f"{URL}1"),
        ("Bridge", f"{URL}2"),
    ]


@pytest.mark.parametrize("rule", ["table > tr", "table > tbody > tr", "/html/body/table/tbody/tr"])
def test_rows_are_found_as_the_source_or_a_browser_shows_them(rule):
    page = "<table><tr><td>Cook<td>Leeds</tr><tr><td>Clerk</tr></table>"
    assert [item.title for item in read(rule, page).items] == ["Cook Leeds", "Clerk"]


def test_a_pages_own_charset_and_base_hold():
    page = '<meta charset="koi8-r"><base href="/b/"><li><a href="1">Мост</a>'.encode("koi8-r")
    [item] = read("li", page).items
    assert (item.title, item.link) == ("Мост", "https://example.org/b/1")


@pytest.mark.parametrize(
    "text", ["2026-12-02", "2026/12/2", "2.12.2026", "on 2nd December 2026", "Dec. 2, 2026"]
)
def test_dates_as_pages_write_them(text):
    [item] = read({"items": "li", "date": "i"}, f"<li>A <i>{text}</i>").items
    assert f"{item.published:%F}" == "2026-12-02"


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (".story", "layout does not match its scrape rule: .story finds no element"),
        ({"items": "article", "link": "a.more"}, "a.more finds no link in any item"),
        ({"items": "article", "date": "h2"}, "h2 finds no date in a known form"),
        ("article[", "is not a CSS selector"),
        ("//a[nothing()]", "cannot be worked out"),
        ({"item": "article"}, "a rule has a selector for items"),
    ],
)
def test_a_rule_that_does_not_match_says_which_part(rule, cause):
    with pytest.raises(PluginError) as raised:
        read(rule)
    assert cause in str(raised.value)


def test_owners_hear_once_that_a_layout_has_changed():
    host = FakeHost(__file__, {"pages": {URL: "article"}})
    host.read(URL, PAGE)
    for _ in range(2):
        with pytest.raises(PluginError):
            host.read(URL, "<p>A new look")
    [told] = host.told
    assert told.startswith("a page on example.org has changed") and "article finds no" in told


def test_a_preview_stores_no_rule_until_it_is_saved():
    host = FakeHost(__file__)
    host.serve(URL, PAGE)
    assert "preview a page first" in scrape(host, "save")[0]
    assert scrape(host, f"{URL} body > article date: time, .when summary: p")[:2] == [
        f"1. Café opens {URL}1 2026-12-01",
        f"2. Bridge {URL}2 2026-12-02",
    ]
    assert host.read(URL, PAGE) is None
    scrape(host, "save town")
    assert host.subscribed == [(ROOM, URL, "town")]
    assert host.read(URL, PAGE).items[0].summary == "<p>One &amp; all</p>"
    assert scrape(host, "list") == [f"{URL} body > article date: time, .when summary: p"]
    scrape(host, f"forget {URL}")
    assert host.read(URL, PAGE) is None


def test_a_rule_follows_its_page_when_that_moves():
    host, new = FakeHost(__file__, {"pages": {URL: "article"}}), "https://new.example/"
    host.module.scraped(host.module.Page(URL, new, "text/html", PAGE.encode()))
    assert host.read(new, PAGE).items[0].link == f"{new}1"


def test_a_failed_preview_leaves_nothing_to_save():
    host = FakeHost(__file__)
    host.serve(URL, PAGE)
    scrape(host, f"{URL} article")
    host.on_fetch = lambda request: Response(URL, 503, {}, b"")
    assert scrape(host, f"{URL} h2") == ["that page answered HTTP 503"]
    assert "preview a page first" in scrape(host, "save")[0]
