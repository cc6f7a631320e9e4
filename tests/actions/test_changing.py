"""A feed's address changes, and a subscription ends and resumes, with nothing lost or repeated."""

import base64
import random
from contextlib import asynccontextmanager
from email.utils import formatdate
from urllib.parse import parse_qs, urlsplit

import pytest
from pytest_twisted import ensureDeferred
from sqlalchemy import select
from twisted.internet import reactor

from feedhost.actions import (
    changing,
    item_lists,
    lists,
    merging,
    mixing,
    own_filters,
    plugin_feeds,
    search,
    subscription_settings,
    user_feeds,
)
from feedhost.actions.changing import Wish, change_address
from feedhost.actions.item_lists import Place
from feedhost.actions.subscribing import subscribe, subscribe_or_resume
from feedhost.config import Config, FetchSettings
from feedhost.config.duration import DAY
from feedhost.config.home import Home
from feedhost.model import Document, Entry, FeedRef
from feedhost.polling.deciding import decide
from feedhost.polling.recording import record
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.service.wiring import open_core
from feedhost.store.announcing import outbox, subscriptions
from feedhost.store.announcing.outbox import UNSENT, Kind
from feedhost.store.content import feeds, history, hubs, items
from feedhost.store.engine.rows import columns
from feedhost.store.readers import mixes, read_state
from feedhost.store.readers.mixes import Mix
from feedhost.store.readers.unread_counts import UnreadCounts
from feedhost.store.readers.users import User
from feedhost.store.schema.readers import users
from feedhost.store.search import redacted
from tests.servers.web import WebServer
from tests.store.conftest import KINDS, new_url

ONE, TWO, THREE = (Room.parse(f"net/#{name}") for name in ("one", "two", "three"))
ANN = Room.parse("~ann")


class Publisher:
    """One journal at many addresses. Each spells ids and links its own way, and has own items."""

    def __init__(self, web, other, style="full"):
        self.web, self.other, self.style = web, other, style
        self.posts = []  # a title, and the one token that shows it, if any
        self.asked = []
        web.fallback = other.fallback = self.answer

    def url(self, token):
        server = self.other if token.startswith("far") else self.web
        return server.url(f"/feed?token={token}")

    def publish(self, token=None):
        self.posts.append((f"post{len(self.posts)}", token))
        return self.posts[-1][0]

    def listed(self, token):
        return [title for title, only in self.posts if only in (None, token)]

    def answer(self, visit):
        self.asked.append(dict(visit.headers))
        (token,) = parse_qs(urlsplit(visit.path).query)["token"]
        if token == "wrong" or visit.headers["X-Key"] == "wrong":
            return "", 403
        entries = "".join(self.entry(title, token) for title in reversed(self.listed(token)))
        return f"<rss><channel><title>Journal</title>{entries}</channel></rss>"

    def entry(self, title, token):
        date = formatdate(1_700_000_000 + int(title[4:]) * 60, usegmt=True)
        parts = {
            "title": f"<title>{title}</title>",
            "date": f"<pubDate>{date}</pubDate>",
            "text": f"<description>{title} for {token}</description>",
        }
        left_out = {"full": (), "bare": ("date", "text"), "untitled": ("title",)}[self.style]
        said = "".join(xml for part, xml in parts.items() if part not in left_out)
        link = f"https://{token}.example/{title}"
        return f"<item><guid>{token}-{title}</guid><link>{link}</link>{said}</item>"


def title_of(item):
    return item.entry.link.rpartition("/")[2]


