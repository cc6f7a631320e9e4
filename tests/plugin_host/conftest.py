from collections import defaultdict
from itertools import count
from textwrap import dedent

import pytest
import pytest_twisted
from msgspec.structs import replace
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

from feedhost.chat.network import Message, Rights
from feedhost.plugin_host.package import read_package
from feedhost.plugin_host.registry import Registry
from feedhost.plugin_host.services import Response
from feedhost.plugin_host.setup import Setup
from feedhost.problems import FeedhostError
from tests.instant import clock, store

__all__ = ["clock", "store"]

HEAD = "import os, sys, time\nfrom feedhost.sdk import *\nplugin = Plugin()\n"


class Services:
    """Keeps everything in memory, and takes a turn of the reactor over state, as a store does."""

    def __init__(self, reactor):
        self.reactor = reactor
        self.said, self.told, self.fetched, self.claims = [], [], [], []
        self.state, self.items, self.revised = {}, {}, {}
        self.gates = {}
        self.leads = True

    async def say(self, room, text):
        self.said.append((room, text))
        if room in self.gates:
            await self.gates[room]

    async def fetch(self, request, trusted):
        self.fetched.append((request, trusted))
        if "slow" in request.url:
            await Deferred()
        if "down" in request.url:
            raise FeedhostError("general.quoted", text="the server refused the connection")
        return Response(request.url, 201, {"content-type": "application/json"}, request.body or b"")

    async def search(self, query, room, limit):
        return list(self.items.values())[:limit]

    async def item(self, reference):
        return self.items.get(reference)

    async def subscribe(self, room, url, name):
        return f"{name} in {room}"

    async def revise(self, item_id, entry):
        self.revised[item_id] = entry

    async def get_state(self, plugin, key):
        await deferLater(self.reactor, 0)
        return self.state.get((plugin, key))

    async def hold_state(self, plugin, key):
        """There is no other machine to keep off."""

    def release_state(self, plugin, key):
        pass

    async def set_state(self, plugin, key, value, writer):
        await deferLater(self.reactor, 0)
        self.state[plugin, key] = value

    async def claim_timer(self, plugin, timer, due):
        self.claims.append(due)
        return self.leads

    def tell_owners(self, notice):
        self.told.append(str(notice))


class Rig:
    def __init__(self, reactor, folder):
        self.reactor = reactor
        self.folder = folder
        self.services = Services(reactor)
        self.registry = Registry(reactor, self.services, lambda: {"help"})
        self.setups = defaultdict(lambda: Setup(home=folder / "home"))
        self.versions = count(1)

    def package(self, code, name="demo"):
        version = next(self.versions)
        folder = self.folder / f"version {version}"
        folder.mkdir()
        (folder / "plugin.toml").write_text(
            f'name = "{name}"\nversion = "{version}"\napi = 1\ndescription = "A test"\n'
        )
        (folder / "__init__.py").write_text(HEAD + dedent(code))
        return read_package(folder)

    async def install(self, code, name="demo"):
        return await self.registry.swap(self.package(code, name), self.setups[name])

    def configure(self, name="demo", **settings):
        self.setups[name] = replace(self.setups[name], settings=settings)
        self.registry.reconfigure(name, self.setups[name])

    def message(self, text="", rights=Rights.ANYONE, room="#room"):
        return Message("net", room, "alice", "alice", None, "host", rights, text)

    def ask(self, line, **details):
        name, _, text = line.partition(" ")
        asking = self.registry.hooks.command(name, text, self.message(line, **details))
        return Deferred.fromCoroutine(asking)

    async def until(self, condition):
        deadline = self.reactor.seconds() + 30
        while not condition():
            assert self.reactor.seconds() < deadline, "it never happened"
            await deferLater(self.reactor, 0.005)

    @property
    def status(self):
        return self.registry.status()[0]


@pytest.fixture
def rig(tmp_path):
    from twisted.internet import reactor

    rig = Rig(reactor, tmp_path)
    yield rig
    pytest_twisted.blockon(Deferred.fromCoroutine(rig.registry.stop()))
