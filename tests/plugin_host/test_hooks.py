import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from pytest_twisted import ensureDeferred
from twisted.internet.defer import Deferred

from feedhost.chat.network import Offline
from feedhost.model import Document, Enclosure, Entry, Item, Place
from feedhost.plugin_host import conversion
from feedhost.plugin_host.hooks import Widget
from feedhost.plugin_host.registry import PluginFailed
from feedhost.plugin_host.services import FeedInfo
from feedhost.sdk import limits

FEED = FeedInfo("blog", "https://me:secret@example.org/feed", "Blog")
FULL = Entry(
    id="1",
    title="One",
    link="https://example.org/1",
    published=1700000000,
    content="<p>rich</p>",
    base="https://example.org/",
    tags=("a",),
    enclosures=(Enclosure("https://example.org/1.mp3", "audio/mpeg", 5),),
    place=Place(1.0, 2.0),
    fields=(("person", "Ann"),),
)
ITEM = Item(7, 1, 0, 0, None, FULL)


@ensureDeferred
async def test_item_hooks_change_and_drop_in_batches_and_in_turn(rig):
    await rig.install("""
        @plugin.before_store()
        def first(feed, items):
            for item in items:
                if item.title == "spam":
                    item.drop()
                elif item.id == "1":
                    item.id, item.title = "2", " New\\ntitle\\x03"
                    item.link, item.comments = "/x?utm_source=y", "javascript:alert(1)"
                    item.tags += [feed.url, "a"]
            items.reverse()

        @plugin.before_store(markers="rich")
        def second(feed, items):
            items[0].fields.append(("seen", f"{len(items)} {items[0].title}"))
    """)
    plain = [Entry(title=str(number)) for number in range(150)]
    assert rig.registry.hooks.has_item_hooks
    changed, dropped, *rest = await rig.registry.hooks.transform(
        FEED, [FULL, Entry(title="spam"), *plain]
    )
    assert changed == replace(
        FULL,
        title="New title",
        link="https://example.org/x",
        tags=("a", "https://example.org/feed"),
        fields=(("person", "Ann"), ("seen", "1 New title")),
    )
    assert (dropped, rest, rig.status.calls) == (None, plain, 3)


@pytest.mark.parametrize(
    "code",
    ["1 / 0", "os._exit(1)", "items[1].title = 5", "items[1].tags = 'abc'", "items[1].link = {1}"],
)
@ensureDeferred
async def test_a_failing_item_hook_loses_nothing(rig, code):
    await rig.install(f"@plugin.before_store()\ndef hook(feed, items): items[0].drop(); {code}")
    assert await rig.registry.hooks.transform(FEED, [FULL, FULL]) == [FULL, FULL]
    assert len(rig.services.told) == 1


@given(st.text(), st.text(), st.integers())
def test_whatever_a_plugin_sets_ends_up_safe(title, link, time):
    entry = conversion.changed(FULL, {"title": title, "link": link, "published": time})
    assert len(entry.title.splitlines()) == 1
    assert entry.link is None or entry.link.startswith("https://")
    assert entry.published is None or 0 < entry.published < 2**38


@ensureDeferred
async def test_stored_items_of_chosen_feeds_can_be_revised(rig):
    rig.configure("demo", feeds=["Blog"])
    await rig.install("""
        @plugin.after_store(chosen="feeds")
        def fill(feed, item):
            item.content = f"<p>{feed.name} in full</p>"
            plugin.revise(item)
    """)
    rig.services.items[7] = replace(ITEM, entry=replace(FULL, title="Edited meanwhile"))
    other = FeedInfo("other", "https://example.org/other")
    assert await rig.registry.hooks.wanting_after_store(other) == ()
    assert await rig.registry.hooks.wanting_after_store(replace(other, other_names=("blog",))) == (
        "demo",
    )
    await rig.registry.hooks.after_store("demo", other, ITEM)
    await rig.registry.hooks.after_store("demo", FEED, ITEM)
    expected = replace(FULL, title="Edited meanwhile", content="<p>blog in full</p>")
    assert (rig.services.revised, rig.status.calls) == ({7: expected}, 1)


