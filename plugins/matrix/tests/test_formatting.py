import importlib
import json

import pytest

from feedhost.sdk import Line, Span
from feedhost.sdk.testing import FakeHost

US = "@bot:example.org"
PILL = '<a href="https://matrix.to/#/%40bot%3Aexample.org">News &amp; more</a>'
REPLY = {"m.in_reply_to": {"event_id": "$1"}}


@pytest.fixture(scope="module")
def formatting():
    return importlib.import_module(".formatting", FakeHost(__file__).module.__name__)


def write(formatting, *spans):
    return formatting.write(Line("id", spans, notice=True), lambda user: "Al <i>")


def test_text_stays_text_and_mentions_nobody(formatting):
    link = 'https://example.org/?a=1&b="2"'
    spans = Span("<b>@room</b>", bold=True, color=4), Span(f" {US} "), Span(link, keep=True)
    escaped = "https://example.org/?a=1&amp;b=&quot;2&quot;"
    assert write(formatting, *spans, Span("javascript:x", keep=True)) == {
        "msgtype": "m.notice",
        "body": f"<b>@room</b> {US} {link}javascript:x",
        "format": "org.matrix.custom.html",
        "formatted_body": '<span data-mx-color="#ff0000"><b>&lt;b&gt;@room&lt;/b&gt;</b></span>'
        f' {US} <a href="{escaped}">{escaped}</a>javascript:x',
        "m.mentions": {},
    }


def test_a_mention_is_a_pill_and_no_notice(formatting):
    assert write(formatting, Span("@al:example.org", mention=True), Span(": rain")) == {
        "msgtype": "m.text",
        "body": "Al <i>: rain",
        "format": "org.matrix.custom.html",
        "formatted_body": '<a href="https://matrix.to/#/@al:example.org">Al &lt;i&gt;</a>: rain',
        "m.mentions": {"user_ids": ["@al:example.org"]},
    }


@pytest.mark.parametrize("character", ['"', "😀", "\\"])
def test_a_long_line_fits_an_encrypted_event_and_keeps_its_link(formatting, character):
    link = "https://example.org/" + "a" * 300
    content = write(formatting, Span(character * 10**5 + " ", bold=True), Span(link, keep=True))
    assert content["body"].endswith(f"{character}… {link}")
    assert len(json.dumps(content, ensure_ascii=False).encode()) * 4 / 3 < 60_000


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ({"body": "News & more: help", "formatted_body": f"{PILL}: help"}, "nick: help"),
        ({"body": "News & more help", "formatted_body": f"<p>{PILL} help</p>"}, "nick: help"),
        ({"body": f"[{US}](https://matrix.to/#/{US}) help", "formatted_body": PILL}, "nick: help"),
        ({"body": f"{US} help"}, "nick: help"),
        ({"body": f"{US}: help"}, "nick: help"),
        ({"body": f"{US}.uk: help"}, f"{US}.uk: help"),
        ({"body": f"{US}:8448 help"}, f"{US}:8448 help"),
        ({"body": "herald, help"}, "nick: help"),
        ({"body": "Herald is quick"}, "Herald is quick"),
        ({"body": "ask News & more", "formatted_body": f"ask {PILL}"}, "ask News & more"),
        ({"body": "> <@a:b> !remove x\n> y\n\n!help", "m.relates_to": REPLY}, "!help"),
        ({"body": "> my own quote\n\nso", "m.relates_to": REPLY}, "> my own quote\n\nso"),
        (
            {
                "body": f"> <{US}> a line\n\nNews & more help",
                "formatted_body": f"<mx-reply>{PILL} a line</mx-reply>{PILL} help",
                "m.relates_to": REPLY,
            },
            "nick: help",
        ),
        ({"body": "* !help", "m.relates_to": {"rel_type": "m.replace"}}, None),
        ({"body": "!help", "msgtype": "m.notice"}, None),
        ({"body": "!help.png", "msgtype": "m.image"}, None),
    ],
)
def test_what_was_meant(formatting, content, text):
    assert formatting.read({"msgtype": "m.text"} | content, US, "Herald", "nick") == text
