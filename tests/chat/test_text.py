import re
import unicodedata
from xml.etree.ElementTree import fromstring, tostring

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.chat.irc import lines
from feedhost.chat.network import Line, Span
from feedhost.chat.text import LINK_TOO_LONG, clean, cut
from feedhost.chat.xmpp import stanzas

CLUSTERS = [
    "a",
    "漢",
    "e\u0301\u0323",
    "👩🏽\u200d🚀",
    "🇳🇿",
    "❤\ufe0f",
    "1\ufe0f\u20e3",
    "\u1112\u1161\u11ab",
]
SOURCE = "feedhost!~feedhost@example.org"

anything = st.text(
    st.characters() | st.sampled_from("\0\x01\x02\x03\x0b\r\n ,1\u202e\u2066\ud800\uffff")
)
long_text = st.builds(str.__mul__, anything, st.integers(1, 60))
spans = st.builds(
    Span, long_text, bold=st.booleans(), italic=st.booleans(), color=st.none() | st.integers(0, 15)
)
links = st.integers(1, 400).map(lambda length: "https://example.org/" + "a" * length)


def compose(*spans):
    return lines.compose(Line(spans), SOURCE, "#news", styled=True)


@given(anything)
def test_clean_text_has_no_controls(text):
    for character in clean(text):
        assert unicodedata.category(character) not in ("Cc", "Cs", "Zl", "Zp")
        assert not re.fullmatch("[LR][RL][EOI]|PD[FI]|FSI", unicodedata.bidirectional(character))


def test_clean_keeps_real_writing():
    text = " ".join([*CLUSTERS, "می\u200cخواهم", "שלום"])
    assert clean(text) == text
    assert clean("one\r\ntwo") == "one two"


@given(st.lists(st.sampled_from(CLUSTERS), max_size=30), st.integers(3, 150))
def test_a_cut_keeps_as_many_whole_characters_as_fit(clusters, limit):
    whole = "".join(clusters)
    candidates = [whole, *("".join(clusters[:n]) + "…" for n in reversed(range(len(clusters))))]
    assert cut(whole, limit) == next(text for text in candidates if len(text.encode()) <= limit)


@given(st.lists(spans, max_size=6), links, st.lists(spans, max_size=3))
def test_an_irc_line_fits_and_keeps_its_link(before, link, after):
    text = compose(*before, Span(" "), Span(link, keep=True), Span(" "), *after)
    assert len(f":{SOURCE} PRIVMSG #news :{text}\r\n".encode()) <= 512
    shown = lines.strip_codes(text)
    assert link in shown.split(" ")
    assert clean(shown) == shown


@given(
    st.lists(st.builds(Span, st.text("0123,x", max_size=4), color=st.integers(0, 15)), max_size=5)
)
def test_text_never_joins_a_colour_code(spans):
    assert lines.strip_codes(compose(*spans)) == Line(tuple(spans)).text


def test_the_longest_span_gives_way():
    text = compose(Span("[Feed] "), Span("title " * 200), Span("https://example.org/", keep=True))
    assert re.fullmatch(r"\[Feed\] title [a-z ]+… https://example.org/", text)


def test_a_link_too_long_for_any_line_is_not_shown_broken():
    link = Span("https://example.org/" + "a" * 500, keep=True)
    assert compose(Span("Title "), link) == f"Title {LINK_TOO_LONG}"


def test_of_two_links_that_do_not_both_fit_the_first_stays():
    first, second = (Span(f"https://{name}.example/" + "a" * 300, keep=True) for name in "ab")
    assert compose(Span("Title "), first, Span(" "), second) == f"Title {first.text}"


@given(anything)
def test_no_parameter_makes_a_second_or_overlong_line(text):
    raw = lines.encode("PRIVMSG", "#news", text * 50)
    assert len(raw) <= 512
    assert re.fullmatch(rb"[^\0\r\n]+\r\n", raw)


@given(st.lists(spans, max_size=4), anything)
def test_any_line_is_well_formed_xml(spans, id):
    xml = tostring(stanzas.message("a@b", "chat", id, Line(tuple(spans), id=id)), "utf-8")
    assert len((stanzas.body(fromstring(xml)) or "").encode()) <= stanzas.MAX_BODY + 3


@pytest.mark.parametrize("title", ["/me waves", " /me waves", "\x01/me waves", "> quoted"])
def test_a_title_is_no_xmpp_directive(title):
    assert stanzas.body_of(Line.of(title)).startswith("\u2060")
