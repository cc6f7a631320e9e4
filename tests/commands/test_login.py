import re
from contextlib import closing
from types import SimpleNamespace as Bag

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from feedhost.chat.network import Message, Refused, Rights
from feedhost.commands.login import PATIENCE_SECONDS, login
from feedhost.commands.table import Call, Conversation, Declined
from feedhost.config.home import Home
from feedhost.problems import Problem
from feedhost.room import Room
from feedhost.store.engine.database import Database
from feedhost.store.readers import users


@pytest.fixture
def database(tmp_path):
    with closing(Database(Home(tmp_path))) as opened:
        yield opened


class Asking:
    """Someone has said `login` in a room, and the link waits its turn to be sent."""

    def __init__(self, database, address, identity):
        self.database, self.clock, self.withdrawn = database, Clock(), []
        self.sending = Deferred(self.withdrawn.append)
        config = Bag(
            web=Bag(url="https://feeds.test", listen="", signup="anyone"), chat={"net": Bag(rate=1)}
        )
        core = Bag(config=config, now=self.clock.seconds, reactor=self.clock)
        core.store = core.networks = self
        message = Message("net", "room", "al", address, identity, "al", Rights.ANYONE, "login")
        self.outcome = []
        call = Call(core, message, "", "!", Conversation(), None, {})
        Deferred.fromCoroutine(login.run(call)).addBoth(self.outcome.append)

    async def write(self, work, *args, **options):
        with self.database.write() as conn:
            return work(conn, *args, **options)

    async def say(self, target, line, reply):
        self.target, self.token = target, re.search(r"/login/(\S+)", line.text)[1]
        await self.sending

    def link_works(self):
        with self.database.read() as conn:
            return users.ticket(conn, self.token, self.clock.seconds()) is not None


def test_on_xmpp_the_link_goes_to_the_account_and_not_the_nick(database):
    asking = Asking(database, "room@rooms.test/al", "alice@example.test")
    asking.sending.callback(None)
    assert (asking.target, asking.link_works()) == (Room.parse("net/alice@example.test"), True)


def test_a_link_does_not_wait_for_whoever_holds_the_nick_later(database):
    asking = Asking(database, "al", "account:alice")
    asking.clock.advance(PATIENCE_SECONDS + 1)
    assert asking.withdrawn and not asking.link_works()
    assert asking.outcome[0].check(Declined)


def test_a_link_that_the_server_refused_is_void(database):
    asking = Asking(database, "al", "account:alice")
    asking.sending.errback(Refused(Problem.quoting("no such nick")))
    assert not asking.link_works()
    assert asking.outcome[0].check(Declined)
