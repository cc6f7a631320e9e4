"""Ways in which publishers write feeds that are easy to misread."""

from html import escape
from pathlib import Path

import msgspec
import pytest
from lxml import html as lxml_html

from feedhost.delivery.render import render
from feedhost.formats.feed import parse_feed
from feedhost.formats.html import html_to_text
from feedhost.formats.item_json import entry_json
from feedhost.formats.sanitize import safe_html
from feedhost.model import MAX_LINE, Enclosure, Entry, Item, Picture
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content.packing import unpack
from feedhost.web.templating import body_of
from tests.formats.test_feed import TWO, atom, json_feed, only, rss, titles

ATOM = b' xmlns="http://www.w3.org/2005/Atom"'
SITE = "<link>https://example.org/</link>"
ELSEWHERE = "https://feeds.example.net/a/b"
SOURCE = Subscription(**dict.fromkeys(Subscription.__struct_fields__) | {"name": "n"})


def case(name):
    return only((Path(__file__).parent / "cases" / f"{name}.xml").read_bytes(), ELSEWHERE)


def described(text):
    return only(rss(f"<guid>1</guid><description>{escape(text)}</description>"))


def page(html):
    return lxml_html.fragment_fromstring(html, create_parent="div")


def shown(entry):
    return [
        (img.get("src").rpartition("/")[2], img.get("alt"))
        for img in page(body_of(entry)).iter("img")
    ]


def test_rss_in_the_atom_namespace():
    entry = case("rss-in-atom-namespace")
    assert (entry.id, entry.link, entry.summary) == ("atomns", "https://example.org/atomns", "text")


@pytest.mark.parametrize("tag", [b"<rss", b"<channel", b"<item"])
@pytest.mark.parametrize("namespace", [ATOM, b' xmlns="http://www.w3.org/1999/xhtml"'])
def test_a_wrong_default_namespace_at_any_level(tag, namespace):
    assert parse_feed(TWO.replace(tag, tag + namespace)) == parse_feed(TWO)


def test_a_link_written_as_text_keeps_its_relation():
    entry = case("link-enclosure-as-text")
    assert entry.link == "https://example.org/news/scooters"
    assert entry.enclosures == (Enclosure("https://example.org/pic.jpg", "image/jpeg"),)
    links = '<link rel="self">/s</link><link rel="replies">/c</link><link rel="alternate">/p</link>'
    entry = only(atom(links + "<enclosure>\n /a.mp3\n</enclosure>"), "https://e.org/")
    assert (entry.link, entry.comments) == ("https://e.org/p", "https://e.org/c")
    assert entry.enclosures == (Enclosure("https://e.org/a.mp3"),)


def test_relative_links_in_rss_and_json_lead_to_the_site():
    assert case("relative-link").link == "https://example.org/tips/7"
    entry = only(rss('<link>7</link><enclosure url="/7.mp3"/>', head=SITE), ELSEWHERE)
    assert (entry.link, entry.enclosures[0].url) == (
        "https://example.org/7",
        "https://example.org/7.mp3",
    )
    body = json_feed({"url": "/7"}).replace(b"{", b'{"home_page_url": "https://example.org",', 1)
    assert only(body, ELSEWHERE).link == "https://example.org/7"


def test_xml_base_beats_the_site_and_a_relative_site_is_no_base():
    body = rss("<link>7</link>", head=SITE).replace(b"<rss", b'<rss xml:base="https://b.org/"')
    assert only(body, ELSEWHERE).link == "https://b.org/7"
    body = rss("<link>7</link>", head="<link>www.example.org/</link>")
    assert only(body, ELSEWHERE).link == "https://feeds.example.net/a/7"


