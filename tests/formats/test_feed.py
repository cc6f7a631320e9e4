import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from feedhost.formats.entry import MAX_ENTRIES
from feedhost.formats.feed import NotAFeed, parse_feed
from feedhost.formats.item_json import entry_json
from feedhost.formats.xmltree import MAX_DEPTH
from feedhost.model import Enclosure, Place

URL = "https://example.org/blog/feed.xml"
MODULES = (
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:m="http://search.yahoo.com/mrss/" '
    'xmlns:georss="http://www.georss.org/georss" xmlns:gml="http://www.opengis.net/gml" '
    'xmlns:geo="http://www.w3.org/2003/01/geo/wgs84_pos#" '
    'xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd" '
    'xmlns:sy="http://purl.org/rss/1.0/modules/syndication/" '
    'xmlns:cc="http://backend.userland.com/creativeCommonsRssModule"'
)


def rss(*items, head=""):
    body = "".join(f"<item>{item}</item>\n" for item in items)
    return f"<rss {MODULES}><channel><title>News</title>{head}{body}</channel></rss>".encode()


def atom(*entries, head=""):
    body = "".join(f"<entry>{entry}</entry>" for entry in entries)
    return f'<feed xmlns="http://www.w3.org/2005/Atom" {MODULES}>{head}{body}</feed>'.encode()


def json_feed(*items):
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items}).encode()


def only(body, url=URL, content_type=None):
    (entry,) = parse_feed(body, url, content_type).entries
    return entry


def titles(body):
    return [entry.title for entry in parse_feed(body, URL).entries]


PODCAST = rss(
    """<title>Épisode 1</title><link>1?utm_source=rss&amp;p=2</link><guid>one</guid>
    <author>ann@example.org (Ann)</author><pubDate>Tue, 01 Dec 2026 10:00:00 +0100</pubDate>
    <description><![CDATA[<p onclick="x()">See <a href="notes">notes</a></p>]]></description>
    <category>a</category><category>a</category><dc:subject>b</dc:subject>
    <enclosure url="/1.mp3" type="audio/mpeg" length="12"/><m:content url="/1.mp3"/>
    <itunes:duration>1:02:05</itunes:duration><m:thumbnail url="1.jpg"/>
    <georss:point>45.5 -73.5</georss:point><georss:featureName>Montréal</georss:featureName>
    <comments>https://example.org/1#talk</comments>""",
    head="<cc:license>https://example.org/by</cc:license>",
)


def test_everything_in_an_rss_item():
    assert entry_json(only(PODCAST)) == {
        "id": "one",
        "title": "Épisode 1",
        "link": "https://example.org/blog/1?p=2",
        "author": "Ann",
        "published": "2026-12-01T09:00:00Z",
        "updated": None,
        "summary": '<p>See <a href="https://example.org/blog/notes" rel="noopener noreferrer">'
        "notes</a></p>",
        "content": None,
        "tags": ["a", "b"],
        "enclosures": [
            {"url": "https://example.org/1.mp3", "type": "audio/mpeg", "length": 12}
            | {"duration": 3725}
        ],
        "pictures": [],
        "thumbnail": "https://example.org/blog/1.jpg",
        "place": {"latitude": 45.5, "longitude": -73.5, "name": "Montréal"},
        "license": "https://example.org/by",
        "comments": "https://example.org/1#talk",
        "fields": {},
    }


def test_atom_links_by_relation_and_the_feeds_author():
    links = """<link rel="self" href="s"/><link type="application/pdf" href="p.pdf"/>
        <link href="page"/><link rel="replies" type="application/atom+xml" href="c.atom"/>
        <link rel="replies" href="talk"/><link rel="license" href="/by"/>
        <link rel="enclosure" href="a.ogg" length="big"/>"""
    entry = only(atom(links, head="<author><name>Ann</name></author>"), "https://e.org/")
    assert (entry.link, entry.comments, entry.license, entry.author, entry.enclosures) == (
        *("https://e.org/page", "https://e.org/talk", "https://e.org/by", "Ann"),
        (Enclosure("https://e.org/a.ogg"),),
    )


