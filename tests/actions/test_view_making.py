"""The limits on what readers can have a plugin fetch."""

from contextlib import closing
from types import SimpleNamespace as Bag

import pytest

from feedhost.actions import accounts, item_views
from feedhost.actions.view_making import AGAIN_SECONDS, NotYet, ViewMaker
from feedhost.config.home import Home
from feedhost.model import Entry
from feedhost.observers import Observers
from feedhost.plugin_host.process import PluginFailed
from feedhost.store.content import items
from feedhost.store.engine.database import Database
from feedhost.store.engine.signals import Topic
from feedhost.store.readers.views import NEWEST
from tests.instant import InstantStore, clock  # noqa: F401
from tests.store import sample
from tests.store.conftest import KINDS, new_url

VIEW = "fulltext/whole"


class World:
    def __init__(self, clock, database):  # noqa: F811
        self.clock, self.database, self.calls, self.failure = clock, database, [], None
        self.hooks = Bag(views={VIEW: "Whole"}, view=self.view)
        plugins = Bag(hooks=self.hooks, changed=Observers())
        self.core = Bag(
            reactor=clock, store=InstantStore(database), now=clock.seconds, plugins=plugins
        )
        self.maker = ViewMaker(self.core)
        self.maker.start()
        with database.write() as conn:
            self.ada, self.bob = (accounts.add_user(conn, name, None) for name in ("ada", "bob"))
            self.feed_id = sample.subscribe(conn, room=self.ada.room).feed_id

    async def view(self, name, feed, item):
        self.calls.append(self.clock.seconds())
        if self.failure:
            raise self.failure
        return "<p>All of it"

    def publish(self, count, host=lambda n: "town.example"):
        entries = [Entry(link=f"https://{host(n)}/{n}") for n in range(count)]
        with self.database.write() as conn:
            found = items.get(conn, sample.store(conn, self.feed_id, entries, self.clock.seconds()))
        self.core.store.raise_topics([Topic.ITEMS])
        return found

    def press(self, user, item, wish=f"item {VIEW}"):
        return self.clock.start(item_views.choose(self.core, self.maker, user, item, wish))

    def choose(self, *arguments):
        self.clock.finish(self.press(*arguments))

    def seen(self, user, item):
        with self.database.read() as conn:
            return item_views.of_items(conn, user, self.hooks.views, [item])[0]


@pytest.fixture(params=KINDS)
def world(request, clock, tmp_path):  # noqa: F811
    with closing(Database(Home(tmp_path), new_url(request.param))) as database:
        yield World(clock, database)


def test_a_view_is_made_once_and_a_failure_is_not_repeated_at_once(world):
    [item] = world.publish(1)
    world.failure = PluginFailed("views.empty", name="fulltext")
    for _ in range(3):
        world.choose(world.ada, item)
    assert (len(world.calls), world.seen(world.ada, item).error.code) == (1, "views.empty")
    world.failure = None
    world.clock.advance(AGAIN_SECONDS)
    world.choose(world.ada, item)
    assert (world.seen(world.ada, item).error, world.seen(world.bob, item).html) == (None, None)
    world.clock.advance(AGAIN_SECONDS)
    world.choose(world.bob, item)
    assert (len(world.calls), world.seen(world.bob, item).html) == (2, "<p>All of it")


def test_a_site_and_a_reader_each_have_a_pace(world):
    *first, last = world.publish(9)
    for item in first:
        world.press(world.ada, item)
    with pytest.raises(NotYet, match=r"town\.example"):
        world.choose(world.bob, last)
    world.clock.pump([1] * 10)
    assert [time - world.calls[0] for time in world.calls] == [0, 0, 0, 2, 4, 6, 8, 10]
    *first, last = world.publish(61, lambda n: f"{n}.example")
    for item in first:
        world.choose(world.bob, item)
    with pytest.raises(NotYet, match="many"):
        world.choose(world.bob, last)
    world.choose(world.ada, last)


def test_a_chosen_feed_gets_the_view_for_its_newest_items_until_that_is_undone(world):
    old = world.publish(NEWEST + 5)
    world.choose(world.ada, old[-1], f"feed {VIEW}")
    world.clock.pump([5] * 15)
    assert len(world.calls) in (NEWEST, NEWEST + 1)  # the one pressed may not be among them
    [new] = world.publish(1)
    world.clock.pump([5] * 2)
    assert world.seen(world.ada, new).html
    world.choose(world.ada, new, "feed")
    made = len(world.calls)
    world.publish(1)
    world.clock.pump([5] * 2)
    assert (len(world.calls), world.seen(world.ada, new).html) == (made, None)
