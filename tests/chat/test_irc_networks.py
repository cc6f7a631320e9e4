"""Exchanges with servers that Debian lacks, as their sources have them, against the session."""

import pytest

from feedhost.chat.network import Line, Message, Offline, Rights
from feedhost.chat.pacing import Outgoing
from feedhost.chat.session import HangUp, Notable, RoomChanged, Settled
from tests.chat.peer import Peer

SOLANUM = "STATUSMSG=@+ CHANMODES=eIbq,k,flj,CFLMPQRSTcgimnprstuz"
OFTC = "STATUSMSG=@+ CHANMODES=eIqb,k,l,cimnpstzMRS"
ERGO = "STATUSMSG=~&@%+ CHANMODES=Ibe,k,fl,CEMRUimnstu CHATHISTORY=1000"
ERGO_CAPS = "batch draft/chathistory echo-message message-tags znc.in/self-message soju.im/webpush"
SOJU_CAPS = "batch echo-message soju.im/bouncer-networks"


def server(features="", caps="", **options):
    peer = Peer(caps, rate=1e9, **options)
    peer.tell(f":s 005 bot {features} :are supported")
    return peer


def outcomes(peer):
    return [event.error and event.error.code for event in peer.all(Settled)]


def say(peer, text="news", room="#a", **options):
    peer.now += 1
    peer.session.say(Outgoing(room, Line(Line.of(text).spans, **options)))
    return peer.tell()


def answer(peer, written, *lines):
    """Reply to what was written, and then to the ping that ended it."""
    peer.now += 0.001
    return peer.tell(*lines, f":s PONG s :{written[-1].split()[1]}")


def spoken(peer):
    return [line for line in peer.written if "PRIVMSG #" in line or "NOTICE #" in line]


@pytest.mark.parametrize(
    ("features", "caps", "modes", "masks", "cure"),
    [
        (SOLANUM, "echo-message", "+mnz", [], "-m"),
        (SOLANUM, "echo-message", "+nz", [":s 728 bot #a q $~a op 1"], "-q $~a"),
        (SOLANUM, "echo-message", "+nzl 9", [":s 367 bot #a B?t!*@*$#out op 1"], "+e *!*@h"),
        (OFTC, "", "+mz", [], "+v bot"),
        (OFTC, "", "+Mz", [], "-M"),
        (OFTC, "", "+z", [":s 344 bot #a *!*@h op 1"], "-q *!*@h"),
        (ERGO, "echo-message", "+U", [], "+v bot"),
    ],
)
def test_a_line_that_only_operators_would_see_is_held_back(features, caps, modes, masks, cure):
    peer = server(features, caps)
    asked = say(peer)
    assert asked[0] == "MODE #a"
    asked = answer(peer, asked, f":s 324 bot #a {modes}")
    assert asked[0] == "MODE #a b"
    answer(peer, asked, *masks)
    say(peer)
    assert (outcomes(peer), spoken(peer)) == (["chat.muted"] * 2, [])
    peer.tell(f":op!u@o MODE #a {cure}")
    assert say(peer)[0] == "PRIVMSG #a news"


def test_others_masks_and_a_z_that_means_tls_hold_nothing_back():
    peer = server(OFTC)
    asked = answer(peer, say(peer), ":s 324 bot #a +z")
    assert answer(peer, asked, ":s 344 bot #a *!*@other op 1")[0] == "PRIVMSG #a news"
    assert say(server("CHANMODES=beI,k,l,imMnOPQRstVz"))[0] == "PRIVMSG #a news"


def test_a_mute_that_overtakes_a_line_is_not_taken_for_delivery():
    peer = server(OFTC)
    sent = answer(peer, say(peer), ":s 324 bot #a +n")
    answer(peer, sent, ":op!u@o MODE #a +mz")
    assert outcomes(peer) == ["chat.muted"]


def test_an_echo_to_the_operators_is_not_repeated_to_them():
    peer = server(SOLANUM, "echo-message")
    answer(peer, answer(peer, say(peer), ":s 324 bot #a +z"), ":s 728 bot #a q $j:#other op 1")
    peer.tell(":bot!u@h PRIVMSG @#a :news", ":op!u@o MODE #a +o someone")
    say(peer)
    assert (outcomes(peer), len(spoken(peer))) == (["chat.muted"] * 2, 1)
    peer.tell(":op!u@o MODE #a -q $j:#other")
    assert say(peer) == ["PRIVMSG #a news"]


def test_oftc_refuses_a_notice_in_silence():
    peer = server(OFTC)
    answer(peer, answer(peer, say(peer, notice=True), ":s 324 bot #a +m"))
    assert (outcomes(peer), spoken(peer)) == (["chat.muted"], [])