def test_json_feed_with_a_numeric_id_and_wrong_types():
    file = {"url": "a.mp3", "duration_in_seconds": 61.5}
    item = {"id": 7, "title": "a\0\ud800b", "content_text": "1 < 2", "tags": ["x", {}]}
    entry = only(json_feed(item | {"url": [], "authors": [{"name": "A"}], "attachments": [file]}))
    assert (entry.id, entry.title, entry.content) == ("7", "ab", "1 &lt; 2")
    assert (entry.link, entry.author, entry.tags) == (None, "A", ("x",))
    assert entry.enclosures == (Enclosure("https://example.org/blog/a.mp3", duration=61),)


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("Vec&lt;T&gt; and R&amp;D", "Vec<T> and R&D"),
        ("&lt;b&gt;Bo&lt;/b&gt;ld &amp;amp; free", "Bold & free"),
        ("it&amp;#8217;s &amp;copy=1", "it’s &copy=1"),
        ("it&#146;s", "it’s"),
        (" two\n\tlines&#x202e; ", "two lines"),
        ("AT&T&nbsp;caf&eacute; &bogus; &#1;&#xD800;", "AT&T café &bogus;"),
        ("a\x0b\x01b", "ab"),
        ("1 < 2 <3", "1 < 2 <3"),
    ],
)
def test_titles_are_one_plain_line(written, title):
    assert titles(rss(f"<title>{written}</title>")) == [title]


def test_an_untitled_item_gets_the_start_of_its_text():
    title = only(rss(f"<description>&lt;p>Hello&lt;/p>{'word ' * 99}</description>")).title
    assert title == "Hello" + " word" * 18 + "…"


@pytest.mark.parametrize(
    ("element", "html"),
    [
        ("<content>a &lt;b&gt; c</content>", "a &lt;b&gt; c"),
        ("<content>&lt;p&gt;forgot&lt;/p&gt;</content>", "<p>forgot</p>"),
        ('<content type="text">a\n\nb</content>', "a<br>\n<br>\nb"),
        ('<content type="image/png">AAAA</content>', None),
        (
            '<content type="xhtml"><x:div xmlns:x="http://www.w3.org/1999/xhtml">'
            "<x:script/>a<x:br/>b</x:div></content>",
            "<script></script>a<br/>b",
        ),
    ],
)
def test_atom_content_types(element, html):
    assert only(atom(f"<id>1</id>{element}")).content == html


def test_ids_are_never_resolved_and_only_a_permalink_is_a_link():
    assert (only(rss("<guid>post/1</guid>")).id, only(rss("<guid>post/1</guid>")).link) == (
        "post/1",
        None,
    )
    assert only(rss("<guid>https://e.org/1</guid>")).link == "https://e.org/1"
    assert only(rss('<guid isPermaLink="false">https://e.org/1</guid>')).link is None


def test_xml_base_nests():
    entry = only(atom('<link xml:base="a/" href="b"/><content xml:base="/c/">x</content>'))
    assert (entry.link, entry.base) == ("https://example.org/blog/a/b", "https://example.org/c/")


@pytest.mark.parametrize("link", ["", " ", "#top", "?", "post", "/", "//example.org/x"])
def test_the_secrets_in_a_feeds_address_stay_out_of_its_links(link):
    html = f'&lt;a href="{link}">x&lt;/a>'
    for body in (
        rss(f"<link>{link}</link><description>{html}</description>", head=f"<link>{link}</link>"),
        atom(f'<link xml:base="{link}" href="{link}"/><summary type="html">{html}</summary>'),
        json_feed({"url": link, "content_text": "x"}),
    ):
        document = parse_feed(body, "https://me:SECRET@example.org/SECRET.xml?token=SECRET")
        assert "SECRET" not in repr((document, entry_json(document.entries[0])))


def test_a_link_that_is_only_a_query_keeps_the_scripts_name():
    entry = only(rss("<link>?id=3</link>"), "https://e.org/view.php?rss=1")
    assert entry.link == "https://e.org/view.php?id=3"


