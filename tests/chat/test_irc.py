"""IRC against ngIRCd, and against InspIRCd with Atheme."""

import hashlib
import ssl
from contextlib import ExitStack

import pytest
import trustme
from pytest_twisted import ensureDeferred
from twisted.internet.defer import Deferred, gatherResults

from feedhost.chat.irc import network
from feedhost.chat.network import Line, Offline, Refused, Rights, Span
from tests.chat.bot import until
from tests.servers.irc import Hybrid, Ngircd, Znc

LINK = "https://example.org/a/rather/long/path?with=a&query=too"


@pytest.fixture(params=["ngircd", "inspircd"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def hosts():
    return {}


@pytest.fixture
def room(unique):
    return unique("#room")


@pytest.fixture
def alice(server, room, hosts):
    """The room's operator. InspIRCd takes a second to admit anyone, so tests share her."""
    if server not in hosts:
        hosts[server] = server.user("alice")
    user = hosts[server]
    user.join(room)
    user.heard.clear()
    yield user
    user.part(room)


on_ngircd = pytest.mark.parametrize("server", ["ngircd"], indirect=True)
on_inspircd = pytest.mark.parametrize("server", ["inspircd"], indirect=True)


@ensureDeferred
async def test_lines_arrive_whole_and_harmless(server, alice, room, start_bot):
    bot = await start_bot(server, room).ready()
    await bot.say(room, "\x01ACTION hi\x01\r\nQUIT :\u202ebye\x02")
    await bot.network.say(room, Line((Span("漢字" * 300 + " "), Span(LINK, keep=True))))
    await bot.network.say(alice.nick, Line((Span(":psst"),), notice=True), reply=True)
    alice.sync()
    hostile, long, private = alice.heard
    assert hostile == (bot.nick, room, "ACTION hi QUIT :bye", False)
    assert long.text.endswith(f"… {LINK}")
    assert 509 <= len(next(raw for raw in alice.raw[::-1] if LINK.encode() in raw)) <= 512
    assert private == (bot.nick, alice.nick, ":psst", True)
    assert not bot.messages


@on_ngircd
@ensureDeferred
async def test_a_cloak_shortens_lines(server, alice, room, start_bot):
    bot = await start_bot(server, room).ready()
    bot.network._write(f"MODE {bot.nick} +x\r\n".encode())
    await bot.say(room, "cloaked by now")
    await bot.network.say(room, Line((Span("x" * 600 + " "), Span(LINK, keep=True))))
    alice.sync()
    relayed = next(raw for raw in alice.raw[::-1] if b"xxx" in raw)
    assert b"a-cloak" in relayed
    assert relayed.endswith(f"{LINK}\r\n".encode())
    assert len(relayed) == 512


@ensureDeferred
async def test_what_is_heard(server, alice, room, start_bot):
    bot = await start_bot(server, room.upper()).ready()
    alice.say(room, "a notice", notice=True)
    alice.say(room, "\x01VERSION\x01")
    alice.say(room, "\x01ACTION waves\x01")
    alice.say(room, "\x02\x0304,01!help\x0f")
    alice.do(f"PRIVMSG {room} :café".encode("latin-1"))
    alice.say(bot.nick, "feeds")
    await bot.hears("feeds")
    assert [(m.room, m.text, m.action, m.rights) for m in bot.messages] == [
        (room.upper(), "waves", True, Rights.OPERATOR),
        (room.upper(), "!help", False, Rights.OPERATOR),
        (room.upper(), "café", False, Rights.OPERATOR),
        (None, "feeds", False, Rights.ANYONE),
    ]


@ensureDeferred
async def test_operator_status_follows_the_person(server, alice, room, start_bot, unique):
    bob = server.user(unique("bob"))
    bot = await start_bot(server, room).ready()
    bob.join(room)

    async def rights(step):
        bob.say(room, step)
        return (await bot.hears(step)).rights

    assert await rights("joined") == Rights.ANYONE
    alice.mode(room, f"+lbo 50 x!*@* {bob.nick}")
    bob.rename(unique("rob"))
    assert await rights("renamed") == Rights.OPERATOR
    alice.mode(room, f"-l+v-o {bob.nick} {bob.nick}")
    assert await rights("deopped") == Rights.ANYONE
    alice.op(room, bob.nick)
    bob.part(room)
    bob.join(room)
    assert await rights("back") == Rights.ANYONE
    assert len({message.origin for message in bot.messages}) == 1


@ensureDeferred
async def test_a_refusal_is_blamed_on_its_own_line(server, alice, room, start_bot, unique):
    bot = await start_bot(server, room, free := unique("#free")).ready()
    alice.moderate(room)
    sends = [bot.say(target, "hello") for target in (free, room, free, "nobody", alice.nick)]
    outcomes = await gatherResults(
        [Deferred.fromCoroutine(send).addErrback(lambda failure: failure.type) for send in sends]
    )
    assert outcomes == [None, Refused, None, Refused, None]
    with pytest.raises(Offline):
        await bot.say("#elsewhere", "hello")


@on_inspircd
@ensureDeferred
async def test_colour_goes_only_where_it_is_welcome(server, alice, room, start_bot):
    bot = await start_bot(server, room).ready()
    line = Line((Span("2026", color=4), Span(" news", bold=True)))
    await bot.network.say(room, line)
    alice.mode(room, "+c")
    await bot.network.say(room, line)
    alice.sync()
    assert alice.texts(room) == ["\x03042026\x0f\x02 news\x0f", "2026 news"]


@on_inspircd
@ensureDeferred
async def test_replayed_history_is_not_heard(server, alice, room, start_bot):
    alice.mode(room, "+H 10:1h")
    alice.say(room, "!old")
    bot = await start_bot(server, room).ready()
    alice.say(room, "!new")
    await bot.hears("!new")
    assert len(bot.messages) == 1


@ensureDeferred
async def test_back_after_a_kick_and_after_a_ban(server, alice, room, start_bot):
    bot = await start_bot(server, room).ready()
    alice.kick(room, bot.nick)
    assert await bot.trouble(room) == "kicked by alice: out"
    await bot.ready()
    alice.ban(room, bot.nick)
    await bot.trouble(room, "banned")
    with pytest.raises(Offline):
        await bot.say(room, "lost?")
    alice.unban(room, bot.nick)
    alice.do(f"INVITE {bot.nick} {room}")
    await bot.ready()
    await bot.say(room, "back")
    alice.wait_to_hear("back")
    bot.network.part(room)
    await until(lambda: alice.present(room) == {"alice"})
    assert alice.texts(room) == ["back"]


@on_ngircd
@pytest.mark.parametrize(
    ("mode", "trouble"), [("+i", "invite-only"), ("+l 1", "full"), ("+k secret", "key is wrong")]
)
@ensureDeferred
async def test_a_closed_channel_is_explained(server, alice, room, start_bot, mode, trouble):
    alice.mode(room, mode)
    bot = start_bot(server, room)
    await bot.trouble(room, trouble)
    alice.mode(room, "-il")
    bot.network.join(room, "secret")
    await bot.ready()


@ensureDeferred
async def test_many_channels_with_and_without_keys(server, alice, room, start_bot):
    alice.set_key(room, "secret")
    others = [f"{room}-{'x' * 35}{number}" for number in range(25)]
    bot = await start_bot(server, *others[:3], f"{room} secret", *others[3:]).ready()
    assert not [trouble for _, trouble in bot.changes if trouble]


@ensureDeferred
async def test_a_taken_nick_is_regained(server, room, start_bot, unique):
    squatter = server.user(nick := unique("bot"))
    squatter.join(room)
    bot = await start_bot(server, room).ready()
    assert bot.nick == f"{nick}_"
    squatter.quit()
    await until(lambda: bot.nick == nick)


@ensureDeferred
async def test_a_server_password_and_a_restart(start_bot):
    with Ngircd(password="sesame") as server:
        await start_bot(server, nick="wrong", server_password="nope").trouble(None, "assword")
        bot = await start_bot(server, "#news", server_password="sesame").ready()
        server.stop()
        with pytest.raises(Offline):
            await bot.say("#news", "unconfirmed")
        await bot.trouble(None, "refused the connection")
        server.start()
        await bot.ready()
        await bot.say("#news", "confirmed")


@ensureDeferred
async def test_tls_failures_are_explained(inspircd, start_bot, monkeypatch):
    await start_bot(inspircd, trusting=False).trouble(None, "ca_file")
    await start_bot(inspircd, url=inspircd.url.replace("ircs:", "irc:")).trouble(None, "ircs://")
    monkeypatch.setattr(network, "HANDSHAKE_TIMEOUT", 0.2)
    await start_bot(inspircd, url=inspircd.plain_url.replace("irc:", "ircs:")).trouble(None, "TLS")


@on_inspircd
@ensureDeferred
async def test_signing_in_to_an_account(server, alice, room, start_bot, unique, tmp_path):
    certificate = trustme.CA().issue_cert("bot.test")
    certificate.private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "bot.pem")
    der = ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())
    server.register(account := unique("acct"), "hunter22", hashlib.sha256(der).hexdigest())
    alice.mode(room, "+R")  # only for those who are signed in
    bots = [
        start_bot(server, room, nick=unique(nick), account=account, **settings)
        for nick, settings in {
            "plain": {"password": "hunter22"},
            "external": {"certificate": str(pem)},
            "nickserv": {"password": "hunter22", "url": server.plain_url},
        }.items()
    ]
    wrong = start_bot(server, room, account=account, password="hunter23")
    for bot in bots:
        await bot.ready()
        assert not [trouble for _, trouble in bot.changes if trouble]
    assert "check account and password" in await wrong.trouble(None, "could not sign in")
    assert "every 75 minutes" in await wrong.trouble(None)
    assert (None, None) not in wrong.changes


