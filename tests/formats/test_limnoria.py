from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.formats.limnoria import (
    Announcement,
    Channel,
    LimnoriaBot,
    Network,
    is_limnoria,
    read_limnoria,
)
from feedhost.model import FeedRef

SAMPLE = Path(__file__).with_name("limnoria.conf").read_text()
TWO_NETWORKS = r"""
supybot.nick: bot
supybot.networks: One two
supybot.networks.One.servers: irc.one.org:6697 spare.one.org:6697
supybot.networks.One.channels: #A #b.c
supybot.networks.One.channels.key.#a: sesame
supybot.networks.One.sasl.password: SECRET
supybot.networks.two.servers: [::1]:6667
supybot.networks.two.ssl: False
supybot.networks.two.nick: other
supybot.networks.two.channels: #a
supybot.plugins.RSS.feeds: My-News idle
supybot.plugins.RSS.feeds.My-News: https://e.org/news
supybot.plugins.RSS.feeds.idle: https://e.org/idle
supybot.plugins.RSS.announce.#a: mynews
supybot.plugins.RSS.announce.\:one.#a: https://e.org/direct gone
supybot.plugins.RSS.announce.#left: idle
supybot.plugins.RSS.announceFormat.#a: $title \
      $link
supybot.plugins.RSS.announceFormat.\:two: '\\x02$title '
supybot.plugins.RSS.notice.\:one.#a: True
supybot.plugins.RSS.keywordWhitelist: rust
supybot.plugins.RSS.keywordWhitelist.\:two.#a:
supybot.plugins.RSS.waitPeriod: 1800
supybot.plugins.RSS.sortFeedItems: oldestFirst
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_that_limnoria_wrote(encoding, newline):
    data = SAMPLE.replace("\n", newline).encode(encoding)
    site, words = "http://127.0.0.1:16631", ("bar", "foo")
    template = "\x02$feed_title\x02: $title é"
    assert is_limnoria(data)
    assert read_limnoria(data) == LimnoriaBot(
        [Network("local", "irc://127.0.0.1:16611", "bot", (Channel("#t"),))],
        [
            Announcement("local", "#t", "c", f"{site}/c", template, blacklist=words, wait=60),
            Announcement("local", "#t", None, f"{site}/anon.xml?x=1", blacklist=words, wait=3),
        ],
        [],
        [],
    )


def test_the_narrowest_setting_wins_and_losses_are_noted():
    bot = read_limnoria(TWO_NETWORKS.encode())
    assert bot.networks == [
        Network(
            "One", "ircs://irc.one.org:6697", "bot", (Channel("#A", "sesame"), Channel("#b.c"))
        ),
        Network("two", "irc://[::1]:6667", "other", (Channel("#a"),)),
    ]
    shared = {"template": "$title $link", "whitelist": ("rust",), "notice": True}
    assert bot.announcements == [
        Announcement("One", "#A", None, "https://e.org/direct", **shared),
        Announcement("One", "#A", "My-News", "https://e.org/news", **shared),
        Announcement("two", "#a", "My-News", "https://e.org/news", "\x02$title "),
    ]
    assert bot.unannounced == [FeedRef("https://e.org/idle", "idle")]
    assert bot.notes == [
        "network One: only the first of its servers is carried",
        "network One: its SASL password is not carried",
        "One/#A announces gone, which is not a feed",
        "#left has feeds to announce, but the bot does not join it",
        "the setting sortFeedItems is not carried",
    ]


def test_a_list_of_addresses_is_not_a_registry():
    assert not is_limnoria(b"https://supybot.example/feed\nsupybot.example.org:8080/feed\n")


@given(st.integers(0, len(TWO_NETWORKS)), st.text("\\:.#'\n xU0", max_size=5))
def test_a_damaged_file_keeps_its_passwords_out_of_the_notes(place, scrap):
    bot = read_limnoria((TWO_NETWORKS[:place] + scrap + TWO_NETWORKS[place:]).encode())
    assert "SECRET" not in repr(bot.notes)