class Rig:
    def __init__(self, core, publisher):
        self.core, self.publisher = core, publisher
        self.read, self.write = core.store.read, core.store.write

    async def add(self, room, token, trusted=False, **options):
        url = self.publisher.url(token)
        return await subscribe(self.core, room, url, trusted=trusted, name="j", **options)

    async def of(self, room):
        return (await self.read(subscriptions.by_name, room, "j"))[0]

    async def change(self, room, token="", by_owner=False, **wish):
        url = token and self.publisher.url(token)
        followed = [await self.of(room)]
        return await change_address(
            self.core, followed, Wish(url, **wish), trusted=False, by_owner=by_owner
        )

    async def leave(self, room, ago=0, by_room=True):
        await self.write(lists.unsubscribe, [await self.of(room)], self.core.now() - ago, by_room)

    async def hear(self, room):
        """Takes all that waits for the room."""

        def write(conn):
            said = []
            while row := outbox.first_due(conn, room, self.core.now(), False):
                assert row.kind == Kind.ITEM
                said += map(title_of, items.get(conn, [row.item_id]))
                outbox.mark_sent(conn, row, self.core.now())
            return said

        return await self.write(write)

    async def stored(self, room):
        ids = await self.read(subscriptions.feed_ids, room)
        return await self.read(items.latest, ids, 1000)

    async def titles(self, room):
        return sorted(map(title_of, await self.stored(room)))


@asynccontextmanager
async def rig(tmp_path, style="full", kind="sqlite"):
    config = Config(fetch=FetchSettings(allow_private=("127.0.0.1/32",)), database=new_url(kind))
    with WebServer() as web, WebServer() as other:
        async with open_core(reactor, Home(tmp_path), config, daemon=False) as core:
            yield Rig(core, Publisher(web, other, style))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(history, "ITEMS_AT_ONCE", 3)


@pytest.mark.parametrize(
    ("seed", "style", "kind"),
    [
        (0, "full", "sqlite"),
        (1, "bare", "sqlite"),
        (2, "untitled", "sqlite"),
        (3, "full", "postgres"),
    ],
)
@ensureDeferred
async def test_soak_each_room_hears_each_item_once_and_nobody_elses(
    tmp_path, seed, style, kind, soak
):
    chance, tokens = random.Random(seed), ["first", "second", "faraway"]
    async with rig(tmp_path, style, kind) as r:
        publisher, core = r.publisher, r.core
        publisher.publish()
        at, away, seen, owed, heard = {}, set(), {}, {}, {}

        def reads(room):
            new = [each for each in publisher.listed(at[room]) if each not in seen[room]]
            seen[room].update(new)
            owed[room] += new

        async def poll():
            await core.poller.refresh()
            for room in at.keys() - away:
                reads(room)

        for _ in range(200 if soak else 30):
            room, token = chance.choice([ONE, TWO, THREE]), chance.choice(tokens)
            step = chance.choice(["publish", "publish", "change", "apply", "leave", "hear"])
            if room not in at:
                await r.add(room, "first")
                at[room], owed[room], heard[room] = "first", [], []
                seen[room] = set(publisher.listed("first"))
            elif step == "publish":
                publisher.publish()
                if chance.random() < 0.5:
                    await poll()
            elif room in away:
                typed = chance.choice(["j", publisher.url(at[room])])
                assert (await subscribe_or_resume(core, room, typed, trusted=False)).resumed
                away.remove(room)
            elif step == "leave":
                await r.leave(room)
                away.add(room)
            elif step == "hear":
                heard[room] += await r.hear(room)
            else:
                at[room] = token
                if step == "change":
                    await r.change(room, token)
                else:
                    await r.write(
                        changing.take_address, [await r.of(room)], publisher.url(token), "", 0
                    )
            # An item of this address alone, at a moment when all who are there are listening.
            if step in ("change", "apply") and all(at[each] != at[room] for each in away):
                await poll()
                publisher.publish(at[room])
                await poll()
        for room in list(away):
            await subscribe(core, room, "j", trusted=False)
            away.remove(room)
        await poll()
        for room in at:
            assert sorted(heard[room] + await r.hear(room)) == sorted(owed[room]) != []
            assert await r.titles(room) == sorted(seen[room])