@ensureDeferred
async def test_our_ghost_is_put_to_rest(inspircd, start_bot, unique):
    ghost = inspircd.user(nick := unique("bot"))
    ghost.register("hunter22")
    bot = await start_bot(inspircd, password="hunter22").ready()
    await until(lambda: bot.nick == nick)


@ensureDeferred
async def test_a_person_called_nickserv_gets_no_password(ngircd, room, start_bot, caplog):
    person = ngircd.user("NickServ")
    await start_bot(ngircd, room, password="hunter22").ready()
    person.sync()
    person.quit()
    assert not person.heard
    assert "the password was not sent" in caplog.text


@ensureDeferred
async def test_no_password_crosses_the_internet_unencrypted(ngircd, start_bot, monkeypatch):
    addresses = ["93.184.216.34", "2606:4700::1", "127.0.0.1", "::1", "10.0.0.1", "100.64.0.1"]
    assert list(filter(network.crosses_internet, addresses)) == addresses[:2]
    monkeypatch.setattr(network, "crosses_internet", lambda address: True)
    await start_bot(ngircd, password="hunter22").trouble(None, "use ircs://")


@pytest.mark.parametrize("tags", [True, False])
@ensureDeferred
async def test_owners_by_account(inspircd, room, start_bot, unique, tags, monkeypatch):
    if not tags:
        monkeypatch.setattr("feedhost.chat.irc.login.CAPABILITIES", ())
    person = inspircd.user(account := unique("boss"))
    person.join(room)
    bot = await start_bot(inspircd, room, owners=(f"account:{account.upper()}",)).ready()
    person.say(bot.nick, "the nick alone")
    message = await bot.hears("the nick alone")
    assert (message.rights, message.identity) == (Rights.ANYONE, None)
    assert bot.network.owners_present() == []
    person.register("hunter22")
    person.rename(unique("away"))
    person.say(room, "!signed in")
    message = await bot.hears("!signed in")
    assert (message.rights, message.identity) == (Rights.OWNER, f"account:{account}")
    assert bot.network.owners_present() == [person.nick]


