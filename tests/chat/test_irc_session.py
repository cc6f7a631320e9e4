"""The IRC session alone, with a clock that the test turns."""

import re
from base64 import b64decode

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from feedhost.chat.network import Message, Refused, Rights
from feedhost.chat.pacing import BURST, MAX_WAITING_REPLIES, Backoff
from feedhost.chat.session import HangUp, Settled, Write
from tests.chat.peer import Peer


def test_replies_go_first_and_rooms_take_turns_at_the_set_rate():
    peer = Peer("echo-message")
    for target, text in [("#a", "a1"), ("#a", "a2"), ("#a", "a3"), ("#b", "b1"), ("#b", "b2")]:
        peer.queue(target, text)
    peer.queue("#b", "reply", reply=True)
    sent, lines = [], peer.tell()
    while len(sent) < 6:
        [line] = lines or peer.wake()
        sent.append((line.split()[-1], peer.now - 1000))
        assert peer.tell("PING now") == ["PONG now"]
        lines = peer.tell(f":bot!u@h {line}")
    assert BURST == 4  # of which the JOIN took one
    assert sent == [("reply", 0), ("a1", 0), ("b1", 0), ("a2", 2), ("b2", 4), ("a3", 6)]


def test_lines_and_their_pings_stay_under_a_command_a_second():
    peer = Peer()
    for _ in range(100):
        peer.queue("#a", "news")
    lines = peer.tell()
    while peer.session.queue:
        _, ping = lines or peer.wake()
        lines = peer.tell(f":s PONG s :{ping.split()[1]}")
    assert 2 * 100 < peer.now - 1000 < 2.2 * 100


def test_the_reply_queue_is_bounded():
    peer = Peer()
    for number in range(MAX_WAITING_REPLIES):
        peer.queue(f"nick{number}", "hello", reply=True)
    with pytest.raises(Refused):
        peer.queue("#a", "one too many", reply=True)
    peer.queue("#a", "announcements still queue")


def test_only_its_own_pong_confirms_a_line():
    peer = Peer()
    peer.queue("#a", "news")
    _, ping = peer.tell()
    peer.tell(":s PONG s :stale", ":s 404 bot #b :about another channel")
    assert not peer.all(Settled)
    peer.tell(f":s PONG s :{ping.split()[1]}")
    assert [event.error for event in peer.all(Settled)] == [None]


def test_a_line_that_is_never_echoed_is_refused():
    peer = Peer("echo-message")
    peer.queue("#a", "news")
    assert peer.tell() == ["PRIVMSG #a news"]
    [ping] = peer.wake()
    peer.tell(f":s PONG s :{ping.split()[1]}")
    assert isinstance(peer.all(Settled)[0].error, Refused)


@pytest.mark.parametrize(("welcome", "seconds"), [(True, 90), (False, 60)])
def test_a_silent_socket_is_given_up(welcome, seconds):
    peer = Peer(welcome=welcome)
    while not peer.all(HangUp):
        peer.wake()
    assert peer.now == 1000 + seconds


def test_a_nick_held_out_of_sight_is_tried_again():
    peer = Peer(welcome=False, rooms=())
    assert peer.tell(":s 433 * bot :Taken", ":s 433 * bot_ :Taken") == ["NICK bot_", "NICK bot2"]
    assert peer.tell(":s 001 bot2 :Hello", ":s 433 bot2 bot :Taken") == ["NICK bot"]
    assert peer.wake() == ["NICK bot"]
    peer.tell(":bot2!u@h NICK bot")
    assert peer.session.nick == "bot"


@pytest.mark.parametrize("length", [10, 295, 700])
def test_a_long_password_is_sent_in_chunks(length):
    peer = Peer("sasl", welcome=False, password="p" * length)
    chunks = [line.split()[1] for line in peer.tell("AUTHENTICATE +")]
    assert {len(chunk) for chunk in chunks[:-1]} <= {400} and len(chunks[-1]) < 400
    assert b64decode("".join(chunks).removesuffix("+")) == b"\0bot\0" + b"p" * length


def test_the_servers_dialect_is_followed():
    peer = Peer(rooms=["#a[1]"])
    peer.tell(
        ":s 005 bot PREFIX=(qohv)*@%+ CHANMODES=b,k,jl,mn :are supported",
        ":s 353 bot = #A{1} :*Founder %half ni[ck]",
        ":s MODE #a[1] +jo-l 3:5 NI{CK}",
        *(f":{nick}!u@h PRIVMSG #a{{1}} :hi" for nick in ("founder", "half", "ni[ck]")),
        ":ni[ck]!u@h QUIT",
        ":ni[ck]!other@h PRIVMSG #a[1] :hi",
    )
    assert [message.rights for message in peer.all(Message)] == [1, 0, 1, 0]
    assert {message.room for message in peer.all(Message)} == {"#a[1]"}