@ensureDeferred
async def test_going_back_to_an_address_replays_nothing_where_only_times_agree(tmp_path):
    async with rig(tmp_path, "untitled") as r:
        r.publisher.publish("first")
        r.publisher.publish()
        await r.add(ONE, "first")
        await r.change(ONE, "second")
        await r.change(ONE, "first")
        assert (await r.hear(ONE), await r.titles(ONE)) == ([], ["post0", "post1"])


@pytest.mark.parametrize(("shared", "kind"), [(False, "sqlite"), *((True, k) for k in KINDS)])
@ensureDeferred
async def test_a_reader_keeps_marks_flags_search_and_mixes(tmp_path, shared, kind):
    async with rig(tmp_path, kind=kind) as r:
        for _ in range(8):
            r.publisher.publish()
        made = await r.add(ANN, "first")
        if shared:
            await r.add(ONE, "first")
        ids = {title_of(item): item.id for item in await r.stored(ANN)}

        def prepare(conn):
            ann = conn.scalar(users.insert().values(name="ann", room=ANN).returning(users.c.id))
            read_state.mark_all_read(conn, ann, [made.feed_id], ids["post2"])
            read_state.mark_read(conn, ann, made.feed_id, ids["post5"])
            read_state.set_flag(conn, ann, ids["post1"], True, 0)
            mixing.save(conn, Mix("mine", "", user_id=ann), {made.feed_id: "j"}, 0)
            return ann

        def published(conn):
            return {post.item.entry.id for post in merging.merge(conn, mixes.get(conn, "mine"))}

        ann = await r.write(prepare)
        mixed = await r.read(published)
        r.publisher.posts[:2] = [("post0", "first"), ("post1", "first")]  # no longer listed
        r.publisher.publish("faraway")
        changed = (await r.change(ANN, "faraway")).subscription
        assert (changed.feed_id != made.feed_id) == shared and changed.id == made.id

        names = {item.id: title_of(item) for item in await r.stored(ANN)}
        states = await r.read(read_state.states, ann, names)
        assert sorted(names[i][4:] for i in states if states[i][0]) == list("34678")
        assert [names[i] for i in states if states[i][1]] == ["post1"]
        assert await r.read(read_state.count_flags, ann) == 1
        while await r.write(redacted.catch_up):
            pass
        assert [names[i] for i in await r.read(search.search, ANN, "post0", 9)] == ["post0"]
        assert await r.read(subscriptions.feed_ids, Room.of_mix("mine")) == {changed.feed_id}
        assert len(mixed) == 8 and mixed < await r.read(published)
        if shared:
            assert "faraway" not in repr([await r.of(ONE), await r.stored(ONE)])
        # Neither address gives a newcomer what only the other had.
        await r.add(TWO, "faraway")
        await r.add(THREE, "first")
        assert "post0" not in await r.titles(TWO) and "post8" not in await r.titles(THREE)


@ensureDeferred
async def test_a_room_that_may_come_back_sees_nothing_of_the_new_address(tmp_path):
    async with rig(tmp_path) as r:
        r.publisher.publish()
        for room in (ONE, TWO):
            await r.add(room, "first")
        await r.leave(TWO)
        r.publisher.publish("second")
        await r.change(ONE, "second")
        back = await subscribe(r.core, TWO, "j", trusted=False)
        assert back.url == r.publisher.url("first") and await r.titles(TWO) == ["post0"]


@ensureDeferred
async def test_a_line_in_flight_and_a_poll_under_way_do_no_harm(tmp_path):
    async with rig(tmp_path) as r:
        r.publisher.publish()
        for room in (ONE, TWO):
            await r.add(room, "first")
        waiting = [r.publisher.publish() for _ in range(5)]
        await r.core.poller.refresh()
        in_flight = await r.read(outbox.first_due, ONE, r.core.now(), False)
        feed_id = (await r.change(ONE, "second")).subscription.feed_id
        await r.write(outbox.mark_sent, in_flight, r.core.now())
        rows = [row for row in await r.read(outbox.rows, UNSENT) if row.room == ONE]
        assert {i.feed_id for i in await r.read(items.get, rows[0].item_ids)} == {feed_id}
        assert await r.hear(ONE) == waiting[1:]

        r.publisher.publish("second")
        feed = (await r.read(feeds.get, [feed_id]))[feed_id]
        fetched = await r.core.fetcher.fetch(feed)
        poll = await decide(r.core.reactor, r.core.store, r.core.plugins, feed, fetched)
        wanted = hubs.Wanted(feed_id, feed.url, "https://hub.example/", feed.url)
        await r.write(hubs.add, wanted, "https://bot.example", True, 0)
        await r.change(ONE, "third")
        assert await r.write(record, [poll], r.core.now(), 60) == []
        assert await r.read(hubs.of_feed, feed_id) is None


