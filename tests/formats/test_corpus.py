"""Public feeds and OPML files, with the values that other readers agree on."""

import json

import pytest

from feedhost.formats.feed import parse_feed
from feedhost.formats.feedlist import read_feed_list
from feedhost.formats.html import html_to_text
from feedhost.formats.item_json import entry_json
from tests.servers.process import SHARED

CORPUS = SHARED / "corpus"
pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus is absent")

DIFFERENT_ON_PURPOSE = {
    "feedrs-rss-2-0-wirecutter.xml": {"link"},  # expects utm_ parameters
    "picofeed-pcinpact.xml": {"link"},  # expects utm_ parameters
    "feedparser-atom-entry-updated-multiple-values.xml": {"updated"},  # expects the last of two
    "feedparser-atom10-entry-authors-name.xml": {"author"},  # expects only the first
    "feedparser-rss-item-multiple-dc-creator.xml": {"author"},  # expects only the first
}


def cases(folder):
    for line in (CORPUS / folder / "expected.jsonl").read_bytes().splitlines():
        want = json.loads(line)
        yield want, (CORPUS / folder / want["file"]).read_bytes()


def agrees(item, key, value):
    if key.endswith("_text"):
        texts = [html_to_text(item[part] or "") for part in ("summary", "content")]
        return "".join(value.split()) in ["".join(text.split()) for text in texts]
    if key in ("tags", "enclosures"):
        return set(value) <= {each if key == "tags" else each["url"] for each in item[key]}
    got = item["published"] or item["updated"] if key == "published" else item[key]
    return got == (value or None)


@pytest.mark.parametrize("folder", ["real", "conformance"])
def test_feeds(folder):
    for want, body in cases(folder):
        document = parse_feed(body, want.get("url"), want.get("content_type"))
        top = {"feed_title": document.title, "feed_link": document.link}
        top["count"] = len(document.entries) + bool(document.unfinished)
        wrong = {key for key, got in top.items() if want.get(key, got) != got}
        for index, fields in enumerate(want.get("items", [])):
            item = entry_json(document.entries[index])
            wrong |= {key for key, value in fields.items() if not agrees(item, key, value)}
        assert wrong == DIFFERENT_ON_PURPOSE.get(want["file"], set()), want["file"]


def test_every_feed_of_every_opml_file():
    for want, body in cases("opml"):
        assert [feed.url for feed in read_feed_list(body).feeds] == want["feeds"], want["file"]