@on_ngircd
@ensureDeferred
async def test_owners_by_mask(server, alice, room, start_bot, unique):
    bot = await start_bot(server, room, owners=("mask:*!~ALICE@127.0.0.?",)).ready()
    await until(lambda: bot.network.owners_present() == ["alice"])
    alice.say(bot.nick, "owner")
    server.user(unique("eve")).say(bot.nick, "stranger")
    assert (await bot.hears("owner")).rights == Rights.OWNER
    assert (await bot.hears("stranger")).rights == Rights.ANYONE


@on_ngircd
@ensureDeferred
async def test_a_muted_notice_is_not_taken_for_sent(server, alice, room, start_bot):
    alice.moderate(room)
    bot = await start_bot(server, room).ready()
    notice = Line((Span("news"),), notice=True)
    with pytest.raises(Refused, match="muted"):
        await bot.network.say(room, notice)
    alice.op(room, bot.nick)
    alice.say(room, "go on")
    await bot.hears("go on")
    await bot.network.say(room, notice)
    alice.wait_to_hear("news")


@ensureDeferred
async def test_through_znc(certificates, start_bot):
    with Znc(certificates) as znc:
        alice = znc.user("alice")
        alice.join("#kept")
        first = await start_bot(znc, "#kept", nick="feedhost").ready()
        await first.network.stop()
        alice.say("#kept", "!while it was away")

        bot = await start_bot(znc, nick="feedhost").ready()
        bot.network._write(b"PRIVMSG *status :Version\r\n")
        alice.say("#kept", "!in a channel that is only ZNC's")
        alice.say("feedhost", "in private")
        await bot.hears("in private")
        bot.network.join("#kept")
        await until(lambda: ("#kept", None) in bot.changes)
        await bot.say("#kept", "one")
        assert len(bot.messages) == 1

        alice.moderate("#kept")
        with pytest.raises(Refused):
            await bot.say("#kept", "refused behind ZNC's back")
        alice.unmoderate("#kept")

        bot.network._write(b"PRIVMSG *status :Disconnect\r\n")
        await until(lambda: alice.present("#kept") == {"alice"})
        with pytest.raises(Offline, match="bouncer"):
            await bot.say("#kept", "without a server")
        bot.rooms = []
        await bot.ready()
        bot.network._write(b"PRIVMSG *status :Connect\r\n")
        await until(lambda: dict(bot.changes) == {None: None, "#kept": None})
        await bot.say("#kept", "two")
        alice.sync()
        assert alice.texts("#kept") == ["one", "two"]


