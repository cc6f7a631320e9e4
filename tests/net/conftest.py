import socket

import pytest
import pytest_twisted
from twisted.internet.task import deferLater

from feedhost.config.settings import FetchSettings
from feedhost.net.client import Client
from feedhost.net.tls import Trust
from tests.servers.web import WebServer


@pytest.fixture
def reactor():
    from twisted.internet import reactor  # Not before pytest-twisted has installed its own.

    return reactor


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


@pytest.fixture
def elsewhere():
    with WebServer("127.0.0.2") as server:
        yield server


@pytest_twisted.async_yield_fixture()
async def make_client(reactor, tmp_path, certificates):
    clients = []

    def make(ca_file=certificates / "ca.pem", **settings):
        trust = Trust(ca_file and str(ca_file))
        clients.append(Client(reactor, FetchSettings(**settings), trust, tmp_path / "known_hosts"))
        return clients[-1]

    yield make
    for client in clients:
        await client.close()


@pytest.fixture
def client(make_client):
    return make_client(allow_private=("127.0.0.0/8",))


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The only DNS there is: a name's addresses, or a function that returns them."""
    table = {"localhost": ["127.0.0.1"]}
    real = socket.getaddrinfo

    def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
        found = table.get(host.decode() if isinstance(host, bytes) else host, [host])
        return [
            row
            for address in (found() if callable(found) else found)
            for row in real(address, port, family, type, proto, socket.AI_NUMERICHOST)
        ]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return table


@pytest.fixture
def until(reactor):
    async def wait(condition):
        for _ in range(3000):
            if condition():
                return
            await deferLater(reactor, 0.01)
        pytest.fail("the condition never held")

    return wait
