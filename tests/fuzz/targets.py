"""Each parser of ours as a function of bytes that raises only if something is wrong."""

import json
import re
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from feedhost.chat.irc import lines
from feedhost.chat.network import Line, Message, Rights
from feedhost.chat.session import Write
from feedhost.delivery.render import render
from feedhost.formats.discovery import discover
from feedhost.formats.feed import parse_feed
from feedhost.formats.feedlist import read_feed_list
from feedhost.formats.item_json import entry_json
from feedhost.formats.limnoria import is_limnoria, read_limnoria
from feedhost.formats.opml import write_opml
from feedhost.model import Entry, Item
from feedhost.polling.parsed_feed import prepare
from feedhost.problems import FeedhostError
from feedhost.query.syntax import MAX_QUERY_LENGTH, parse_filter, parse_search
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content.packing import subject_of
from feedhost.store.search.fts5 import match_expression
from feedhost.store.search.index import is_indexed
from feedhost.updates import manifest
from tests.chat.test_irc_session import COMMANDS, WORDS, Peer
from tests.formats.test_feed import DATED, SAMPLES, URL, rss

ENTRY = Entry("1", "Café 日本", "https://a.org/1", "Ann", summary="<p>Text</p>", tags=("a",))
SOURCE = Subscription(**dict.fromkeys(Subscription.__struct_fields__) | {"name": "n", "url": URL})
INDEX = sqlite3.connect(":memory:", check_same_thread=False)
INDEX.execute("CREATE VIRTUAL TABLE words USING fts5(body, title, author, tag, tokenize='ascii')")


def feeds(data):
    try:
        document = parse_feed(data, URL)
    except FeedhostError:
        discover(data, URL, None)
        return
    prepare(document, ())
    for entry in filter(None, (*document.entries, document.unfinished)):
        shown = entry_json(entry)
        assert json.dumps(shown, ensure_ascii=False, allow_nan=False).encode()
        assert not re.search(r"[\0-\x1f]", entry.title or "")
        assert not (entry.link or "").lower().startswith(("javascript:", "data:", "file:"))
        for html in filter(None, (shown["summary"], shown["content"])):
            for element in etree.HTML(f"<p>{html}".encode()).iter():
                assert element.tag not in ("script", "style", "iframe", "form")
                assert not any(name.startswith("on") for name in element.attrib)


def queries(data):
    text = data.decode(errors="replace")[:MAX_QUERY_LENGTH]
    subject = subject_of(ENTRY, 0)
    if (query := parse_search(text)).root and is_indexed(query.root):
        INDEX.execute("SELECT 1 FROM words(?)", [match_expression(query.root)]).fetchall()
    subject.matches(query, "news", None)
    with suppress(FeedhostError):
        subject.matches(parse_filter(text), "news", "The news")


def templates(data):
    with suppress(FeedhostError):
        spans = render(data.decode(errors="replace"), Item(1, 1, 0, 0, None, ENTRY), SOURCE, "UTC")
        line = lines.compose(Line(spans), "bot!u@h", "#a", styled=True)
        assert re.fullmatch(rb"[^\0\r\n]{1,510}", f":bot!u@h PRIVMSG #a :{line}".encode())


def irc(data):
    welcome = not data.startswith(b"\n")
    peer = Peer("sasl", welcome=welcome, password="secret", owners=("account:b0ss",), rate=1000)
    if welcome:
        peer.queue("#a", "news")
    for line in data.split(b"\n"):
        peer.now += 3
        peer.tell(line)
    for event in peer.all(Write):
        assert re.fullmatch(rb"[^\0\r\n]{1,510}\r\n", event.data)
    if b"b0ss" not in data.lower():
        assert all(message.rights < Rights.OWNER for message in peer.all(Message))


def manifests(data):
    with suppress(FeedhostError):
        for release in manifest.read(data):
            assert not release.path.startswith("/") and ".." not in release.path.split("/")
            assert re.fullmatch("[0-9a-f]{64}", release.sha256)


def imports(data):
    with suppress(FeedhostError):
        if is_limnoria(data):
            read_limnoria(data)
        else:
            etree.fromstring(write_opml(read_feed_list(data).feeds))


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: list[bytes]
    words: str  # for mutations to insert


XML = '<![CDATA[ ]]> <!-- --> &amp; &#0; &#xD800; &lt; "" /> <!DOCTYPE xmlns= xmlns:a= '
RELEASE = manifest.Release("a", "1.0", range(1, 2), "Does", "Fixed", "bundles/a.zip", 9, "0" * 64)
TARGETS = {
    "feeds": Target(
        feeds,
        [
            *SAMPLES,
            rss(DATED, "<description>&lt;a href='x'>&lt;img src=y srcset='z 2x'></description>"),
            b"<base href='/a'><link rel=alternate type=application/rss+xml href=f><a href=rss>",
        ],
        XML + "<item> </item> <title> <link> <guid> <pubDate> <updated> <enclosure url= xml:base= "
        'type="html" mode="base64" <script> <iframe <svg> <math> onload= javascript: http://[ '
        '2026-12-01T09:00:00+01:00 9999 "date_published": "content_html": "authors": \\ud800 1e999',
    ),
    "queries": Target(
        queries,
        [b'a OR "b c"* -title:d after:2026-12-01 feed:news', "/ca.+é/ 日本 tag:c++".encode()],
        'OR AND NOT NEAR title: author: tag: feed: after: before: " * / \\C (?i) {1000} 0001 “',
    ),
    "templates": Target(
        templates,
        [b"[$feed_title] $bold${title}$reset $link $$", b"\x0304,01$summary\x0f $date $tags"],
        "$title $link ${ } $red $italic $id $feed_link $enclosure \x02 \x03 \x1f",
    ),
    "irc": Target(
        irc,
        [
            b"@account=x :x!u@h PRIVMSG #a :!help\n:s 353 bot = #a :@x +y\n:x!u@h MODE #a +o-v x y",
            b"\nAUTHENTICATE +\n:s 903 bot :ok\n:s 433 * bot :used\n:s 005 bot PREFIX=(ov)@+ :are",
        ],
        f"{COMMANDS} {WORDS} CHANMODES= CHANTYPES= CASEMAPPING= \x01VERSION\x01",
    ),
    "manifests": Target(manifests, [manifest.write([RELEASE])], XML + "../ +1 1!2.0rc1 &#10;"),
    "imports": Target(
        imports,
        [
            b'<opml><body><outline text="F"><outline xmlUrl="http://a.org/" htmlUrl="http://b.org"'
            b' category="a/b"/></outline></body></opml>',
            b'# list\nhttps://a.org/feed "~Title" Folder\nName: feed://b.org/rss\nc.org/x\n',
            (Path(__file__).parents[1] / "formats/limnoria.conf").read_bytes(),
        ],
        XML + "<outline </outline> xmlUrl= http://[ :99999 @ supybot. \\x \\u \\N{ \\: \\.",
    ),
}