@ensureDeferred
async def test_soak_the_default_rate_is_no_flood(
    inspircd, certificates, room, start_bot, soak, monkeypatch
):
    # Without echo every line brings a PING, which is the most that we ever send.
    monkeypatch.setattr("feedhost.chat.irc.login.CAPABILITIES", ())
    with (
        Ngircd(throttle=True) as ngircd,
        Hybrid(throttle=True) as hybrid,
        ExitStack() as stack,
    ):
        bots = [start_bot(server, room, rate=0.5) for server in (ngircd, hybrid)]
        if soak:  # at its own pace, ZNC takes four seconds for each line
            znc = stack.enter_context(Znc(certificates, throttle=True))
            bots.append(start_bot(znc, room, rate=0.5, nick="feedhost"))
        bots.append(start_bot(inspircd, room, rate=0.5, url=inspircd.strict_url))
        for bot in bots:
            await bot.ready()
            bot.changes.clear()
        lines = [bot.say(room, "x" * 400) for bot in bots for _ in range(40 if soak else 6)]
        await gatherResults(map(Deferred.fromCoroutine, lines), consumeErrors=True)
        assert not [trouble for bot in bots for _, trouble in bot.changes if trouble]
    hasty = await start_bot(inspircd, room, nick="hasty", url=inspircd.strict_url).ready()
    with pytest.raises(Offline):
        for _ in range(20):
            await hasty.say(room, "so the port really is strict")
