"""XMPP against Prosody."""

import asyncio
import random
import socket

import pytest
from pytest_twisted import ensureDeferred
from slixmpp.xmlstream import XMLStream
from twisted.internet import task
from twisted.internet.defer import Deferred

from feedhost.chat.network import Line, Offline, Refused, Rights, Span
from feedhost.chat.xmpp import session, stanzas, stream
from tests.chat.bot import until
from tests.servers.xmpp import Ejabberd, Prosody


@pytest.fixture
def room(prosody, unique):
    return prosody.room(unique("room"))


@pytest.fixture
def alice(prosody, room, unique):
    user = prosody.user("alice", unique("alice"))
    user.join(room)
    return user


@ensureDeferred
async def test_lines_arrive_whole_and_harmless(prosody, alice, room, start_bot):
    bot = await start_bot(prosody, room).ready()
    await bot.say(room, "a\x0b<b>&\x00\ufffe\ud800\nc", id="item-1")
    await bot.say(room, "/me is a title")
    link = Span("https://example.org/", bold=True, keep=True)
    await bot.network.say(room, Line((Span("new ", bold=True), Span("it ", italic=True), link)))
    await bot.say(alice.address, "direct", reply=True)
    await bot.say(f"{room}/alice", "aside", reply=True)
    alice.sync()
    assert [heard[:3] for heard in alice.heard] == [
        (bot.nick, room, "a <b>& c"),
        (bot.nick, room, "\u2060/me is a title"),
        (bot.nick, room, "*new* _it_ https://example.org/"),
        ("bot@localhost", alice.address, "direct"),
        (bot.nick, alice.address, "aside"),
    ]
    first = next(stanza for stanza in alice.stanzas if stanzas.body(stanza))
    assert first.get("id") == stanzas.origin_id(first) == "item-1"
    assert not bot.messages


@ensureDeferred
async def test_what_is_heard_and_with_what_rights(prosody, alice, room, start_bot, unique):
    alice.say(room, "!history")
    boss = prosody.user("boss", unique("boss"))
    bot = await start_bot(prosody, room, owners=(boss.address.upper(),)).ready()
    impostor = prosody.user(boss.address, unique("eve"))
    boss.join(room)
    impostor.join(room)
    alice.say(room, "/me waves")
    alice.say(f"{room}/{bot.nick}", "aside")
    alice.say("bot@localhost", "a notice", notice=True)
    boss.say(room, "unseen")
    boss.rename("chief")
    boss.say(room, "renamed")
    alice.op(room, bot.nick)  # moderators see real addresses
    await until(bot.network.owners_present)
    boss.say(room, "seen")
    impostor.say(room, "by nick")
    boss.say("bot@localhost", "direct")
    await bot.hears("direct")
    assert [(m.text, m.room, m.address, m.identity, m.rights) for m in bot.messages] == [
        ("waves", room, f"{room}/alice", None, Rights.OPERATOR),
        ("aside", None, f"{room}/alice", None, Rights.ANYONE),
        ("unseen", room, f"{room}/boss", None, Rights.ANYONE),
        ("renamed", room, f"{room}/chief", None, Rights.ANYONE),
        ("seen", room, f"{room}/chief", boss.address, Rights.OWNER),
        ("by nick", room, f"{room}/{boss.address}", impostor.address, Rights.ANYONE),
        ("direct", None, boss.address, boss.address, Rights.OWNER),
    ]
    assert [message.action for message in bot.messages[:2]] == [True, False]
    assert bot.messages[2].origin == bot.messages[3].origin
    assert bot.network.owners_present() == [boss.address]


@ensureDeferred
async def test_an_owner_who_adds_the_bot_is_known_to_be_online(prosody, start_bot, unique):
    boss = prosody.user(unique("boss"))
    bot = await start_bot(prosody, owners=(boss.address,)).ready()
    await bot.say(boss.address, "online by now")
    boss.send("<presence to='bot@localhost' type='subscribe'/>")
    await until(lambda: any(stanza.get("type") == "subscribe" for stanza in boss.stanzas))
    boss.send("<presence to='bot@localhost' type='subscribed'/>")
    await until(lambda: bot.network.owners_present() == [boss.address])
    boss.send("<presence type='unavailable'/>")
    await until(lambda: not bot.network.owners_present())


