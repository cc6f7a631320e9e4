import itertools

import pytest
import pytest_twisted

from tests.chat.bot import Bot
from tests.servers.irc import Inspircd, Ngircd
from tests.servers.xmpp import Prosody

_numbers = itertools.count()


@pytest.fixture(scope="session")
def ngircd():
    with Ngircd() as server:
        yield server


@pytest.fixture(scope="session")
def inspircd(certificates):
    with Inspircd(certificates) as server:
        yield server


@pytest.fixture(scope="session")
def prosody(certificates):
    with Prosody(certificates) as server:
        yield server


@pytest.fixture
def unique():
    """Makes a name that no other test uses on the shared servers."""
    number = next(_numbers)
    return lambda name: f"{name}{number}"


@pytest_twisted.async_yield_fixture()
async def start_bot(unique):
    bots = []

    def start(server, /, *rooms, **settings):
        bots.append(bot := Bot(server, rooms, **{"nick": unique("bot"), **settings}))
        return bot

    yield start
    for bot in bots:
        await bot.network.stop()