def test_whois_is_asked_only_when_needed():
    peer = Peer(owners=("account:boss",), rate=1000, rooms=["#a"])
    assert peer.tell(":x!u@h PRIVMSG #a :just talk") == []
    asked = []
    for _ in range(20):
        peer.now += 1
        asked += peer.tell(":x!u@h PRIVMSG #a :!help", ":s 318 bot x :End")
    assert asked.count("WHOIS x") == 5
    assert len(peer.all(Message)) == 21


@pytest.mark.parametrize(
    ("between", "rights"),
    [
        ([":s 311 bot x u h * :Name"], Rights.OWNER),
        ([":s 311 bot x u elsewhere * :Name"], Rights.ANYONE),
        ([":x!u@h NICK y", ":s 311 bot x u h * :Name"], Rights.ANYONE),
    ],
)
def test_whois_vouches_only_for_the_sender(between, rights):
    peer = Peer(owners=("account:boss",))
    peer.tell(":x!u@h PRIVMSG bot :hi", *between, ":s 330 bot x boss :is", ":s 318 bot x :End")
    assert [message.rights for message in peer.all(Message)] == [rights]


def test_backoff_grows_and_starts_again_after_a_lasting_success():
    backoff = Backoff(0.25, 2)
    assert [backoff.failed(0) for _ in range(5)] == [0.25, 0.5, 1, 2, 2]
    delays = []
    for now in (1, 2, 3, 100):
        backoff.succeeded(min(now, 4))
        delays.append(backoff.failed(now))
    assert delays == pytest.approx([0.25, 0.35, 0.49, 0.25])


COMMANDS = (
    "001 005 307 309 311 313 318 324 330 344 352 353 354 367 396 400 404 433 470 474 707 728 "
    "900 903 904 ACCOUNT AUTHENTICATE CAP "
    "CHGHOST FAIL INVITE JOIN KICK MODE NICK NOTICE PART PING PONG PRIVMSG QUIT"
)
WORDS = (
    "bot x #a #b * + : :a LS ACK sasl +o -o+l @ @x x!u@h NickServ feedhost-1 PREFIX= PREFIX=(o)@+"
)
words = st.sampled_from([*WORDS.split(), "CHANMODES=", "CHANTYPES=", "CASEMAPPING=x", "a" * 600])
plausible = st.builds(
    lambda start, command, params: " ".join([start + command, *params]).encode(),
    st.sampled_from(["", ": ", ":s ", ":bot!u@h ", ":x!u@h ", ":!@ ", "@account=;batch :x!u@h "]),
    st.sampled_from(COMMANDS.split()),
    st.lists(words | st.text(max_size=5), max_size=7),
)


@settings(max_examples=300)
@given(st.lists(plausible | st.binary(), max_size=25), st.booleans())
@example([b"", b" ", b"@", b":", b"@\xff PING", b":x :", b":s 001 :a b"], False)
@example([b": PRIVMSG bot :hi", b":!u@h PRIVMSG bot :hi", b"::x!u@h PRIVMSG bot :hi"], True)
@example([b":bot!u@h NICK :a b", b":s 396 bot " + b"h" * 600], True)
def test_hostile_input_breaks_nothing(lines, welcome):
    peer = Peer("sasl", welcome=welcome, password="secret", owners=("account:boss",), rate=1000)
    if welcome:
        peer.queue("#a", "news")
    for line in lines:
        peer.now += 3
        peer.tell(line)
    for event in peer.all(Write):
        assert re.fullmatch(rb"[^\0\r\n]{1,510}\r\n", event.data)
    assert all(message.rights < Rights.OWNER for message in peer.all(Message))


@pytest.mark.parametrize("leaving", ["QUIT :bye", "NICK other"])
def test_a_private_line_does_not_go_to_the_next_holder_of_a_nick(leaving):
    peer = Peer()
    peer.queue("#a", "in flight")
    peer.tell()
    peer.queue("Alice", "secret", reply=True)
    peer.tell(f":alice!u@h {leaving}")
    (settled,) = peer.all(Settled)
    assert (settled.outgoing.target, str(settled.error)) == ("Alice", "alice has gone")
    assert not peer.session.queue