@pytest.mark.parametrize("chatter", [0, 130])
@ensureDeferred
async def test_a_line_in_history_is_not_repeated(prosody, alice, room, start_bot, chatter):
    bot = await start_bot(prosody, room).ready()
    await bot.say(room, "news", id="one")
    await bot.network.stop()
    alice.send(f"<message to='{room}' type='groupchat'><body>talk</body></message>" * chatter)
    alice.sync()
    bot = await start_bot(prosody, room).ready()
    await bot.say(room, "news, reworded", id="one")
    await bot.say(room, "more news", id="two")
    await bot.say(room, "more news", id="two")
    alice.sync()
    assert alice.texts(room) == ["news", "more news"]
    assert not bot.messages


@ensureDeferred
async def test_no_one_else_can_mark_a_line_as_sent(prosody, alice, room, start_bot, unique):
    impostor = prosody.user(unique("bot"), unique("eve"))
    impostor.join(room)
    impostor.say(room, "forged", id="one")
    impostor.part(room)
    bot = await start_bot(prosody, room).ready()
    alice.say(room, "forged", id="two")
    await bot.hears("forged")
    await bot.say(room, "first", id="one")
    await bot.say(room, "second", id="two")
    alice.sync()
    assert alice.texts(room) == ["forged", "first", "second"]


@ensureDeferred
async def test_refusals(prosody, alice, room, start_bot):
    bot = await start_bot(prosody, room).ready()
    alice.moderate(room)
    for target in (room, f"{room}/nobody", "nobody@localhost", "not an address"):
        with pytest.raises(Refused):
            await bot.say(target, "hello")
    await bot.say(alice.address, "still here")


@ensureDeferred
async def test_back_after_a_kick_and_after_a_ban(prosody, alice, room, start_bot):
    bot = await start_bot(prosody, room).ready()
    alice.kick(room, bot.nick)
    await bot.trouble(room, "kicked")
    await bot.ready()
    alice.ban(room, bot.nick)
    await bot.trouble(room, "banned")
    with pytest.raises(Offline):
        await bot.say(room, "lost?")
    alice.unban(room, bot.nick)
    await bot.ready()
    bot.network.part(room)
    await until(lambda: alice.present(room) == {"alice"})
    with pytest.raises(Offline):
        await bot.say(room, "gone")


@ensureDeferred
async def test_back_after_a_technical_kick(prosody, alice, room, start_bot):
    bot = await start_bot(prosody, room).ready()
    gone = stanzas.element("{urn:ietf:params:xml:ns:xmpp-stanzas}gone")
    error = stanzas.element("error", gone, type="cancel")
    bot.network._write(stanzas.element("presence", error, to=f"{room}/{bot.nick}", type="error"))
    await bot.trouble(room, "technical")
    await bot.ready()
    await bot.say(room, "back")


@pytest.mark.parametrize("idle", [True, False])
@ensureDeferred
async def test_a_room_that_forgot_us(prosody, alice, room, start_bot, monkeypatch, idle):
    bot = await start_bot(prosody, room).ready()
    with monkeypatch.context() as patch:  # leave behind the session's back
        patch.setattr(session.XmppSession, "receive", lambda self, stanza: None)
        alice.kick(room, bot.nick)
        alice.say("bot@localhost", "after the kick")
        seen = []
        patch.setattr(session.XmppSession, "receive", lambda self, stanza: seen.append(stanza))
        await until(lambda: "after the kick" in map(stanzas.body, seen))
    if idle:
        monkeypatch.setattr(session, "PING_AFTER", 0.05)
        await bot.say(alice.address, "wakes the session")
    else:
        with pytest.raises(Offline):
            await bot.say(room, "into the void")
    await bot.trouble(room, "no longer knows us")
    await bot.ready()
    await bot.say(room, "back")


@ensureDeferred
async def test_a_room_password(prosody, alice, room, start_bot):
    alice.set_key(room, "secret")
    bot = start_bot(prosody, f"{room} guess")
    await bot.trouble(room, "password is wrong")
    bot.network.join(room, "secret")
    await bot.ready()


@ensureDeferred
async def test_a_taken_nick_is_regained(prosody, alice, room, start_bot):
    bot = await start_bot(prosody, room, nick="alice").ready()
    bob = prosody.user("bob")
    bob.join(room)
    await bot.say(room, "second best")
    alice.part(room)
    await until(lambda: bob.present(room) == {"bob", "alice"})
    await bot.say(room, "at last")
    bob.sync()
    assert [heard.sender for heard in bob.heard] == ["alice_", "alice"]


@ensureDeferred
async def test_a_room_that_we_create_is_unlocked(prosody, alice, start_bot, unique):
    bot = await start_bot(prosody, room := unique("new") + "@locking.localhost").ready()
    await bot.say(room, "open")
    alice.join(room)
    await bot.network.stop()
    bot = await start_bot(prosody, room).ready()  # though the room has no archive to ask


