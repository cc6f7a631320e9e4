from hypothesis import given
from hypothesis import strategies as st

from feedhost.formats.discovery import discover, usual_addresses
from feedhost.model import FeedRef

URL = "https://e.org/blog/"


def test_declared_feeds_with_comments_last():
    page = """<meta charset=utf-8><base href="/b/">
        <link rel=alternate type="application/rss+xml" href="comments/feed/">
        <LINK REL="Alternate home" TYPE="application/atom+xml" title="Café" href="a?x=1&amp;y=2">
        <link rel=alternate type="application/atom+xml" href="a?x=1&y=2">
        <link rel=alternate type="application/json" title="JSON" href="/wp-json/wp/v2/pages/2">
        <link rel=alternate type="text/xml+oembed" href="/oembed">
        <link rel=alternate hreflang=fr href="/fr/">
        <link rel=alternate type="application/json" href="feed.json">
        <link rel=alternate type="application/rss+xml" href="javascript:x"><a href="/rss">RSS</a>"""
    assert discover(page.encode(), URL, "text/html") == [
        FeedRef("https://e.org/b/a?x=1&y=2", "Café"),
        FeedRef("https://e.org/b/feed.json"),
        FeedRef("https://e.org/b/comments/feed/"),
    ]


def test_anchors_that_look_like_feeds():
    page = b"""<a href="/feedback">Feedback</a><a href="/why">Why RSS matters</a>
        <a href="https://validator.example/check?url=https://e.org/atom.xml">Valid</a>
        <a href="atom.xml"><img></a><a href="/news.php">RSS feed</a><a href="feed://e.org/rss">"""
    assert [ref.url for ref in discover(page, URL, None)] == [
        *("https://e.org/blog/atom.xml", "https://e.org/news.php", "http://e.org/rss"),
    ]


def test_usual_addresses_start_beside_the_page():
    addresses = usual_addresses("https://e.org/blog?page=2")
    assert addresses[0] == "https://e.org/blog/feed"
    assert "https://e.org/atom.xml" in addresses
    assert "https://e.org/feed" not in usual_addresses("https://e.org/feed")


@given(st.binary())
def test_other_bytes_name_no_feed(body):
    assert discover(body, URL, None) == []
