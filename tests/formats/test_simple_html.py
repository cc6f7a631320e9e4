"""The shortcuts for simple HTML and plain links give just what the long ways give."""

import random
from contextlib import suppress

from feedhost.formats import links, sanitize
from feedhost.formats.simple_html import NotSimple

BASE = "https://site.example/a/b/page"
NAMES = [
    "a",
    "a",
    "b",
    "p",
    "p",
    "li",
    "ul",
    "ol",
    "div",
    "pre",
    "img",
    "img",
    "br",
    "hr",
    "h1",
    "h2",
    "span",
    "figure",
    "code",
    "blockquote",
    "q",
    "time",
]
ODD_NAMES = [
    "script",
    "svg",
    "table",
    "td",
    "P",
    "iframe",
    "textarea",
    "nobr",
    "video",
    "a/",
    "!--",
    "/p",
]
KEYS = [
    "href",
    "src",
    "srcset",
    "alt",
    "title",
    "id",
    "class",
    "lang",
    "width",
    "style",
    "onclick",
    "data-src",
    "rel",
    "start",
    "name",
]
VALUES = [
    *("x", "", "1", "/p.png", "../q?a=1&amp;b=2", "https://o.example/?utm_source=x", "p.png 2x"),
    *("javascript:x()", "#x", "a&quot; onclick=&quot;x", "&lt;b&gt;", "a>b", "a<b", "?a&copy=1"),
    *("it's", "data:image/png;base64,AA", "https://stats.wp.com/p", "a\xa0b", "&#106;avascript:x"),
    *("mailto:a@b.example", " /spaced ", "a\nb", "é", "R & D"),
]
TEXTS = [
    *("word ", "two words", "\n", "é語", "&amp;", "&lt;script&gt;", "&mdash;", "&#8217;", "&#x3c;"),
    *("&nbsp;", "\xa0", '"', "&quot;", "a & b", "&#39;", "\t", "&NewLine;"),
]
ODD_TEXTS = [
    *("<", ">", "&", "&amp", "&#0;", "&#150;", "&nosuch;", "&nvlt;", "&notit;", "<!--x-->"),
    *("</b>", "<p>", "&#10;", "\r\n"),
]


def fragment(chance, depth=0):
    def pick(usual, odd):
        return chance.choice(odd if chance.random() < 0.04 else usual)

    def element():
        name = pick(NAMES, ODD_NAMES)
        keys = {"a": ["href"], "img": ["src"]}.get(name, []) + chance.sample(
            KEYS, chance.randrange(3)
        )
        tag = name + "".join(f' {key}="{chance.choice(VALUES)}"' for key in keys)
        if name in ("img", "br", "hr"):
            return f"<{tag}{chance.choice(['', '/', ' /'])}>"
        return f"<{tag}>{fragment(chance, depth + 1)}{pick([f'</{name}>'], ['', '</i>'])}"

    return "".join(
        element() if chance.random() < 0.6 - 0.15 * depth else pick(TEXTS, ODD_TEXTS)
        for _ in range(chance.randrange(1, 4))
    )


def test_simple_html_comes_out_as_from_the_parser(soak):
    chance, with_tags = random.Random(1), 0
    for _ in range(500_000 if soak else 10_000):
        html = fragment(chance)
        try:
            quick = sanitize._simple(html, BASE)
        except NotSimple:
            continue
        assert quick == sanitize._parsed(html, BASE, None), html
        with_tags += "<" in html
    assert with_tags > 1000


def test_stray_brackets_are_never_taken_for_simple():
    chance = random.Random(1)
    pieces = ["<", ">", "<", ">", "b", "/b", "br", "script", " "]
    for _ in range(20_000):
        html = "".join(chance.choices(pieces, k=chance.randrange(1, 9)))
        with suppress(NotSimple):
            assert sanitize._simple(html, BASE) == sanitize._parsed(html, BASE, None), html


def test_plain_links_are_joined_as_all_others():
    chance, joined = random.Random(1), 0
    pieces = ["/", "/", "../", "a", "b.c", ".", "..", "?x=1", "&utm_id=2", "%2e", "#f", ":", "-"]
    for _ in range(20_000):
        link, path = ("".join(chance.choices(pieces, k=chance.randrange(1, 6))) for _ in "ab")
        base = f"http://site.example:81/{path}"
        if quick := links._plainly_joined(link, base):
            assert quick == links._cleaned(link, base), (link, base)
            joined += 1
    assert joined > 500