@ensureDeferred
async def test_a_cut_connection_is_resumed(prosody, alice, room, start_bot):
    """A line is said at each turn of the loop around the cut, so also while it is not yet known."""
    bot = await start_bot(prosody, room).ready()

    def in_turns(turns, *call):
        soon = asyncio.get_event_loop().call_soon
        soon(in_turns, turns - 1, *call) if turns > 0 else soon(*call)

    leads = range(-2, 6)
    for lead in leads:
        moment = Deferred()
        in_turns(-lead, bot.network._stream.transport.abort)
        in_turns(lead, moment.callback, None)
        await moment
        await bot.say(room, f"line {lead}")
    alice.sync()
    assert alice.texts(room) == [f"line {lead}" for lead in leads]
    assert not [trouble for _, trouble in bot.changes if trouble]


@ensureDeferred
async def test_direct_tls_and_srv(prosody, start_bot, monkeypatch):
    await start_bot(prosody, server=f"127.0.0.1:{prosody.tls_port}", direct_tls=True).ready()

    async def records(self, domain, port):
        wrong = ("xmpps-client", domain, "127.0.0.1", prosody.port)
        return [wrong, ("xmpp-client", domain, "127.0.0.1", prosody.port)]

    monkeypatch.setattr(XMLStream, "get_dns_records", records)
    await start_bot(prosody, server=None, nick="srv").ready()


@ensureDeferred
async def test_an_address_that_is_silent_gives_way_to_the_next(prosody, start_bot, monkeypatch):
    async def records(self, domain, port):
        return [
            ("xmpps-client", domain, *silent.getsockname()),
            ("xmpp-client", domain, "127.0.0.1", prosody.port),
        ]

    monkeypatch.setattr(XMLStream, "get_dns_records", records)
    monkeypatch.setattr(stream, "ADDRESS_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        await start_bot(prosody, server=None).ready()


@ensureDeferred
async def test_failures_to_sign_in_are_explained(prosody, certificates, start_bot):
    await start_bot(prosody, password="wrong").trouble(None, "check url and password")
    await start_bot(prosody, trusting=False).trouble(None, "ca_file")
    await start_bot(prosody, direct_tls=True).trouble(None, "direct_tls")
    await start_bot(prosody, url="xmpp://b%22t@localhost").trouble(None, "no XMPP address")
    with Prosody(certificates, encrypted=False) as plain:
        await start_bot(plain).trouble(None, "offers no encryption")


@ensureDeferred
async def test_a_wrong_password_earns_no_ban(certificates, start_bot):
    from twisted.internet import reactor

    with Ejabberd(certificates) as server:
        wrong = start_bot(server, password="wrong")
        await wrong.trouble(None, "check url and password; feedhost tries again every 75 minutes")
        assert wrong.network._timer.getTime() > reactor.seconds() + 3600
        await start_bot(server).ready()

        def insist():
            wrong.network.start()  # as a reload does
            return "Too many" in str(wrong.changes[-1][1])

        await until(insist, lambda: wrong.changes)
        await start_bot(server, nick="late").trouble(None, "UTC; feedhost tries again every 75")


@ensureDeferred
async def test_stopping_at_any_moment_leaves_no_task(prosody, alice, room, start_bot):
    from twisted.internet import reactor

    loop = asyncio.get_event_loop()
    before = asyncio.all_tasks(loop)
    for turns in [0, 1, 2, 4, 8, 16, 32, 64, None]:
        bot = start_bot(prosody, room)
        for _ in range(turns or 0):
            await task.deferLater(reactor, 0.0005)
        if turns is None:
            await bot.ready()
        await bot.network.stop()
        assert asyncio.all_tasks(loop) <= before
    await until(lambda: alice.present(room) == {"alice"})


@ensureDeferred
async def test_soak_restarts_lose_and_repeat_nothing(certificates, start_bot, soak):
    from twisted.internet import reactor

    chance, texts = random.Random(3), []
    with Prosody(certificates) as server:
        bot = await start_bot(server, room := server.room("news")).ready()
        for number in range(10 if soak else 3):
            texts.append(text := f"item {number}")
            sending = Deferred.fromCoroutine(bot.say(room, text, id=text))
            for _ in range(chance.randrange(3)):
                await task.deferLater(reactor, 0)
            bot.changes.clear()
            server.restart()
            await sending.addErrback(lambda failure: failure.trap(Offline))
            await bot.ready()
            await bot.say(room, text, id=text)
            await bot.say(room, "the first again, in other words", id=texts[0])
        reader = server.user("reader")
        reader.join(room)
        assert [heard.text for heard in reader.history] == texts