@ensureDeferred
async def test_credentials_stay_with_their_origin_and_their_owner(tmp_path):
    async with rig(tmp_path) as r:
        r.publisher.publish()

        def sent():
            last = {name.lower(): value for name, value in r.publisher.asked[-1].items()}
            login = base64.b64decode(last.get("authorization", "")[6:]).decode()
            return login, last.get("x-key"), last.get("x-more")

        await r.add(ONE, "first", trusted=True, headers="X-Key: operators")
        said = (await r.change(ONE, user="me", password="p@ss/w:rd", headers=("X-More: 1",))).text
        assert sent() == ("me:p@ss/w:rd", "operators", "1")
        assert "operators" not in said and "w:rd" not in said and "%3Ard" not in said
        await r.change(ONE, password="other", headers=("x-more:",))
        assert sent() == ("me:other", "operators", None)
        await r.change(ONE, "second", by_owner=True)
        assert sent() == ("me:other", "operators", None)
        said = (await r.change(ONE, "third", headers=("X-More: 2",))).text
        assert sent() == ("", None, "2") and "the header X-Key and the password" in said
        await r.change(ONE, "fourth")
        assert sent() == ("", None, "2")
        await r.change(ONE, "faraway", by_owner=True)
        assert sent() == ("", None, None)


@ensureDeferred
async def test_a_refused_change_changes_nothing(tmp_path):
    async with rig(tmp_path) as r:
        r.publisher.publish()
        await r.add(ONE, "first")
        await subscribe(r.core, ONE, r.publisher.url("second"), trusted=False, name="other")
        await r.write(
            subscription_settings.set_option, await r.of(ONE), "private", "on", r.core.config, 0
        )
        before = await r.of(ONE)
        for wish, why in {
            Wish(r.publisher.url("wrong")): "nothing was changed: .*403",
            Wish(headers=("X-Key: wrong",)): "nothing was changed: .*403",
            Wish(r.publisher.url("second")): "followed here already, as other",
            Wish("plugin:forge/widget"): "plugin's feed",
            Wish(headers=("X-Key:",)): "no header of that name",
            Wish(headers=("no colon",)): "a header is one line",
        }.items():
            with pytest.raises(FeedhostError, match=why) as refusal:
                await change_address(r.core, [before], wish, trusted=False)
            assert "/feed" not in str(refusal.value) and await r.of(ONE) == before


@ensureDeferred
async def test_undoing_brings_back_the_settings_but_not_what_the_operator_took(tmp_path):
    async with rig(tmp_path) as r:
        r.publisher.publish()
        made = await r.add(ONE, "first", trusted=True, headers="X-Key: operators")
        await r.write(subscriptions.change, made.id, template="$title", filter="post*", title="T")
        await r.leave(ONE, ago=29 * DAY)
        back = await subscribe(r.core, ONE, "J", trusted=False)
        assert (back.template, back.filter, back.title) == ("$title", "post*", "T")

        await r.leave(ONE, by_room=False)
        with pytest.raises(FeedhostError, match="the operator removed j"):
            await subscribe(r.core, ONE, "j", trusted=False)
        assert (await subscribe(r.core, ONE, "j", trusted=False, by_owner=True)).title == "T"

        await r.leave(ONE, ago=31 * DAY)
        r.publisher.publish()
        assert (await r.add(ONE, "first", headers="X-Key: operators")).filter is None
        assert await r.read(outbox.rows) == []


