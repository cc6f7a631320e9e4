import json
from io import BytesIO

import feedparser
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.formats import syndication
from feedhost.model import Entry
from feedhost.net.redaction import Redaction


@given(st.text(), st.text(min_size=1), st.integers(0, 4 * 10**9))
def test_any_text_makes_one_well_formed_item(text, author, date):
    entry = Entry(id="urn:feedhost:0:1", author=author, tags=(text,))
    article = syndication.Article(entry, text, text, date, date, text, None)
    publication = syndication.Publication(
        "urn:feedhost:0", text, "https://example.org/m", [article]
    )
    parsed = feedparser.parse(BytesIO(syndication.write_atom(publication)))
    assert (parsed.bozo, len(parsed.entries)) == (False, 1)
    assert json.loads(syndication.write_json_feed(publication))["items"][0]["content_html"] == text
    _, _, line = syndication.write_shannon(publication).decode().splitlines()
    assert line.startswith("=> https://example.org/m#urn:feedhost:0:1 ")
    assert line.split(",", 2)[0].endswith("+00:00")


@pytest.mark.parametrize(
    ("url", "headers", "secret"),
    [
        ("https://a.example/feed?api_key=plainword", "", "plainword"),
        ("https://a.example/feed?u=9f86d081884c7d659a2f", "", "9f86d081884c7d659a2f"),
        ("https://a.example/feed/9f86d081884c7d659a2f.xml", "", "9f86d081884c7d659a2f"),
        ("https://a.example/token/plainword/feed", "", "plainword"),
        ("https://me:pass%2Fword@a.example/feed", "", "pass/word"),
        ("https://a.example/feed", "Authorization: Bearer plainword", "plainword"),
    ],
)
def test_a_secret_is_taken_out_wherever_it_is_repeated(url, headers, secret):
    redaction = Redaction([(url, headers)])
    link = f"https://a.example/item?id=3&{secret}"
    entry = redaction.entry(Entry(title=secret, link=link, content=url + secret, tags=(secret,)))
    assert secret not in repr((entry, redaction.text(url), redaction.link(url)))
    assert entry.link == "https://a.example/item?id=3"


def test_a_parameter_that_is_not_known_to_be_harmless_is_taken_out_of_links():
    redaction = Redaction([("https://a.example/feed?k=letmein", "")])
    assert redaction.link("https://a.example/item?id=3&k=letmein") == "https://a.example/item?id=3"


def test_an_ordinary_address_changes_no_item():
    redaction = Redaction([("https://a.example/releases/feed?project=feedhost", "")])
    entry = Entry(title="feedhost releases", link="https://a.example/releases/feedhost")
    assert redaction.entry(entry) == entry
