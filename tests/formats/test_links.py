import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.formats.links import SAFE_SCHEMES, clean_link

BASE = "https://e.org/a/b"


@pytest.mark.parametrize(
    ("link", "clean"),
    [
        ("../c", "https://e.org/c"),
        ("//o.org/x", "https://o.org/x"),
        (" HTTP://o.org/a b\n  c ", "http://o.org/a%20bc"),
        ("/?utm_source=a&id=%2F&fbclid=b&x#top", "https://e.org/?id=%2F&x#top"),
        ("/?utm_medium=rss#xtor=RSS-1", "https://e.org/"),
        ("/?ref=main&source=x", "https://e.org/?ref=main&source=x"),
        ("https://me:pass@o.org/", "https://o.org/"),
        ("https://[::1]:80/é\u202e\x01", "https://[::1]:80/é%E2%80%AE%01"),
        ("gemini://o.org/x.gmi", "gemini://o.org/x.gmi"),
        ("magnet:?xt=urn:btih:1", "magnet:?xt=urn:btih:1"),
        *((bad, None) for bad in ("", " ", "JavaScript:x", "data:,x", "file:///x", "http://")),
    ],
)
def test_clean_link(link, clean):
    assert clean_link(link, BASE) == clean


def test_a_relative_link_needs_a_base_of_any_safe_scheme():
    assert clean_link("c", None) is None
    assert clean_link("../c", "gemini://e.org/a/b") == "gemini://e.org/c"


@given(st.sampled_from(["", "http://", "//", "http://e.org/", "?"]), st.text())
def test_a_clean_link_is_one_safe_word_and_stays_as_it_is(start, rest):
    if link := clean_link(start + rest, BASE):
        assert link.partition(":")[0] in SAFE_SCHEMES
        assert link.split() == [link]
        assert clean_link(link, None) == link
