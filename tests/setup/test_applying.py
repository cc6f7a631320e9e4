"""Files as people write them."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pytest_twisted import ensureDeferred

from feedhost.actions import rooms
from feedhost.actions.naming import one_named
from feedhost.actions.subscription_settings import set_filter
from feedhost.config import ChatSettings
from feedhost.formats.toml_text import key_lines, spell, spell_key
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import feeds
from feedhost.store.plugins import choices

NEWS = Room.parse("libera/#news")
LWN = '[feeds.lwn]\nurl = "https://lwn.example/rss"\nrooms = ["libera/#news"]\n'


def addresses(site):
    followed = site.do(subscriptions.in_room, None)
    states = site.do(feeds.get, [each.feed_id for each in followed])
    return {each.name: (each.url, states[each.feed_id].headers) for each in followed}


@ensureDeferred
async def test_the_difference_is_shown_and_only_a_prune_removes(site):
    text = '[rooms."libera/#News"]\nquiet = "22-8"\n' + LWN + 'interval = "120m"\n'
    changes = [
        '+ libera/#news: feed lwn https://lwn.example/rss, interval = "2h"',
        '~ libera/#news: quiet = "22:00-08:00", was "off"',
        "+ libera/#news: joined",
    ]
    before = site.rows()
    assert (await site.apply(text, dry_run=True)).changes == changes
    assert site.rows() == before
    assert (await site.apply(text)).changes == changes
    site.do(set_filter, site.do(one_named, NEWS, "lwn"), "rust")
    site.do(rooms.watch, NEWS, "CVE*", None, 9, 0)
    left_out = ['- libera/#news: feed lwn: filter = "rust"', '- libera/#news: watch "CVE*"']
    assert await site.apply(text) == ([], left_out, [])
    assert await site.apply(text, prune=True) == (left_out, [], [])
    assert await site.apply(text) == ([], [], [])
    with pytest.raises(FeedhostError, match="would remove everything"):
        await site.apply("# nothing\n", prune=True)


@ensureDeferred
async def test_a_feed_keeps_its_row_through_a_new_name_or_a_new_address(site):
    other = LWN.replace("lwn", "blog")
    await site.apply(LWN + other)
    ids = {each.url: each.id for each in site.do(subscriptions.in_room, NEWS)}
    swapped = LWN.replace("feeds.lwn", "feeds.blog") + other.replace("feeds.blog", "feeds.lwn")
    assert len((await site.apply(swapped)).changes) == 2
    assert site.do(one_named, NEWS, "blog").id == ids["https://lwn.example/rss"]
    await site.apply(swapped.replace("lwn.example", "new.example"))
    assert site.do(one_named, NEWS, "https://new.example/rss").id == ids["https://lwn.example/rss"]


@ensureDeferred
async def test_a_feed_that_moved_by_itself_still_matches(site):
    text = LWN + 'announce = false\n[rooms."libera/#news"]\nwatches = ["CVE*"]\n'
    await site.apply(text)
    [feed] = site.do(feeds.scheduled)
    assert feed.live
    site.do(feeds.save, [(feed, replace(feed, url="https://new.example/", moved=True))])
    assert await site.apply(text, prune=True) == ([], [], [])


@ensureDeferred
async def test_a_permission_is_granted_only_as_listed(site, tmp_path):
    text = f'[plugins.notify]\ninstalled = false\ndeny = "network"\nallow = "read:{tmp_path}"\n'
    assert len((await site.apply(text)).changes) == 2
    chosen = site.do(choices.of, "notify")
    assert (chosen.allowed, chosen.denied) == ({f"read:{tmp_path}"}, {"network"})
    await site.apply("[plugins.notify]\ninstalled = false", prune=True)
    chosen = site.do(choices.of, "notify")
    assert (chosen.allowed, chosen.denied) == (set(), {"network"})


@ensureDeferred
async def test_what_was_given_by_a_reference_is_never_shown(site):
    (site.core.home.path / "key").write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
    text = (
        '[feeds.a]\nurl = "https://me:${PASSWORD}@a.example/"\nheaders = ["Accept: ${file:key}"]\n'
        'rooms = ["console"]\n\n[feeds.b]\nurl = "${CLUB}"\nrooms = ["console"]\n'
    )
    variables = {"PASSWORD": "a/b#c", "CLUB": "https://b.example/plain/words"}
    shown = str(await site.apply(text, variables))
    assert addresses(site) == {
        "a": ("https://me:a%2Fb%23c@a.example/", "Accept: open sesame"),
        "b": (variables["CLUB"], ""),
    }
    assert site.dump().text.endswith(text)
    assert (await site.apply(text)).changes == []
    shown += str(await site.apply(text, variables | {"CLUB": "https://b.example/other/words"}))
    shown += str(await site.refuses(text, variables | {"CLUB": "b example/words"}))
    assert "url ${CLUB}, was https://b.example/***" in shown
    assert not [word for word in ("words", "sesame", "b#c", "%23") if word in shown]


@ensureDeferred
async def test_a_stored_secret_is_not_sent_to_another_server(site):
    header = 'headers = "X-Key: ${KEY}"\n'
    await site.apply(LWN.replace("/rss", "/rss?token=${T}") + header, {"KEY": "k", "T": "t"})
    elsewhere = LWN.replace("lwn.example", "other.example")
    assert "KEY is not set" in (await site.refuses(elsewhere + header))[0]
    assert "T is not set" in (await site.refuses(elsewhere.replace("/rss", "/rss?token=${T}")))[0]
    assert "headers = []" in (await site.refuses(elsewhere))[0]


MISTAKES = {
    LWN + 'fliter = "x"': "line 4: feeds.lwn.fliter: there is no such key; did you mean filter?",
    "\n[feed.lwn]\nurl = 1": "line 2: feed: there is no such key; did you mean feeds?",
    "[[feeds]]\nurl = 1": "line 1: feeds: expected a table",
    LWN + "interval = 30": "line 4: feeds.lwn.interval: expected text in quotes",
    LWN + 'template = "$titel"': "line 4: feeds.lwn.template: ",
    LWN + '[feeds.lwn.in."libera/#dev"]': 'line 4: feeds.lwn.in."libera/#dev": this feed\'s rooms',
    LWN + LWN.replace("feeds.lwn", "feeds.b"): "line 6: feeds.b.rooms: libera/#news would follow",
    LWN.replace("libera", "liberra"): "line 3: feeds.lwn.rooms: there is no network called liberra",
    LWN.replace("rooms", "#"): "line 1: feeds.lwn: nobody follows this feed",
    LWN.replace("rss", "${oops"): "line 2: feeds.lwn.url: a secret is written ${VARIABLE}",
    LWN.replace("https://lwn.example/rss", "mix:p"): "line 2: feeds.lwn.url: ",
    LWN + '[mixes.p]\nfeeds = [\n  "lwn", # ]\n\n  "lnw",\n]': "line 8: mixes.p.feeds: a mix lists",
    LWN + '[mixes.p]\nfeeds = "lwn"\ncap = 0': "line 6: mixes.p.cap: the most items",
    '[rooms.console]\nwatches = ["a",\n  { qeury = "b" }]': "line 3: rooms.console.watches.qeury",
    '[rooms.console]\ntimezone = "Berlim"': "line 2: rooms.console.timezone: there is no time zone",
    '[rooms.console]\nquiet = "1-2 Berlin"': 'timezone = "Berlin"',
    "[plugins.forge.settings]\nhoks.a = 'b'": "line 2: plugins.forge.settings.hoks.a: there is no",
    "[plugins.forge]\npolicy = 'pin'": "line 2: plugins.forge.policy: a policy is auto, ask or",
    "[plugins.forge]\nversion = '0.1'": "line 2: plugins.forge.version: only ",
    "[plugins.matrix]": 'write allow = ["network"] or deny = ["network"]',
}


@ensureDeferred
async def test_a_mistake_is_refused_with_its_line(new_site):
    site = await new_site(chat={"libera": ChatSettings(url="ircs://irc.example")})
    for text, expected in MISTAKES.items():
        [problem] = await site.refuses(text.replace("\n", "\r\n"))
        assert expected in problem


VALUES = st.recursive(
    st.text(st.sampled_from("a'\"\\\n#[],{\x1b\x7f\u2028\U000e0001é")) | st.booleans(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=5,
)


@settings(max_examples=30)
@given(st.dictionaries(st.text(max_size=3), VALUES, max_size=4))
def test_values_are_read_as_they_were_spelt(table):
    text = "".join(f"{spell_key(key)} = {spell(value)}\n" for key, value in table.items())
    assert tomllib.loads(text) == table
    lines = key_lines(text)
    assert [lines[key,] for key in table] == list(range(1, len(table) + 1))