@pytest.mark.parametrize("pair", ["&#55357;&#56841;", "&#xD83D;&#xde09;", "&#x0D83D;&#56841;"])
@pytest.mark.parametrize("wrap", [str, escape, "<![CDATA[{}]]>".format])
def test_an_emoji_escaped_as_two_halves(pair, wrap):
    assert case("surrogate-emoji").title == "Nice day 😉 out"
    text = f"<title>{wrap(pair)}</title><description>{wrap(f'<b>{pair}</b>')}</description>"
    entry = only(rss(text))
    assert (entry.title, html_to_text(entry.summary)) == ("😉", "😉")
    assert entry_json(entry)["summary"] == "<b>😉</b>"


@pytest.mark.parametrize("title", ["<b>Bold</b> is bad", "Write &amp; for &", '<img src="x">'])
def test_an_atom_title_with_no_type_is_plain_text(title):
    assert case("title-names-a-tag").title == "When to use <br> in a poem"
    element = f"<title>{escape(title)}</title>"
    assert titles(atom(element)) == [parse_feed(atom(head=element)).title] == [title]


def test_a_json_title_is_plain_text():
    assert titles(json_feed({"title": "Use <br> &#8211; or not"})) == ["Use <br> – or not"]


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("- one\n- two", "- one<br>\n- two"),
        ("Mail <ann@e.org> on <video>", "Mail &lt;ann@e.org&gt; on &lt;video&gt;"),
        ("<https://e.org/?a=1&copy=2>", "&lt;https://e.org/?a=1&amp;copy=2&gt;"),
        ("it&#8217;s\nVec<T>", "it’s<br>\nVec&lt;T&gt;"),
        ("word " * 15 + "\nwrapped", None),
        ("<p>one\ntwo", None),
        ("one\n<b>two</b>", None),
        ("one\n<img alt src=x>", None),
    ],
)
def test_a_description_is_html_only_if_it_has_markup(text, html):
    assert described(text).summary == (html or text)


def test_a_plain_description_is_shown_as_it_was_written():
    assert entry_json(case("plain-text-description"))["summary"].split("<br>\n") == [
        *("Update to 2.1", "", "- fix one", "- fix two", "", "See &lt;changelog&gt; for more")
    ]


@pytest.mark.parametrize(
    "body",
    [
        rss("<author>a@e.org (Ada)</author><dc:creator>Ada</dc:creator><author>Bo</author>"),
        rss("<author>no@e.org</author><dc:creator>Ada</dc:creator><dc:creator>Bo</dc:creator>"),
        atom("<author><name>Ada</name></author><author/><author><name>Bo</name></author>"),
        atom("<id>1</id>", head="<author><name>Ada</name></author><author>Bo</author>"),
        json_feed({"authors": [{"name": "Ada"}, {"url": "x"}, {"name": "Bo"}]}),
    ],
    ids=range(5),
)
def test_several_authors(body):
    assert case("several-authors").author == "Ada Quill, Bo Marlin"
    assert only(body).author == "Ada, Bo"


def test_itunes_categories_nest():
    inner = '<itunes:category text="Food &amp; Drink"/>'
    entry = only(rss(f'<itunes:category text="Arts">{inner}</itunes:category>'))
    assert entry.tags == ("Arts", "Food & Drink")


def test_several_pictures_also_beside_one_in_the_text():
    entry = case("several-pictures")
    three = [(f"{name}.png", f"alt of {name}") for name in ("one", "two", "three")]
    assert shown(entry) == three
    assert shown(msgspec.structs.replace(entry, summary='<img src="/own.png">')) == [
        ("own.png", ""),
        *three,
    ]


def test_a_picture_is_shown_once_whatever_its_sizes():
    sizes = '<m:content url="a.jpg?w=1" width="140"/><m:content url="a.jpg?w=4" width="460"/>'
    group = '<m:content url="b1.jpg" width="900"/><m:content url="b2.jpg" width="90"/>'
    group = f"<m:group>{group}</m:group>"
    text = '<m:content url="/c.jpg"/><description>&lt;img src="/c-300x200.jpg?w=3"></description>'
    assert [name for name, _ in shown(only(rss(sizes + group + text)))] == [
        "c-300x200.jpg?w=3",
        "a.jpg?w=4",
        "b1.jpg",
    ]