def test_a_feed_read_from_a_file_is_based_on_its_own_link():
    body = atom('<link href="1"/>', head='<link rel="self" href="https://e.org/a/feed"/>')
    assert only(body, None).link == "https://e.org/a/1"


def test_a_blank_element_gives_way_to_a_later_one():
    assert titles(rss("<title/><title>A</title><title>B</title>")) == ["A"]


def test_a_media_group_and_its_picture():
    entry = only(
        atom(
            """<m:group><m:title>T</m:title><m:description>a &lt; b</m:description>
            <m:content url="p.jpg"/><m:content url="v" medium="video" duration="9"/></m:group>"""
        ),
        "https://e.org/",
    )
    assert (entry.title, entry.summary, entry.thumbnail) == ("T", "a &lt; b", "https://e.org/p.jpg")
    assert entry.enclosures == (Enclosure("https://e.org/v", duration=9),)


@pytest.mark.parametrize(
    ("element", "place"),
    [
        ("<geo:Point><geo:lat>1</geo:lat><geo:long>2</geo:long></geo:Point>", Place(1, 2)),
        ("<georss:where><gml:Point><gml:pos>1 2</gml:pos></gml:Point></georss:where>", Place(1, 2)),
        ("<georss:line>1, 2 3 4</georss:line>", Place(1, 2)),
        ("<georss:point>91 nan</georss:point>", None),
    ],
)
def test_places(element, place):
    assert only(rss(f"<guid>1</guid>{element}")).place == place


@pytest.mark.parametrize(
    ("head", "ttl"),
    [
        ("<ttl>30</ttl>", 1800),
        ("<ttl>soon</ttl>", None),
        ("<sy:updatePeriod> daily </sy:updatePeriod>", 86400),
        (
            "<sy:updatePeriod>hourly</sy:updatePeriod><sy:updateFrequency>2</sy:updateFrequency>",
            1800,
        ),
    ],
)
def test_ttl(head, ttl):
    assert parse_feed(rss(head=head)).ttl == ttl