@pytest.mark.parametrize(("source", "outcome"), [("s", "general.quoted"), ("eve!u@h", None)])
def test_oftc_refuses_a_flood_with_a_notice(source, outcome):
    peer = server()
    answer(peer, say(peer), f":{source} NOTICE bot :*** Message to #a throttled due to flooding")
    assert outcomes(peer) == [outcome]


def test_channels_past_the_limit_on_new_targets_take_turns():
    """The server's side follows solanum's tgchange.c."""
    rooms = [f"#{number}" for number in range(20)]
    peer = server(rooms=rooms)
    began, free, since, errors, delivered = peer.now, 10, peer.now, 0, {}
    waiting = list(rooms)
    while len(delivered) < len(rooms):
        if not waiting:
            seen = len(peer.all(RoomChanged))
            for line in peer.wake():
                answer(peer, [line])
            waiting = [change.room for change in peer.all(RoomChanged)[seen:]]
            continue
        sent = say(peer, room=(room := waiting.pop(0)))
        if minutes := int((peer.now - since) // 60):
            free, since = free + minutes, peer.now
        if free:
            free, delivered[room] = free - 1, peer.now - began
            answer(peer, sent)
        else:
            errors += 1
            answer(peer, sent, f":s 707 bot {room} :Targets changing too fast, message dropped")
    assert list(delivered) == rooms
    assert errors == 10
    assert delivered[rooms[-1]] < 11 * 60


def test_voice_ends_the_wait_for_a_turn():
    peer = server()
    answer(peer, say(peer), ":s 707 bot #a :Targets changing too fast, message dropped")
    assert "give the bot voice" in str(peer.all(RoomChanged)[-1].trouble)
    with pytest.raises(Offline):
        say(peer)
    peer.tell(":op!u@o MODE #a +v bot")
    assert peer.all(RoomChanged)[-1] == RoomChanged("#a", None)


@pytest.mark.parametrize(("other", "parts"), [("#overflow", ["PART #overflow"]), ("#b", [])])
def test_a_forward_is_not_followed(other, parts):
    peer = server()
    peer.session.join("#full", None)
    forward = f":s 470 bot #full {other} :Forwarding to another channel"
    peer.now += 1
    peer.tell()
    peer.now += 1
    assert peer.tell(forward, f":bot!u@h JOIN {other}") == parts
    assert other in str(peer.all(RoomChanged)[-1].trouble)
    peer.now += 600
    assert "JOIN #full" not in peer.tell()


@pytest.mark.parametrize(
    ("earlier", "repeated"),
    [
        ("@batch=1;msgid=m;+feedhost/id=one :bot_!u@h PRIVMSG #a :news, as it was", False),
        ("@batch=1;msgid=m;+feedhost/id=two :bot!u@h PRIVMSG #a :news", True),
        ("@batch=1;msgid=m;+feedhost/id=one :bot!eve@elsewhere PRIVMSG #a :news", True),
        ("@batch=1;+feedhost/id=one :bot!u@h PRIVMSG #a :soju's own echo", True),
    ],
)
def test_ergos_history_tells_what_was_sent(earlier, repeated):
    peer = server(ERGO, ERGO_CAPS)
    peer.tell(":s MODE #a +v bot")
    asked = say(peer, id="one")
    assert asked[0] == "CHATHISTORY LATEST #a * 100"
    answer(peer, asked, ":s BATCH +1 chathistory #a", earlier, ":s BATCH -1")
    assert spoken(peer) == ["@+feedhost/id=one PRIVMSG #a news"] * repeated
    assert outcomes(peer) == ([] if repeated else [None])
    assert not peer.all(Message)


@pytest.mark.parametrize("caps", ["", "echo-message"])
def test_a_server_that_stalls_with_a_line_is_waited_for(caps):
    peer = server(caps=caps)
    sent = say(peer) + (peer.wake() if caps else [])
    peer.now += 200
    peer.tell()
    answer(peer, sent, *[":bot!u@h PRIVMSG #a :news"] * bool(caps))
    assert (outcomes(peer), peer.all(HangUp)) == ([None], [])


def test_only_an_echo_with_its_text_confirms_a_line_at_once():
    peer = server(caps="echo-message")
    say(peer)
    peer.tell(":bot!u@h PRIVMSG #a :from another client on the account")
    assert not outcomes(peer)
    answer(peer, peer.tell(":s 404 bot #a :Cannot send"))
    say(peer, "darn")
    peer.tell(":bot!u@h PRIVMSG #a :****")
    answer(peer, peer.wake())
    assert outcomes(peer) == ["general.quoted", None]


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        ([":bot!u@h PRIVMSG #a :news"], None),
        ([":bot!u@h PRIVMSG #a :news", ":s 404 bot #a :Cannot send"], "general.quoted"),
        ([], "chat.line_dropped"),
    ],
)
def test_through_soju_a_line_waits_for_the_server(replies, outcome):
    peer = server(caps=SOJU_CAPS)
    _, question = say(peer)
    peer.now += 20  # in soju's queue
    assert peer.tell(*replies) == []
    assert not outcomes(peer)
    peer.tell(f":s 366 bot {question.removeprefix('NAMES ')} :End of /NAMES list")
    assert outcomes(peer) == [outcome]


