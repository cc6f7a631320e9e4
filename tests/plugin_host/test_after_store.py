"""The after_store queues, on a fake clock."""

import pytest
from twisted.internet.defer import CancelledError, Deferred

from feedhost.model import Entry
from feedhost.plugin_host.after_store import LEASE, AfterStoreQueues
from feedhost.plugin_host.process import PluginFailed
from feedhost.plugin_host.services import FeedInfo
from feedhost.problems import FeedhostError
from feedhost.sdk import limits
from feedhost.store.engine.signals import Topic
from feedhost.store.plugins import after_store_queue
from tests.store import sample


class Plugins:
    """`quick` is done at once; a call to `slow` lasts until the test ends it."""

    def __init__(self, clock, store):
        self.hooks = self
        self.with_after_store = ["quick", "slow"]
        self.done, self.told, self.running = [], [], {}
        self.clock, self.store = clock, store
        self.feed_id = clock.finish(store.write(sample.subscribe)).feed_id
        self.describing = None
        self.queues = self.open()

    def open(self):
        return AfterStoreQueues(self.clock, self.store, self, self.describe)

    async def describe(self, feed):
        if self.describing:
            raise self.describing
        return FeedInfo("town", feed.url)

    async def after_store(self, plugin, feed, item):
        if plugin == "slow":
            assert item.id not in self.running
            self.running[item.id] = Deferred()
            try:
                await self.running[item.id]
            finally:
                del self.running[item.id]
        self.done.append((plugin, item.id))

    def tell_owners(self, plugin, problem, about):
        self.told.append(str(problem))

    def arrive(self, count, *plugins):
        entries = [Entry(str(number), "Title") for number in range(count)]
        ids = self.clock.finish(self.store.write(sample.store, self.feed_id, entries))
        self.queue(ids, *plugins)
        return ids

    def queue(self, ids, *plugins):
        new = [
            after_store_queue.AfterStoreTask(id, plugin, self.clock.seconds())
            for id in ids
            for plugin in plugins
        ]
        self.clock.finish(self.store.write(after_store_queue.add, new))
        for wake in self.store.callbacks[Topic.ITEMS]:
            wake()
        self.clock.advance(0)

    def end(self, item_id, error=None):
        self.running[item_id].errback(error) if error else self.running[item_id].callback(None)
        self.clock.advance(0)

    def due(self, plugin):
        return self.clock.finish(self.store.read(after_store_queue.next_due, plugin, ()))


@pytest.fixture
def plugins(clock, store):
    return Plugins(clock, store)


def test_a_slow_plugin_delays_no_other(plugins):
    plugins.queues.start()
    ids = plugins.arrive(20, "slow", "quick") + plugins.arrive(3, "quick")
    assert sorted(plugins.done) == [("quick", id) for id in ids]
    assert len(plugins.running) == limits.AFTER_STORE_AT_ONCE


def test_a_slow_item_delays_no_other_of_its_plugin(plugins):
    plugins.queues.start()
    plugins.arrive(20, "slow")
    stuck = min(plugins.running)
    while others := plugins.running.keys() - {stuck}:
        assert len(plugins.running) <= limits.AFTER_STORE_AT_ONCE
        plugins.end(min(others))
    assert len(set(plugins.done)) == len(plugins.done) == 19


def test_an_item_that_changes_under_way_is_given_again_afterwards(plugins):
    plugins.queues.start()
    [item] = plugins.arrive(1, "slow")
    plugins.queue([item], "slow")
    plugins.end(item)
    plugins.end(item)
    assert plugins.done == [("slow", item)] * 2
    assert plugins.due("slow") is None


def test_a_failure_is_tried_again_ever_later_and_then_given_up(plugins, clock):
    plugins.queues.start()
    [item] = plugins.arrive(1, "slow")
    for wait in limits.AFTER_STORE_RETRIES:
        plugins.end(item, PluginFailed("general.quoted", text="no luck"))
        clock.advance(wait - 1)
        assert not plugins.running
        clock.advance(1)
    plugins.end(item, PluginFailed("general.quoted", text="no luck"))
    assert plugins.told[-1] == "an item of town was given up: no luck"
    assert plugins.due("slow") is None


@pytest.mark.parametrize(("asked", "waited"), [(5, 5), (1e9, limits.LONGEST_RETRY_AFTER)])
def test_a_plugin_may_name_the_wait(plugins, clock, asked, waited):
    plugins.queues.start()
    [item] = plugins.arrive(1, "slow")
    plugins.end(item, PluginFailed("general.quoted", text="busy").retrying_after(asked))
    assert plugins.due("slow") == clock.seconds() + waited


def test_a_failure_of_the_host_loses_no_item(plugins, clock):
    plugins.queues.start()
    plugins.describing = FeedhostError("general.quoted", text="the database is away")
    [item] = plugins.arrive(1, "quick")
    plugins.describing = None
    assert not plugins.done
    clock.advance(LEASE)
    assert plugins.done == [("quick", item)]


def test_what_a_stop_cuts_short_is_due_at_the_next_start(plugins, clock):
    plugins.queues.start()
    ids = plugins.arrive(2, "slow")
    clock.finish(plugins.queues.stop())
    assert not plugins.running and not clock.getDelayedCalls()
    plugins.open().start()
    clock.advance(0)
    assert sorted(plugins.running) == ids


def test_the_items_of_a_removed_plugin_wait_for_its_return(plugins, clock):
    plugins.queues.start()
    plugins.arrive(limits.AFTER_STORE_AT_ONCE + 1, "slow")
    plugins.hooks.with_after_store.remove("slow")
    for item in list(plugins.running):
        plugins.end(item)
    assert not plugins.running
    plugins.hooks.with_after_store.append("slow")
    clock.advance(60)
    assert len(plugins.running) == 1


def test_a_command_catches_up_and_returns(plugins, clock):
    plugins.arrive(9, "slow", "quick")
    catching_up = clock.start(plugins.queues.catch_up())
    assert len(plugins.done) == 9
    while plugins.running:
        plugins.end(min(plugins.running))
    clock.finish(catching_up)
    assert len(plugins.done) == 18 and plugins.due("slow") is None


def test_a_command_that_is_interrupted_stops_and_leaves_its_items_due(plugins, clock):
    plugins.arrive(9, "slow")
    catching_up = clock.start(plugins.queues.catch_up())
    catching_up.cancel()
    with pytest.raises(CancelledError):
        clock.finish(catching_up)
    assert not plugins.running and plugins.due("slow") == 0
