import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.formats.feedlist import MAX_LIST_BYTES, read_feed_list
from feedhost.formats.opml import write_opml
from feedhost.formats.text import one_line, without_controls
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError

A, B = "https://a.org/feed?x=1&copy=2&utm_source=me", "http://me:pw@b.org/a,b.xml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_list_however_it_was_saved(encoding, newline):
    text = newline.join(["# café", f"  {A}  # news", "", B, A, "not an address"])
    found = read_feed_list(text.encode(encoding))
    assert found.feeds == [FeedRef(A), FeedRef(B)]
    assert list(map(str, found.skipped)) == ["line 6: no feed address"]


@pytest.mark.parametrize(
    ("text", "feed"),
    [
        ("example.org/feed", FeedRef("https://example.org/feed")),
        ("feed://a.org/rss", FeedRef("http://a.org/rss")),
        (f"feed:{A}", FeedRef(A)),
        (f'{A} "~My feed" ! "Tech news" other', FeedRef(A, "My feed", "Tech news")),
        (f"- [Blog]({A})", FeedRef(A, "Blog")),
        (f"1. <{A}>,", FeedRef(A)),
        (f'"{A}",', FeedRef(A)),
        (f"Blog: {A}", FeedRef(A, "Blog")),
        (f"Blog,{A},x", FeedRef(A, "Blog")),
        (f"url;title\n{A};My blog", FeedRef(A)),
    ],
)
def test_ways_to_write_a_line(text, feed):
    found = read_feed_list(text.encode())
    assert (found.feeds, found.skipped) == ([feed], [])


def test_skipped_lines_are_numbered_and_never_quoted():
    text = f'{A} {B}\n"query:Unread:unread = \\"yes\\""\nftp://me:pw@c.org/'
    skipped = list(map(str, read_feed_list(text.encode()).skipped))
    assert [reason[:7] for reason in skipped] == ["line 1:", "line 2:", "line 3:"]
    assert "pw" not in "".join(skipped)


def test_opml_as_real_exports_write_it():
    found = read_feed_list(
        f"""<opml><body><outline text="R&D"><outline title='Sub'>
        <outline text="The "Best" &amp; more" description="<a href="x">y</a><br/>" XMLURL="{A}"/>
        </outline><!-- <outline xmlUrl="https://off.org/"/> -->
        <outline type="rss" text="Lost"/></outline>
        <outline xmlUrl="{B}" htmlUrl="javascript:x" category="/One/Two,/x"></outline>
        <outline xmlUrl="https://cut.org/fe""".encode()
    )
    assert found.feeds == [
        FeedRef(A, 'The "Best" & more', "R&D / Sub"),
        FeedRef(B, None, "One / Two", other_folders=("x",)),
    ]
    assert list(map(str, found.skipped)) == [
        "line 4: the outline has no xmlUrl",
        "line 6: the file is cut short here, so feeds may be missing",
    ]


def test_feed_outlines_that_are_never_closed():
    text = f'<opml><outline text="F"><outline xmlUrl="{A}"></outline><outline xmlUrl="{B}"></opml>'
    assert read_feed_list(text.encode()).feeds == [FeedRef(A, folder="F"), FeedRef(B)]


NAMES = st.text(min_size=1, max_size=20).map(without_controls).map(one_line)
NAMES = NAMES.filter(lambda name: name and "/" not in name)


def test_an_export_holds_nothing_that_steers_a_terminal():
    assert b'title="ab"' in write_opml([FeedRef(A, "a\x9d\x90\x1bb")])


@given(NAMES, st.lists(NAMES, max_size=3))
def test_an_export_imports_as_it_was(title, folders):
    refs = [FeedRef(url, title, " / ".join(folders) or None, "https://a.org/") for url in (A, B)]
    found = read_feed_list(write_opml(refs))
    assert (found.feeds, found.skipped) == (refs, [])


def test_an_empty_export_imports():
    found = read_feed_list(write_opml([]))
    assert (found.feeds, found.skipped) == ([], [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no feed address"),
        (b"<rss><channel><link>https://a.org/</link>", "a feed, not a list"),
        (b"<!DOCTYPE html><a href='https://a.org/'>", "a web page"),
        (b'{"url": "https://a.org/"}', "JSON"),
        (b"PK\x03\x04", "zip"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "binary"),
        (b"<opml>" + b"<outline text='a'>" * 99, "nest"),
        (b" " * (MAX_LIST_BYTES + 1), "16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(data, cause):
    with pytest.raises(FeedhostError, match=cause):
        read_feed_list(data)


@given(
    st.lists(st.sampled_from([A, "<outline xmlUrl=", '"', "\n", "/>", " "]) | st.text(max_size=3))
)
def test_only_web_addresses_come_out(pieces):
    try:
        feeds = read_feed_list("".join(pieces).encode()).feeds
    except FeedhostError as error:
        assert str(error).isprintable()
    else:
        assert all(feed.url.lower().startswith("http") for feed in feeds)
