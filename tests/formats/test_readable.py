import random
from html import escape

import lxml.html
import pytest

from feedhost.formats.direction import direction
from feedhost.formats.discovery import declared_icons
from feedhost.formats.readable import readable
from feedhost.formats.sanitize import safe_html
from feedhost.formats.videos import video_at
from feedhost.net.media_types import media_type

BASE = "https://e.org/post"
ARABIC = "Linux نظام تشغيل حر ومفتوح المصدر"
YOUTUBE = "https://www.youtube-nocookie.com/embed/abcdefghijk?autoplay=1"
VIMEO = "https://player.vimeo.com/video/123?autoplay=1&dnt=1"


def shown(html):
    def play(url, title):
        return f'<button name="{escape(url)}">{escape(title)}</button>'

    html = readable(safe_html(html, BASE), lambda url: f"/ours/{url.rpartition('/')[2]}", play)
    return lxml.html.fragment_fromstring(html, create_parent="main")


def test_every_file_gets_our_address():
    page = shown(
        '<picture><source srcset="a.webp 1x, b,c.webp 2x"><img src="d.png?x=1&amp;y"></picture>'
        '<video src="e.mp4" poster="f.jpg"></video><audio><source src="g.mp3"></audio>'
        '<img src="data:image/png;base64,AAAA" title=\' src="https://e.org/h"\'>'
    )
    assert page.xpath("//@src | //@srcset | //@poster | //@title") == [
        *("/ours/a.webp 1x, /ours/b,c.webp 2x", "/ours/d.png?x=1&y", "/ours/e.mp4", "/ours/f.jpg"),
        *("/ours/g.mp3", "data:image/png;base64,AAAA", ' src="https://e.org/h"'),
    ]


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See https://a.org/x?b=1&amp;c=2.", ["https://a.org/x?b=1&c=2"]),
        ("(at https://a.org/Mars_(planet)), or", ["https://a.org/Mars_(planet)"]),
        ("&lt;http://a.org/&gt; 'www.b.org'", ["http://a.org/", "https://www.b.org"]),
        ("见https://a.org/x。然后", ["https://a.org/x"]),
        ("https://a.org/***/x https://a.org/lo… https://. awww.nice www.", []),
        ('<code>https://a.org</code><pre>https://a.org</pre><b title="https://a.org">', []),
        (
            '<a href="/x"><b>https://a.org</b></a> https://b.org',
            ["https://e.org/x", "https://b.org"],
        ),
    ],
)
def test_addresses_in_text_are_links(text, links):
    assert shown(text).xpath("//a[@target='_blank']/@href") == links


def test_a_footnote_does_not_open_beside_the_reader():
    page = shown('<a href="#n">1</a><a href="/other#n">2</a><p id="n">Note')
    assert [each.get("target") for each in page.iter("a")] == [None, "_blank"]


def test_each_block_runs_the_way_of_its_words():
    page = shown(
        f'<p dir="auto">{ARABIC}</p><p>مرحبا means hello in Arabic</p><p dir="ltr">{ARABIC}</p>'
        f"<ul><li>شغّل <code>git log or git show</code></li></ul><pre>a b c d e f g h i j k l</pre>"
    )
    assert [(each.tag, each.get("dir")) for each in page.xpath("//*[@dir]")] == [
        *(("div", "rtl"), ("p", "rtl"), ("p", "ltr"), ("p", "ltr"), ("ul", "rtl"), ("li", "rtl"))
    ]
    assert [direction(text) for text in (ARABIC, "שלום", "Hello", "")] == ["rtl"] * 2 + ["ltr"] * 2


def test_a_removed_drawing_leaves_one_sign_and_an_icon_none():
    page = shown(
        "<p>A<svg><title>Sales &amp; costs</title><svg></svg><svg><text>9</text></svg></svg>B"
        '<svg width="16"></svg><svg viewBox="0 0 24 24"/>C<svg width="100%"></svg>'
    )
    assert page.text_content() == "A[Drawing not shown: Sales & costs]BC[Drawing not shown]"


@pytest.mark.parametrize(
    ("url", "player"),
    [
        ("https://www.youtube.com/watch?app=x&v=abcdefghijk&t=1m5s", f"{YOUTUBE}&start=65"),
        ("https://youtu.be/abcdefghijk", YOUTUBE),
        ("https://www.youtube.com/shorts/abcdefghijk", YOUTUBE),
        ("https://vimeo.com/channels/staffpicks/123", VIMEO),
        ("https://vimeo.com/123/2c9cfc5030#t=7", f"{VIMEO}&h=2c9cfc5030#t=7s"),
        ("https://www.youtube.com/embed/videoseries?list=x", None),
        ("https://youtube.com.e.org/watch?v=abcdefghijk", None),
        ("https://vimeo.com/99designs", None),
    ],
)
def test_videos(url, player):
    assert getattr(video_at(url), "player", None) == player


def test_a_framed_video_gets_a_control_and_a_link_to_one_stays():
    page = shown(
        '<iframe title="A &amp; B" src="//player.vimeo.com/video/123"></iframe>'
        '<a href="https://vimeo.com/123">see</a><iframe src="/embed/map"></iframe>'
    )
    assert [(each.tag, each.text) for each in page] == [
        *(("button", "A & B"), ("a", "see"), ("a", "https://e.org/embed/map"))
    ]


def test_fitting_any_html_keeps_its_text_and_adds_nothing_unsafe():
    pieces = [
        *("<p>", "</p>", "<table><td>", "</table>", "<pre>", "</pre>", "<code>", "</code>", "<li>"),
        *('<a href="x">', "</a>", "<math><mi>", "</math>", "<svg>", "</svg>", "</div>", "<div>"),
        *('<b title="', '">', '"', "'", " onclick=x ", "&", "&quot;", "<", ">", ")", " ", ARABIC),
        *("https://a.org/", "www.", '<img src="i.png">', '<img srcset="a, b 2x" alt="', "<video>"),
    ]
    chance = random.Random(17)
    for _ in range(1500):
        html = "".join(chance.choices(pieces, k=14))
        before = lxml.html.fragment_fromstring(safe_html(html, BASE), create_parent="main")
        page = shown(html)
        assert page.text_content().strip() == before.text_content().strip(), html
        assert not page.xpath("//@onclick | //@src[not(starts-with(., '/ours/'))]"), html


@pytest.mark.parametrize(
    ("said", "url", "kind"),
    [
        ("Image/SVG+xml; charset=utf-8", "/a", "image/svg+xml"),
        ("application/octet-stream", "/a.mp3?b=c.html", "audio/mpeg"),
        ("", "/a.html", None),
        ("text/html", "/a.png", None),
        ("image/png, text/html", "/a.png", None),
        ("image/xhtml+xml", "/a.png", None),
    ],
)
def test_media_types(said, url, kind):
    assert media_type(said, f"https://e.org{url}") == kind


def test_the_icon_nearest_in_size_comes_first():
    page = b"""<base href="/s/"><link rel="apple-touch-icon" href="big.png">
    <link rel="mask-icon" href="black.svg"><link rel="Shortcut Icon" href="a.ico">
    <link rel="icon" sizes="48x48" href="b.png"><link rel="icon" href="data:,">"""
    names = ("b.png", "a.ico", "big.png")
    assert declared_icons(page, BASE, None) == [f"https://e.org/s/{name}" for name in names]