def test_soju_without_its_server():
    peer = server(caps=SOJU_CAPS)
    peer.tell(":BouncerServ!BouncerServ@BouncerServ PRIVMSG bot :help")
    say(peer)
    peer.tell(":soju 400 * PRIVMSG :Disconnected from upstream network")
    assert [event.reason.code for event in peer.all(HangUp)] == ["chat.bouncer_offline"]
    assert not peer.all(Message) and not outcomes(peer)


@pytest.mark.parametrize(
    ("account", "words"), [(None, "IDENTIFY secret"), ("news", "IDENTIFY secret news")]
)
def test_signing_in_on_oftc(account, words):
    peer = Peer("multi-prefix", ["#a"], welcome=False, password="secret", account=account)
    assert peer.tell(":s 001 bot :Welcome") == ["WHOIS NickServ"]
    whois = ":s 309 bot NickServ :is a Network Service", ":s 318 bot NickServ :End"
    assert peer.tell(*whois) == [f"PRIVMSG NickServ :{words}"]
    nick = account or "bot"
    said = f":NickServ!s@s NOTICE bot :You are successfully identified as \x02{nick}\x02."
    assert peer.tell(said, f":bot!u@h NICK {nick}", f":{nick} MODE {nick} :+R") == ["JOIN #a"]
    peer.now += 40
    assert not [line for line in peer.tell() if not line.startswith("JOIN")]
    assert (peer.session.account(), peer.all(Notable)) == (nick, [])


@pytest.mark.parametrize(("network", "account"), [("OFTC", "bot"), ("Other", None)])
def test_oftc_knows_a_certificate_without_being_asked(network, account):
    peer = server(f"NETWORK={network}", certificate="bot.pem")
    peer.tell(":bot MODE bot :+R")
    assert peer.session.account() == account


@pytest.mark.parametrize(
    ("whois", "rights"),
    [
        (["311 bot Boss u h * :B", "307 bot Boss :has identified"], Rights.OWNER),
        (["311 bot Boss u h * :B"], Rights.ANYONE),
        (["311 bot Boss u other * :B", "307 bot Boss :has identified"], Rights.ANYONE),
        (["311 bot Boss u h * :B", "307 bot Boss :is", "330 bot Boss eve :is"], Rights.ANYONE),
    ],
)
def test_an_owner_on_oftc(whois, rights):
    peer = server(owners=("account:boss",))
    peer.tell(
        ":Boss!u@h PRIVMSG bot :hi", *(f":s {line}" for line in whois), ":s 318 bot Boss :End"
    )
    assert [message.rights for message in peer.all(Message)] == [rights]


@pytest.mark.parametrize("owners", [(), ("account:boss",), ("mask:x!*@*",)])
@pytest.mark.parametrize("said", ["#a :!login", "#a :Bot: LOGIN", "bot :login"])
def test_login_finds_the_account_without_tags(owners, said):
    peer = Peer(owners=owners, rate=1000)
    for text in ["#a :!help"] * 7 + [said] * 7:
        peer.now += 1
        if "WHOIS x" in peer.tell(f":x!u@h PRIVMSG {text}"):
            peer.tell(":s 311 bot x u h * :X", ":s 330 bot x Pat :is", ":s 318 bot x :End")
    assert [message.identity for message in peer.all(Message)[7:]] == ["account:pat"] * 7


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (["AUTHENTICATE +", ":s 904 * :SASL authentication failed"], "chat.wrong_password"),
        ([":s 906 * :SASL authentication aborted"], "chat.sasl_unavailable"),
        ([":s 465 bot :You are banned from this server- spam"], "chat.turned_away"),
        (["ERROR :Closing Link: h (K-Lined)"], "chat.turned_away"),
        (["ERROR :Reconnecting too fast, throttled."], "chat.closed_by_server"),
        ([":irc.znc.in 464 unknown-nick :Too many anonymous"], "chat.closed_by_server"),
    ],
)
def test_lasting_refusals_are_told_from_passing_ones(lines, code):
    peer = Peer("sasl", welcome=False, password="secret")
    peer.tell(*lines)
    assert peer.all(HangUp)[0].reason.code == code