DATED = (
    "<title>Last</title><link>https://example.org/2</link>"
    "<pubDate>Tue, 01 Dec 2026 09:00:00 GMT</pubDate><description>Long text</description>"
)
TWO = rss("<title>één</title><dc:creator>A</dc:creator>", "<title>two</title>")
DAMAGE = {
    "blank lines before the declaration": b'\n\n<?xml version="1.0"?>' + TWO,
    "a warning from PHP first": b"<br />\n<b>Warning</b>: x in <b>a.php</b><br />" + TWO,
    "a script after the end": TWO + b"<script>a<b</script>",
    "wrapped in a page": b"<html><body>" + TWO + b"</body></html>",
    "undeclared Latin-1": TWO.decode().encode("latin-1"),
    "UTF-16": TWO.decode().encode("utf-16"),
    "UTF-8 that claims UTF-16": b'<?xml version="1.0" encoding="utf-16"?>' + TWO,
    "an unknown encoding": b'<?xml version="1.0" encoding="nonsense"?>' + TWO,
    "an entity from the Netscape DTD": b'<!DOCTYPE rss SYSTEM "rss-0.91.dtd">'
    + TWO.replace("é".encode(), b"&eacute;"),
    "an internal entity": b'<!DOCTYPE rss [<!ENTITY t "two">]>' + TWO.replace(b"two", b"&t;"),
    "undeclared prefixes": TWO.replace(MODULES.encode(), b""),
    "a namespace of its own": TWO.replace(b"<rss", b'<rss xmlns="urn:mine"'),
    "an unquoted attribute": TWO.replace(b"<rss", b"<rss version=2.0"),
    "CDATA left open before the feed": b"<![CDATA[" + TWO.replace(b"two", b"two&#xD800;"),
    "an item left open": TWO.replace(b"</item>", b"", 1),
    "a title left open": TWO.replace("één</title>".encode(), "één".encode()),
    "a second copy after the end": TWO + TWO,
    "the end tags too soon": TWO.replace(b"</item>", b"</item></channel></rss>", 1),
    "a stray end tag": TWO.replace(b"</item>", b"</div></item>"),
    "an end tag in another case": TWO.replace(b"</title>", b"</Title>"),
    "raw HTML outside any field": TWO.replace(b"<item>", b"<item><x><p>a<br></x>"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_changes_nothing(damage):
    assert parse_feed(DAMAGE[damage]) == parse_feed(TWO)


@pytest.mark.parametrize(
    "body",
    [
        rss(
            *[DATED + "<guid>a&amp;b</guid><dc:creator>A</dc:creator><category>R&amp;D</category>"]
            * 2
        ),
        rss(*['<title>Vec&lt;T&gt;</title><enclosure url="/a.mp3"/><m:content url="a.png"/>'] * 2),
        atom(
            *['<id>1</id><title>a &lt;br></title><link href="1"/><content>é &lt; b</content>'] * 2
        ),
    ],
    ids=range(3),
)
def test_items_after_an_end_tag_that_came_too_soon_are_the_same_items(body):
    item, root = (b"</item>", b"</rss>") if b"<rss" in body else (b"</entry>", b"</feed>")
    assert parse_feed(body.replace(item, item + root, 1), URL) == parse_feed(body, URL)


def test_raw_html_in_a_description_is_kept():
    entry = only(rss("<description><p>a<br>b <img src=x.png></description><title>T</title>"))
    assert (entry.title, entry.summary) == ("T", '<p>a<br/>b <img src="x.png"/></p>')


@pytest.mark.parametrize("declaration", ["", '<?xml version="1.0" encoding="iso-8859-1"?>'])
def test_the_servers_charset(declaration):
    body = (declaration + rss("<title>Новости</title>").decode()).encode("koi8-r")
    assert only(body, URL, "text/xml; charset=KOI8-R").title == "Новости"


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>'.encode()


@pytest.mark.parametrize(
    ("start", "content_type"),
    [
        (declared("UTF-8"), None),
        (b"\n" + declared("utf-8"), "text/xml; charset=ISO-8859-1"),
        (b"", "application/rss+xml; charset=utf-8"),
        (b"\xef\xbb\xbf", None),
    ],
)
def test_an_invalid_byte_spoils_only_itself(start, content_type):
    body = rss("<title>Новости één</title>", "<title>a#b</title>").replace(b"a#b", b"a\xe9b")
    entries = parse_feed(start + body, URL, content_type).entries
    assert [entry.title for entry in entries] == ["Новости één", "a\ufffdb"]


def test_an_invalid_byte_in_json_spoils_only_itself():
    body = json_feed({"id": "1", "title": "@"}).replace(b"@", "één".encode() + b"\xff")
    assert only(body).title == "één\ufffd"


@pytest.mark.parametrize("actual", ["utf-8", "windows-1251"])
def test_a_server_that_says_utf_8_over_another_declaration(actual):
    body = declared("windows-1251") + rss("<title>Новости</title>").decode().encode(actual)
    assert only(body, URL, "text/xml; charset=utf-8").title == "Новости"


def test_a_charset_that_nobody_knows_is_ignored():
    assert parse_feed(TWO, None, "text/xml; charset=none") == parse_feed(TWO)


def test_a_charset_in_an_items_html_is_not_the_feeds():
    item = '<description><![CDATA[<meta charset="koi8-r">]]></description><title>é & è</title>'
    assert only(declared("utf-8") + rss(item)).title == "é & è"


def test_a_title_that_was_encoded_twice_loses_nothing():
    twice = "Ð\x9dÐ¾Ð²Ð¾Ñ\x81Ñ‚Ð¸"
    assert titles(rss(f"<title>{twice}\x7f\x9b</title>")) == [f"{twice}›"]


def test_the_item_at_a_cut_is_set_apart_once_its_title_link_and_date_are_whole():
    body = rss("<title>First</title>", DATED)
    whole = parse_feed(body).entries
    for length in range(body.index(b"<title>Last"), body.rindex(b"</item>") + len("</item")):
        document = parse_feed(body[:length])
        assert document.entries == whole[:1]
        if b"</description>" in body[:length]:
            assert document.unfinished == whole[1]
        elif b"</pubDate>" in body[:length]:
            assert document.unfinished == replace(whole[1], summary=None, base=None)
        else:
            assert document.unfinished is None


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b" \n", "empty"),
        (b"<!DOCTYPE html><title>Hi</title><pre>" + TWO, "a web page"),
        (b"<html><body><p>Hi</p></body></html>", "a web page"),
        (b"<opml><body/></opml>", "OPML"),
        (b"<urlset/>", "sitemap"),
        (b"<Error/>", "not RSS or Atom"),
        (b'{"error": 1}', "not a JSON Feed"),
        (json_feed({"id": "1"})[:-3], "cut short"),
        (b"Too many requests", "neither XML nor JSON"),
        (b"\x1f\x8b\x08\0", "gzip"),
        (TWO[:-70], "ends before"),
        (rss("<a>" * MAX_DEPTH + "</a>" * MAX_DEPTH), "256 levels"),
        (rss("&" + "<a>" * 100_000), "256 levels"),
        (rss(*[""] * (MAX_ENTRIES + 1)), "100,000 items"),
        (rss(f'<x xmlns="urn:{"a" * 10_000}"/>'), "namespace of more than"),
        (b'{"a":' * 100_000, "256 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(body, cause):
    with pytest.raises(NotAFeed, match=cause):
        parse_feed(body)


def test_external_entities_are_not_loaded(tmp_path):
    (secret := tmp_path / "secret").write_text("SECRET")
    (dtd := tmp_path / "dtd").write_text('<!ENTITY x "SECRET">')
    for doctype in (
        f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{secret.as_uri()}">]>',
        f'<!DOCTYPE rss SYSTEM "{dtd.as_uri()}">',
        f'<!DOCTYPE rss [<!ENTITY % p SYSTEM "{dtd.as_uri()}"> %p;]>',
    ):
        assert titles(doctype.encode() + rss("<title>a &x;</title>")) == ["a &x;"]


def test_an_entity_bomb_is_refused():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(NotAFeed, match="entities"):
        parse_feed(f'<!DOCTYPE rss [<!ENTITY e0 "ha">{entities}]>'.encode() + rss("&e9;"))


SAMPLES = [
    PODCAST.replace(b"</channel>", "<item><title>日本 &amp; é</title></item></channel>".encode()),
    atom(*['<id>é</id><content type="xhtml"><div><p>a</p><!-- </entry> --></div></content>'] * 2),
    rss(*["<title>é</title><description><![CDATA[é</item>]]></description>"] * 3),
    json_feed({"id": "1", "title": "é", "attachments": [{"url": "a"}]}),
]


@pytest.mark.parametrize("body", SAMPLES, ids=range(len(SAMPLES)))
def test_every_prefix_gives_only_whole_items(body):
    whole, counts = parse_feed(body, URL).entries, set()
    for length in range(len(body)):
        try:
            document = parse_feed(body[:length], URL)
        except NotAFeed:
            continue
        assert document.cut_short
        assert document.entries == whole[: len(document.entries)]
        counts.add(len(document.entries))
    assert counts == (set() if body.startswith(b"{") else set(range(1, len(whole) + 1)))


SCRAPS = st.binary(max_size=4) | st.sampled_from(
    b'< > & " \' <![CDATA[ ]]> <!-- <item> </item> <a:b> xmlns="" &#0; \\ud800 [ { : /'.split()
)


@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 1200), SCRAPS), max_size=6))
def test_no_damage_raises_anything_else(body, edits):
    for place, scrap in edits:
        body = body[: place % len(body)] + scrap + body[place % len(body) + 1 :]
    try:
        entries = parse_feed(body, URL).entries
    except NotAFeed as error:
        assert str(error).isprintable()
    else:
        for entry in entries:
            assert json.dumps(entry_json(entry), ensure_ascii=False, allow_nan=False).encode()
            assert "\n" not in (entry.title or "")