@ensureDeferred
async def test_queued_lines_wait_for_their_own_room_alone(rig, monkeypatch):
    monkeypatch.setattr(limits, "LINE_RETRY", 0.01)
    away, say = {"net/#far"}, rig.services.say

    async def say_if_there(room, text):
        if room in away:
            raise Offline("general.quoted", text="not connected")
        await say(room, text)

    rig.services.say = say_if_there
    await rig.install("""
        @plugin.command("go")
        def go(call):
            for room in ("net/#far", "net/#near"):
                plugin.say(room, "one\\ntwo", wait=False)
    """)
    await rig.ask("go")
    assert rig.services.said == [("net/#near", "one"), ("net/#near", "two")]
    assert rig.services.told == ["Plugin demo: lines for net/#far are waiting: not connected"]
    away.clear()
    await rig.until(lambda: rig.services.said[2:] == [("net/#far", "one"), ("net/#far", "two")])

    monkeypatch.setattr(limits, "LINE_TIMEOUT", 0.05)
    away.add("net/#far")
    await rig.ask("go")
    await rig.until(lambda: "were dropped" in rig.services.told[-1])


@ensureDeferred
async def test_listeners_hear_matching_messages_in_order(rig):
    rig.configure("demo", bridges=[["net/#room", "net/#far"]])
    await rig.install("""
        @plugin.listener(r"#\\d+", chosen="bridges")
        def hear(call):
            time.sleep(0.02 if call.text == "#0" else 0)
            return call.text
    """)
    rig.registry.hooks.heard(rig.message("#1", room="#elsewhere"))
    rig.registry.hooks.heard(rig.message("#1", room=None))
    for number in range(20):
        rig.registry.hooks.heard(rig.message(f"#{number}"))
        rig.registry.hooks.heard(rig.message("chatter"))
    await rig.until(lambda: len(rig.services.said) == 20)
    assert rig.services.said == [("net/#room", f"#{number}") for number in range(20)]
    assert rig.status.calls == 20


@ensureDeferred
async def test_a_chosen_source_goes_ahead_of_a_general_one(rig):
    general = """
        from datetime import datetime
        @plugin.source(types="text/html", markers="h-entry")
        def read(page):
            item = Item(link="a", summary=page.text, published=datetime(1970, 1, 2))
            return Document([item, Item()], title="General\\n", link="/")
    """
    await rig.install(general, "a-general")
    await rig.install("""
        plugin.command("choose")(lambda call: plugin.state.set("pages", {call.text: "h2"}))
        @plugin.source(chosen="pages")
        def read(page):
            return Document([], title=plugin.state.get("pages")[page.url])
    """)
    url, base, read = (
        "https://example.org/old",
        "https://example.org/b/",
        rig.registry.hooks.read_source,
    )
    assert await read(url, "text/plain", b"h-entry") is None
    assert await read(url, "text/html", b"<p>") is None
    assert [status.calls for status in rig.registry.status()] == [0, 0]
    entry = Entry(None, "h-entry é", f"{base}a", published=86400, summary="h-entry é", base=base)
    assert await read(url, "Text/HTML; charset=latin-1", b"h-entry \xe9", base=base) == Document(
        "General", "https://example.org/", (entry,)
    )
    await rig.ask(f"choose {url}")
    assert await read(url, "text/html", b"h-entry", base=base) == Document("h2")


@ensureDeferred
async def test_only_servers_that_the_operator_named_are_trusted(rig):
    rig.configure("demo", blog={"url": "http://blog.test:81/api"})
    await rig.install("""
        @plugin.claim("/issues$")
        def tracker(address):
            for target in (address.url + "?page=2", "http://blog.test:81/x", "http://blog.test/x"):
                response = plugin.fetch(target, json={"title": "Bugs"})
            return Document([], title=f"{response.json()['title']} {response.status}")
    """)
    assert await rig.registry.hooks.read_claimed("http://git.test/feed") is None
    for trusted in (True, False):
        document = await rig.registry.hooks.read_claimed("http://git.test/issues", trusted=trusted)
        assert document.title == "Bugs 201"
    assert [trusted for _, trusted in rig.services.fetched] == [
        True,
        True,
        False,
        False,
        True,
        False,
    ]
    assert rig.services.fetched[0][0].method == "POST"