def test_a_pictures_description_stays_text():
    words = '"><script>x()</script>'
    entry = Entry(pictures=(Picture("https://e.org/a.png", words),))
    assert (shown(entry), page(body_of(entry)).text_content()) == ([("a.png", words)], words)


@pytest.mark.parametrize(
    "html",
    [
        '<img data-srcset="a.jpg 600w, b.jpg 1200w">',
        '<img src="blank.gif" width="1" height="1" data-lazy-srcset="a.jpg 1x">',
        '<img src="data:image/gif;base64,R0lG" srcset="data:image/gif;base64,R0" data-src="a.jpg">',
        '<img data-cfsrc="x" data-hi-res-src="big.jpg" DATA-SRC=a.jpg style="display:none">',
        '<img data-lazy="a.jpg"><noscript><img src="a.jpg"></noscript>',
    ],
)
def test_a_lazy_picture_is_shown(html):
    assert shown(case("lazy-data-srcset")) == [("a.jpg", "map")]
    (image,) = page(safe_html(html, "https://e.org/")).iter("img")
    assert (image.get("src"), image.get("width")) == ("https://e.org/a.jpg", None)


def test_lazy_sources_and_posters():
    html = '<picture><source data-srcset="a.webp"></picture><video data-poster="p" data-src="v">'
    assert page(safe_html(html, "https://e.org/")).xpath("//@srcset | //@poster | //@src") == [
        *("https://e.org/a.webp", "https://e.org/p", "https://e.org/v")
    ]


@pytest.mark.parametrize(
    "html",
    [
        '<a href="#fn:1">1</a><ol><li id="fn:1">Note</li></ol>',
        '<a href="https://e.org/post/#n">1</a><aside id=n>Note</aside>',
        '<a href="/post#%C3%A9">1</a><a name="é">Note</a>',
        "<A HREF='#nav'>1</A><section><p class=x ID='nav'>Note</p></section><p id=unused>",
    ],
)
def test_a_footnotes_link_stays_in_its_item(html):
    entry = Entry(summary=html, base="https://e.org/post")
    both = page(f"<div>{body_of(entry, 1)}</div><div>{body_of(entry, 2)}</div>")
    assert len(set(both.xpath("//@id"))) == 2
    for item in both:
        (href,) = item.xpath(".//@href")
        assert item.get_element_by_id(href.removeprefix("#")).text == "Note"


def test_a_link_to_a_place_that_the_item_lacks_leads_to_its_page():
    html = '<a href="#more">1</a><a href="/other#n">2</a><p id="n">'
    links = page(safe_html(html, "https://e.org/post")).xpath("//@href | //@id")
    assert links == ["https://e.org/post#more", "https://e.org/other#n"]


def test_a_russian_date():
    assert entry_json(case("russian-date"))["published"] == "2026-12-13T02:30:00Z"


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Pacific/Kiritimati"])
@pytest.mark.parametrize("early", [0, 14 * 3600])
def test_a_date_with_no_time_is_the_same_day_everywhere(zone, early):
    entry = case("date-only")
    item = Item(1, 1, entry.date - early, 0, None, entry)
    assert render("$date", item, SOURCE, zone)[0].text == "2026-09-10"


def test_one_line_fields_are_capped():
    long = "word " * 20_000
    fields = "".join(f"<{tag}>{long}</{tag}>" for tag in ("title", "author", "category"))
    document = parse_feed(rss(fields).replace(b"News", long.encode()))
    (entry,) = document.entries
    for text in (document.title, entry.title, entry.author, *entry.tags):
        assert MAX_LINE - 5 < len(text) <= MAX_LINE


def test_a_row_of_format_0001_decodes_with_its_title_capped():
    row = ["1", "x" * 100_000, *[None] * 7, ["tag"], [], *[None] * 4, []]
    stored = unpack(msgspec.msgpack.encode(row))
    assert stored == Entry("1", "x" * (MAX_LINE - 1) + "…", tags=("tag",))
