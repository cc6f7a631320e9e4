"""`apply` of a `dump` is the identity, whatever chat has set, and no output has a secret."""

import random
from contextlib import suppress

import pytest
from pytest_twisted import ensureDeferred

from feedhost.actions import lists, mix_following, mixing, rooms
from feedhost.actions.subscription_settings import set_filter, set_option
from feedhost.config import Config
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import rooms as stored_rooms
from feedhost.store.announcing import subscriptions
from feedhost.store.content import feeds, sharing
from feedhost.store.plugins import choices
from feedhost.store.readers import mixes
from feedhost.store.schema import metadata
from tests.store.conftest import new_url

ROOMS = [
    Room.parse(name)
    for name in ("console", "libera/#news", 'libera/#"ä.b\\', "work/dev@rooms.example", "~ann")
]
ADDRESSES = [
    ("https://a.example/feed.xml", ""),
    ("https://a.example/feed.xml", "Accept: text/xml\nX-Key: SECRETone"),
    ("https://B.example", ""),
    ("https://me:SECRETtwo@c.example/rss?format=atom&token=SECRETthree&u=7", ""),
    ("https://d.example/SECRETq7xW2pL9vKd/feed#SECRETfour", "Cookie: a=${SECRETfive}"),
    ("https://e.example/${odd}/$x", ""),
    ("https://f.example/club.xml", ""),
    ("plugin:forge/widget", ""),
]
NAMES = ["news", "news-2", "a.b", "новости", "all", "it's"]
QUERIES = ["rust", '"a b" -c', "title:/^\\[\\$\\]/ OR it's", "naïve 猫"]
OPTIONS = {
    "name": NAMES,
    "title": ["Off the wall", '"${A}" \\'],
    "template": ["${title} \x02$link\x1b\x7f", "\"'$title'\"", "default"],
    "interval": ["90m", "1.5s", "1w"],
    "announce": ["off"],
    "edits": ["on"],
    "notice": ["on", "off"],
    "digest": ["hourly", "daily", "off"],
    "private": ["on", "off"],
}
PLUGIN_SETTINGS = [
    ("forge", "hooks.widget", "SECRETsix"),
    ("forge", 'hooks."a.b"', '"[SECRET"'),
    ("forge", "hooks.digits", "12345"),
    ("relay", "ignore", "bot, ${other}"),
    ("unheard-of", "step", "3"),
    ("unheard-of", "where.urls", '["ntfy://SECRETseven", "2"]'),
]


def set_up(conn, dice, now):
    def follow(room):
        url, headers = dice.choice(ADDRESSES)
        asker = sharing.Asker(room, url.startswith("plugin") or dice.random() < 0.7, headers)
        feed, name = sharing.ensure(conn, asker, [url])[url], dice.choice(NAMES)
        if all(s.name != name and s.feed_id != feed.id for s in subscriptions.in_room(conn, room)):
            folders = dice.choice([{}, {"folder": "A/b", "other_folders": "C"}])
            sharing.join(conn, asker, [{"feed_id": feed.id, "name": name, **folders}], now)

    def mix():
        some = dice.sample(known := subscriptions.visible(conn, None), min(len(known), 2))
        made = mixes.Mix(dice.choice("pq"), dice.choice(["", "A mix"]), dice.choice([None, "x"]))
        mixing.save(conn, made, {each.feed_id: each.name for each in some}, now)

    def option(feed):
        key = dice.choice(list(OPTIONS))
        set_option(conn, feed, key, dice.choice(OPTIONS[key]), Config(), now)

    def setting(plugin, key, typed):
        choices.change_settings(conn, plugin, {key: typed})

    of_rooms = [
        lambda r: rooms.watch(conn, r, dice.choice(QUERIES), dice.choice([None, "al"]), 9, now),
        lambda r: rooms.watch(conn, r, dice.choice(QUERIES), None, 9, now, urgent=True),
        lambda r: rooms.set_quiet_hours(conn, r, dice.choice(["22-8", "0:30-1:00 UTC+2"]), now),
        lambda r: rooms.set_timezone(conn, r, "Buenos Aires", now),
        lambda r: rooms.set_digest(conn, r, dice.choice(["daily 0:00", "weekly sun 9:05"]), now),
        lambda r: rooms.pause(conn, r, dice.choice(["", "2h"]), now),
        lambda r: r.name and rooms.join(conn, r, dice.choice([None, "SECRETeight"])),
        lambda r: r.name and rooms.part(conn, r),
        lambda r: mix_following.follow(conn, r, "mix:p", now, trusted=True),
        lambda r: mix(),
        lambda r: setting(*dice.choice(PLUGIN_SETTINGS)),
        lambda r: choices.decide(conn, "forge", "network", dice.random() < 0.5),
    ]
    of_feeds = [
        *[option] * 5,
        lambda feed: set_filter(conn, feed, dice.choice(QUERIES)),
        lambda feed: rooms.pause_feed(conn, feed, dice.choice(["", "1d"]), now),
        lambda feed: lists.unsubscribe(conn, [feed], now),
    ]
    for _ in range(25):
        with suppress(FeedhostError):
            follow(dice.choice(ROOMS))
        with suppress(FeedhostError):
            dice.choice(of_rooms)(dice.choice(ROOMS[:-1]))
        with suppress(FeedhostError):
            if followed := [s for s in subscriptions.visible(conn, None) if not s.is_mix]:
                dice.choice(of_feeds)(dice.choice(followed))


