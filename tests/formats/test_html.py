import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html as lxml_html

from feedhost.formats.html import excerpt, html_to_text, text_to_html
from feedhost.formats.sanitize import safe_html

BASE = "https://e.org/a/"
REL = 'rel="noopener noreferrer"'


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<p>one</p><P>t<b>w</b>o<br/>three", "one two three"),
        ("a<script>if (1<b) x('</p>')</script>b<STYLE a>p{}</STYLE>c<!-- <p>d -->", "abc"),
        ("<a title=\"1 > 0\" href=x>don't</a> <span a='>'>go</span>", "don't go"),
        ("1 < 2 &amp;lt; &#x41;&eacute; &lt;b&gt; R&D", "1 < 2 &lt; Aé <b> R&D"),
        ("cut <a href='x", "cut"),
    ],
)
def test_visible_text(html, words):
    assert " ".join(html_to_text(html).split()) == words


@given(st.text())
def test_plain_text_survives_as_html(text):
    assert html_to_text(text_to_html(text)).split() == text.split()


def test_an_excerpt_is_cut_at_a_word_where_there_are_words():
    assert excerpt("<p>one\ntwo,</p>three", 12) == "one two…"
    assert excerpt("one two", 7) == "one two"
    assert excerpt("日本語の長い文章です", 5) == "日本語の…"


@given(st.text(), st.integers(1, 40))
def test_an_excerpt_fits(html, length):
    assert len(excerpt(html, length)) <= length


@pytest.mark.parametrize(
    ("html", "safe"),
    [
        ('<a href="b?utm_source=x" id=i target=t>x</a>', f'<a href="{BASE}b" {REL}>x</a>'),
        ('<a href=" java\tscript:x()">x</a>', f"<a {REL}>x</a>"),
        ('<p style="a:b" onclick="x()">x<script>y</script></p><form><input>', "<p>x</p>"),
        (
            '<img src="p.png" alt="<img>">',
            f'<img src="{BASE}p.png" alt="&lt;img&gt;" loading="lazy">',
        ),
        ('<img src="p.gif" width="1" height="1">', ""),
        ('<img src="p.gif" style="width:1px;height:1px">', ""),
        ('<img src="p.gif" style="display: none">', ""),
        ('<img src="http://feeds.feedburner.com/~r/x/~4/y">', ""),
        (
            '<img src="data:image/svg+xml,x" data-src="p">',
            f'<img src="{BASE}p" alt="" loading="lazy">',
        ),
        (
            '<img srcset="w_1,h_2/p 1x,javascript:x 2x, q 3x">',
            f'<img srcset="{BASE}w_1,h_2/p 1x, {BASE}q 3x" loading="lazy" alt="">',
        ),
        (
            '<iframe src="//v.org/1" title="A &amp; B">no frames</iframe>!',
            f'<a href="https://v.org/1" {REL}>A &amp; B</a>!',
        ),
        ('<iframe src="javascript:x()"><script>x()</script></iframe>', ""),
        ("<noscript><img src=p></noscript>", ""),
        ("<math><mi>n</mi><annotation>n</annotation></math>", "<math><mi>n</mi></math>"),
        ("<textarea><b>kept</textarea>", "&lt;b&gt;kept"),
        ("<figure><pre><code>a &lt; b</code></pre></figure>", None),
        ('<table><tbody><tr><td colspan="2">a</td></tr></tbody></table>', None),
    ],
)
def test_safe_html(html, safe):
    assert safe_html(html, BASE) == (html if safe is None else safe)


def test_a_player_waits_for_the_reader():
    video = lxml_html.fromstring(safe_html('<video autoplay src="v.mp4"></video>', BASE))
    assert dict(video.attrib) == {"src": BASE + "v.mp4", "controls": "", "preload": "none"}


def test_html_that_would_stall_the_sanitiser_is_shown_as_text():
    assert safe_html("<b>" + "&" * 200_000, BASE) == "&amp;" * 200_000
    assert safe_html("<b" + " a" * 10_000 + ">x", BASE) == "x"
    assert safe_html(f'<b title="{" a" * 10_000}">x', BASE).startswith("<b ")
    assert safe_html("<div>" * 100_000 + "a &lt; b", BASE) == "a &lt; b"


PIECES = (
    *("<img ", "<iframe ", "</iframe>", "<a ", "<svg>", "<math>", "<noscript>", "<table>", "<!--"),
    *("src=", "href=", "title=", "data-src=", "onerror=", "javascript:x", "p ", '"', "'", ">"),
    *("<script>", "&quot;", "&lt;", "<mtext>", "<style>", "<mglyph>"),
)


@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_nothing_active_survives(pieces):
    page = lxml_html.fragment_fromstring(safe_html("".join(pieces), BASE), create_parent="div")
    for element in page.iter():
        assert element.tag in ("div", "a", "em", "img", "table", "math", "mtext")
        assert set(element.attrib) <= {"src", "href", "title", "rel", "loading", "alt"}
        assert element.get("href", element.get("src", BASE)).startswith("https://e.org/")
