"""The installer on a fake clock, over a real database and a registry that starts no process."""

import pytest
from twisted.internet.defer import CancelledError, Deferred

from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.plugin_host.registry import Declarations, PluginFailed
from feedhost.problems import FeedhostError, Problem
from feedhost.store.plugins import installs
from feedhost.store.plugins.installs import Origin
from feedhost.updates import limits
from feedhost.updates.bundle import digest, pack
from feedhost.updates.installer import Incoming, Installer
from tests.updates.publishing import write_plugin


class Node:
    """One process's installer, and its registry."""

    def __init__(self, clock, store, folder):
        self.clock, self.store, self.folder = clock, store, folder
        self.packages, self.setups, self.started = {}, {}, []
        self.checks = {}  # by plugin: an error, or a Deferred that its self-check waits for
        self.draining = None
        self.installer = Installer(clock, Home(folder), Config(), store, self)

    def register(self, package, setup, declarations):
        self.packages[package.name] = package

    async def swap(self, package, setup, before_switch):
        self.started.append(package.version)
        if isinstance(check := self.checks.get(package.name), Exception):
            raise check
        if check:
            await check
        await before_switch(Declarations())
        self.packages[package.name] = package
        if self.draining:
            await self.draining

    def reconfigure(self, name, setup):
        self.setups[name] = setup

    async def remove(self, name):
        del self.packages[name]

    @property
    def served(self):
        return {name: package.version for name, package in self.packages.items()}

    def bundle(self, version, name="echo"):
        return pack(write_plugin(self.folder / name, version, name=name))

    def recorded(self, name="echo"):
        return self.clock.finish(self.store.read(installs.everything)).get(name)

    def begin(self, version, name="echo"):
        incoming = Incoming(self.bundle(version, name), name, str(version), Origin.PATH)
        installing = self.installer.install(incoming, self.recorded(name))
        return self.clock.start(installing)

    def install(self, version, name="echo"):
        self.clock.finish(self.begin(version, name))

    def follow(self):
        self.clock.finish(self.installer.follow("echo"))

    def crash(self, package=None):
        self.clock.finish(
            self.installer.crashing(package or self.packages["echo"], Problem.quoting("it exited"))
        )


@pytest.fixture
def node(clock, store, tmp_path):
    return Node(clock, store, tmp_path / "one")


@pytest.fixture
def other(clock, store, tmp_path):
    return Node(clock, store, tmp_path / "two")


def test_an_install_is_recorded_and_a_later_process_loads_it_unstarted(node, other, clock):
    node.install(1)
    node.install(2)
    assert (node.recorded().version, node.recorded().previous_version) == ("2", "1")
    clock.finish(other.installer.load())
    assert (other.served, other.started) == ({"echo": "2"}, [])


def test_a_version_that_fails_its_check_changes_nothing(node):
    node.install(1)
    node.checks["echo"] = PluginFailed("general.quoted", text="it did not start")
    with pytest.raises(PluginFailed):
        node.install(2)
    assert (node.served, node.recorded().version) == ({"echo": "1"}, "1")
    assert node.installer.failed == {digest(node.bundle(2))}
    assert list((node.folder / "plugins").iterdir()) == [node.packages["echo"].folder]


def test_a_bundle_must_be_what_was_listed(node, clock):
    with pytest.raises(FeedhostError, match="holds echo 1"):
        clock.finish(
            node.installer.install(Incoming(node.bundle(1), "echo", "2", Origin.SERVER), None)
        )
    assert not node.started


def test_the_old_folder_stays_until_its_calls_have_ended(node):
    node.install(1)
    old, node.draining = node.packages["echo"].folder, Deferred()
    node.install(2)
    assert old.exists()
    node.draining.callback(None)
    assert not old.exists()


def test_a_slow_install_delays_only_its_own_plugin(node, clock):
    check = node.checks["echo"] = Deferred()
    first, removing = node.begin(1), clock.start(node.installer.remove("echo"))
    node.install(1, "other")
    assert node.served == {"other": "1"}
    check.callback(None)
    clock.finish(first)
    assert clock.finish(removing).version == "1"
    assert node.served == {"other": "1"}


@pytest.mark.parametrize("by_its_caller", [True, False])
def test_a_cancelled_install_says_so_and_records_nothing(node, clock, by_its_caller):
    check = node.checks["echo"] = Deferred()
    installing = node.begin(1)
    (installing if by_its_caller else check).cancel()
    with pytest.raises(CancelledError):
        clock.finish(installing)
    assert not (node.recorded() or node.served or node.installer.failed)


def test_of_two_installs_at_once_the_later_is_refused(node, other, clock):
    check = node.checks["echo"] = Deferred()
    late = node.begin(1)
    other.install(2)
    check.callback(None)
    with pytest.raises(FeedhostError, match="someone else changed"):
        clock.finish(late)
    assert (node.served, node.recorded().version) == ({}, "2")


def test_a_daemon_follows_installs_rollbacks_and_removals(node, other, clock):
    for version in "12":
        other.install(version)
        node.follow()
        assert node.served == {"echo": version}
        assert node.recorded().served == node.recorded().digest
    clock.finish(other.installer.roll_back(other.recorded()))
    node.follow()
    assert node.served == {"echo": "1"}
    clock.finish(other.installer.remove("echo"))
    node.follow()
    assert not node.served


def test_a_version_that_cannot_be_followed_is_tried_once_until_a_reload(node, other):
    other.install(1)
    node.checks["echo"] = PluginFailed("general.quoted", text="a library is missing")
    node.follow()
    node.follow()
    assert node.started == ["1"] and "a library is missing" in node.recorded().error
    node.checks.clear()
    node.installer.forget_failures()
    node.follow()
    assert (node.served, node.recorded().error) == ({"echo": "1"}, None)


@pytest.mark.parametrize(("age", "served"), [(limits.PROBATION - 1, "1"), (limits.PROBATION, "2")])
def test_only_a_new_version_is_rolled_back_for_crashing(node, clock, age, served):
    node.install(1)
    node.install(2)
    clock.advance(age)
    node.crash()
    assert (node.served, node.recorded().version) == ({"echo": served}, served)
    assert clock.finish(node.store.read(installs.refused, "echo")) == {"2"} - {served}


def test_following_a_rollback_leaves_its_reason_standing(node, other):
    for version in "12":
        other.install(version)
    node.follow()
    other.crash()
    node.follow()
    assert node.served == {"echo": "1"} and "kept crashing" in node.recorded().error


def test_a_crash_of_a_first_or_a_replaced_version_rolls_nothing_back(node):
    node.install(1)
    node.crash(first := node.packages["echo"])
    node.install(2)
    node.crash(first)
    assert node.served == {"echo": "2"}
