"""What both protocols share, against a real server of each."""

import signal

import pytest
from pytest_twisted import ensureDeferred
from twisted.internet.defer import CancelledError, Deferred

from feedhost.chat import session
from feedhost.chat.network import Offline


@pytest.fixture(params=["ngircd", "prosody"])
def server(request):
    return request.getfixturevalue(request.param)


@ensureDeferred
async def test_a_silent_server_is_left_and_found_again(server, start_bot, unique, monkeypatch):
    bot = await start_bot(server, room := server.room(unique("room"))).ready()
    process = server.processes[0].process
    with monkeypatch.context() as patch:
        patch.setattr(session, "PING_AFTER", 0.05)
        patch.setattr(session, "ANSWER_TIMEOUT", 0.1)
        patch.setattr("feedhost.chat.irc.session.DOUBT_TIMEOUT", 0.1)
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(Offline, match="did not answer"):
                await bot.say(room, "unconfirmed")
        finally:
            process.send_signal(signal.SIGCONT)
    await bot.ready()
    await bot.say(room, "confirmed")


@ensureDeferred
async def test_a_cancelled_line_is_not_sent(server, start_bot, unique):
    person = server.user(unique("pat"))
    person.join(room := server.room(unique("room")))
    bot = await start_bot(server, room, rate=10).ready()
    texts = [f"line {number}" for number in range(7)]
    sends = [Deferred.fromCoroutine(bot.say(room, text)) for text in texts]
    sends[5].cancel()
    with pytest.raises(CancelledError):
        await sends.pop(5)
    for send in sends:
        await send
    person.wait_to_hear("line 6")
    assert person.texts(room) == texts[:5] + texts[6:]


@ensureDeferred
async def test_a_listener_that_fails_costs_no_connection(server, start_bot, unique, caplog):
    person = server.user(unique("pat"))
    person.join(room := server.room(unique("room")))
    bot = await start_bot(server, room).ready()
    bot.heard = lambda message: (bot.messages.append(message), 1 / 0)
    person.say(room, "one")
    person.say(room, "two")
    await bot.hears("two")
    assert "ZeroDivisionError" in caplog.text
    assert not [trouble for _, trouble in bot.changes if trouble]