def described(conn):
    """What is set, read without the code under test."""
    followed = [s for s in subscriptions.in_room(conn, None) if s.room != ROOMS[-1]]
    states = feeds.get(conn, [each.feed_id for each in followed])
    fields = "url title filter template interval announce edits notice digest folders"
    return {
        "feeds": {
            (s.room, s.name): (
                [getattr(s, name) for name in fields.split()],
                (states[s.feed_id].headers, int(s.paused_until or 0)),
                s.room.is_spoken_to and s.trusted,
            )
            for s in followed
        },
        "rooms": [
            (
                (r.key, r.joined is False, int(r.paused_until or 0), r.timezone),
                (r.quiet_from, r.quiet_until, r.digest_minute, r.digest_weekday),
                {(w.query, w.mention, w.urgent) for w in stored_rooms.watches_in(conn, [r.room])},
            )
            for r in stored_rooms.named(conn, ROOMS).values()
        ],
        "mixes": [(m.name, m.title, m.query, m.cap, m.public) for m in mixes.every(conn)],
        "plugins": [choices.of(conn, name) for name in ("forge", "unheard-of")],
    }


def of_the_web_user(conn):
    table = metadata.tables["subscriptions"]
    return conn.execute(table.select().filter_by(room=ROOMS[-1]).order_by("id")).all()


@pytest.mark.parametrize(("seed", "kind"), [(5, "sqlite"), (12, "sqlite"), (6, "postgres")])
@ensureDeferred
async def test_apply_of_a_dump_is_the_identity(new_site, seed, kind):
    dice = random.Random(seed)
    first, empty, other = await new_site(), await new_site(), await new_site(database=new_url(kind))
    for site in (first, other):
        site.do(set_up, dice, site.core.now())
    text, variables = first.dump()
    assert "SECRET" not in text

    before = first.rows()
    assert await first.apply(text, prune=True) == ([], [], [])
    assert first.rows() == before

    missing = "\n".join(await empty.refuses(text))
    assert all(f"variable {name} is not set" in missing for name in variables)
    report = await empty.apply(text, variables)
    assert "SECRET" not in str(report)
    assert empty.dump() == (text, variables)
    assert empty.do(described) == first.do(described)

    theirs = other.do(of_the_web_user)
    report = await other.apply(text, variables, prune=True)
    assert "SECRET" not in str(report)
    assert other.do(of_the_web_user) == theirs
    for part in ("feeds", "rooms", "mixes"):
        assert other.do(described)[part] == first.do(described)[part]
    for site in (empty, other):
        before = site.rows()
        assert await site.apply(text, variables, prune=True) == ([], [], [])
        assert site.rows() == before