@pytest.mark.parametrize("kind", KINDS)
@ensureDeferred
async def test_an_own_filter_hides_from_lists_and_counts_alike(tmp_path, kind):
    async with rig(tmp_path, kind=kind) as r:
        for _ in range(5):
            r.publisher.publish()
        feed_id = (await r.add(ANN, "first")).feed_id
        await r.add(ONE, "first")
        await r.write(
            lambda conn: conn.execute(users.insert().values(name="ann", room=ANN)).close()
        )
        ann = User(*(await r.read(lambda conn: conn.execute(select(*columns(users, User))).one())))

        def shown(conn, only_unread=True):
            followed = UnreadCounts().of(conn, ann)
            page = item_lists.newest(conn, ann, followed, Place(), 9, 0, only_unread=only_unread)
            assert followed[0].unread == sum(each.unread for each in page.items)
            return "".join(title_of(each.item)[4:] for each in page.items)

        for item in await r.stored(ANN):
            if title_of(item) in ("post1", "post2"):
                await r.write(read_state.mark_read, ann.id, feed_id, item.id)
        await user_feeds.set_own(r.core, ann, feed_id, "", "title:/[0135]$/")
        assert (await r.read(shown), await r.read(shown, False)) == ("30", "310")
        r.publisher.publish(), r.publisher.publish()
        feed_id = (await r.change(ANN, "second")).subscription.feed_id
        assert await r.read(shown) == ""  # none has been judged yet
        await own_filters.catch_up(r.core, ann.id, feed_id)
        assert await r.read(shown) == "530"
        await user_feeds.set_own(r.core, ann, feed_id, "", "")
        assert await r.read(shown) == "65430"


@ensureDeferred
async def test_the_operators_trust_does_not_pass_to_whoever_changes_the_address(tmp_path):
    with WebServer() as web:
        publisher = Publisher(web, web)
        publisher.publish()
        async with open_core(reactor, Home(tmp_path), Config(), daemon=False) as core:
            r = Rig(core, publisher)
            await r.add(ONE, "first", trusted=True)
            for wish in ({"token": "second", "by_owner": True}, {"headers": ("X-Key: mine",)}):
                with pytest.raises(FeedhostError, match="private address"):
                    await r.change(ONE, **wish)
            assert len(publisher.asked) == 1


@ensureDeferred
async def test_a_plugins_feed_moves_to_an_address_and_goes_on_for_others(tmp_path):
    async with rig(tmp_path) as r:
        entry = Entry(id="1", title="post0", link="https://ci.example/post0")
        await plugin_feeds.emit(
            r.core, "ci", "j", Document(entries=(entry,)), private=True, from_item_hook=True
        )
        for room in (ONE, TWO):
            await r.write(lists.import_feeds, room, [FeedRef("plugin:ci/j")], 0, trusted=True)
        r.publisher.publish(), r.publisher.publish()
        assert (await r.change(ONE, "first")).subscription.feed_private
        assert (await r.hear(ONE), await r.titles(ONE)) == (["post1"], ["post0", "post1"])
        assert await r.titles(TWO) == ["post0"]


@ensureDeferred
async def test_a_room_comes_back_to_a_mix(tmp_path):
    async with rig(tmp_path) as r:
        r.publisher.publish()
        names = {(await r.add(TWO, "first")).feed_id: "journal"}
        await r.write(mixing.save, Mix("planet", "", public=True), names, 0)
        made = await subscribe(r.core, ONE, "mix:planet", trusted=False, name="j")
        await r.write(subscriptions.change, made.id, template="$title")
        await r.leave(ONE)
        missed = r.publisher.publish()
        await r.core.poller.refresh()
        assert (await subscribe(r.core, ONE, "j", trusted=False)).template == "$title"
        assert await r.hear(ONE) == await r.hear(TWO) == [missed]