@ensureDeferred
async def test_a_slow_or_dead_server_is_one_message_and_no_crash(rig, monkeypatch):
    await rig.install("plugin.command('get')(lambda call: plugin.fetch(call.text).text)")
    with pytest.raises(PluginFailed, match=r"^the server refused the connection$"):
        await rig.ask("get http://down.test/")
    monkeypatch.setattr(limits, "FETCH_MARGIN", limits.DEADLINES["command"] - 0.2)
    with pytest.raises(PluginFailed, match=r"^slow.test did not answer in time$"):
        await rig.ask("get http://slow.test/")
    assert rig.status.restarts == 0 and not rig.services.told


@ensureDeferred
async def test_a_destination_confirms_or_raises(rig):
    rig.configure("demo", to={"ops": "tgram://123:abc/9", "bad": "x"})
    await rig.install("""
        @plugin.destination(chosen="to")
        def send(delivery):
            if delivery.name == "bad":
                raise PluginError(f"{plugin.settings['to']['ops']} is down")
            plugin.say(delivery.name, f"{delivery.text} {delivery.item.number}")
    """)
    assert rig.registry.hooks.destinations == ["demo"]
    await rig.registry.hooks.deliver("demo/ops", FEED, ITEM, "line")
    assert rig.services.said == [("ops", "line 7")]
    for room, cause in [
        ("demo/bad", r"^tgram://\*\*\* is down"),
        ("demo/who", r"add it to `to` under \[plugins.demo\]"),
        ("gone/ops", "no installed plugin"),
    ]:
        with pytest.raises(PluginFailed, match=cause):
            await rig.registry.hooks.deliver(room, FEED, ITEM, "line")


@ensureDeferred
async def test_a_page_does_not_wait_for_a_slow_widget(rig, monkeypatch):
    await rig.install("""
        @plugin.widget("above")
        def draw(item):
            if item.number == 9:
                plugin.say("gate", "waiting")
            return item.link and f"<b>{item.title}</b>"
    """)
    monkeypatch.setattr(limits, "WIDGET_TIMEOUT", 30)
    bare = Item(8, 1, 0, 0, None, Entry(title="No link"))
    assert await rig.registry.hooks.widgets([ITEM, bare]) == [
        [Widget("demo", "above", "<b>One</b>")],
        [],
    ]
    monkeypatch.setattr(limits, "WIDGET_TIMEOUT", 0.05)
    gate = rig.services.gates["gate"] = Deferred()
    assert await rig.registry.hooks.widgets([replace(ITEM, id=9)]) == [[]]
    gate.callback(None)
    assert rig.status.running and not rig.services.told


@ensureDeferred
async def test_a_timer_runs_only_on_the_machine_that_claims_it(rig):
    rig.services.leads = False
    await rig.install("@plugin.timer(0.1)\ndef tick(): raise PluginError('the site is down')")
    await rig.until(lambda: len(rig.services.claims) > 1)
    assert rig.status.calls == 0
    rig.services.leads = True
    await rig.until(lambda: rig.status.failures > 1)
    assert rig.services.told == ["Plugin demo: the site is down"]


@ensureDeferred
async def test_a_plugin_can_search_look_up_and_subscribe(rig):
    rig.services.items[7] = ITEM
    await rig.install("""
        @plugin.command("look")
        def look(call):
            [found] = plugin.search("one", everywhere=True)
            yield f"{found == plugin.item(7)} {plugin.item(8)} {found.published:%Y %Z}"
            yield plugin.subscribe(call.reply_to, found.link, "one")
    """)
    assert await rig.ask("look", room=None) == ["True None 2023 UTC", "one in net/alice"]


@ensureDeferred
async def test_asking_a_plugin_in_private_does_not_search_everyones_feeds(rig):
    rig.services.items[7] = ITEM
    await rig.install("""
        @plugin.command("look")
        def look(call):
            return str(len(plugin.search("one", room=call.room)))
    """)
    assert await rig.ask("look") == ["1"]
    with pytest.raises(PluginFailed, match="say that in the room"):
        await rig.ask("look", room=None)


@ensureDeferred
async def test_a_plugin_with_a_route_is_never_idle(rig, monkeypatch):
    monkeypatch.setattr(limits, "IDLE", 0)
    await rig.install('plugin.web("/")(lambda request: "")')
    assert rig.status.running
    rig.configure(word="new")
    rig.registry.hooks.start_routes()
    assert rig.status.running
    await rig.install("")
    assert not rig.status.running
