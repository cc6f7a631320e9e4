import pytest

from feedhost.actions import mix_following, mixing
from feedhost.actions.lists import import_feeds
from feedhost.actions.naming import one_named
from feedhost.actions.subscription_settings import set_filter, set_option
from feedhost.actions.why import why
from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.delivery.render import Style
from feedhost.model import Document, Entry, FeedRef
from feedhost.polling.changes import work_out
from feedhost.polling.deciding import known_entries
from feedhost.polling.parsed_feed import prepare
from feedhost.polling.recording import Poll, in_parts, record
from feedhost.polling.schedule import Attempt
from feedhost.room import Room
from feedhost.store.content import feeds, seen_entries
from feedhost.store.engine.database import Database
from feedhost.store.readers.mixes import Mix
from tests.delivery import saying


class Town:
    """One room, and the whole way of an item but the network, on a clock that the test moves."""

    room = Room.parse("net/#town")
    parts_stored = None  # of each poll, before a crash

    def __init__(self, database):
        self.database = database
        self.now = 1_798_761_600  # 2027-01-01 00:00 UTC
        self.style = Style("$title", 5, "!", None)
        self.entries = {}
        self.feed_ids = {}

    def do(self, action, *arguments):
        with self.database.write() as conn:
            return action(conn, *arguments)

    def follow(self, name, **settings):
        self.list_feed(self.room, name)
        self.set(name, **settings)
        self.publish(name)

    def list_feed(self, room, name, url=None):
        ref = FeedRef(url or f"https://{name}.example/", name)
        with self.database.write() as conn:
            imported = import_feeds(conn, room, [ref], self.now, trusted=False)
        self.feed_ids[name] = imported.feed_ids[ref.url]
        self.entries.setdefault(name, {})

    def mix(self, name, members, **fields):
        """Make or change a mix. A feed that is new is also another room's."""
        for member in (each for each in members if each not in self.feed_ids):
            self.list_feed(Room.parse("net/#other"), member)
            self.publish(member)
        mix = Mix(name, name.title(), **{"public": True} | fields)
        self.do(mixing.save, mix, {self.feed_ids[each]: each for each in members}, self.now)

    def follow_mix(self, name, trusted=False):
        with self.database.write() as conn:
            mix_following.follow(conn, self.room, f"mix:{name}", self.now, trusted=trusted)

    def named(self, name):
        return self.do(one_named, self.room, name)

    def why(self, text):
        return self.do(why, self.room, text, self.now).line

    def set(self, name, /, **settings):
        with self.database.write() as conn:
            for key, value in settings.items():
                subscription = one_named(conn, self.room, name)
                if key == "filter":
                    set_filter(conn, subscription, value)
                else:
                    set_option(conn, subscription, key, value, Config(), self.now)

    def publish(self, name, *titles, **fields):
        for title in titles:
            defaults = {"id": title, "title": title, "link": f"https://{name}.example/{title}"}
            entry = Entry(**defaults | fields)
            self.entries[name][entry.id] = entry
        self.poll(name, Attempt(), Document(name, entries=tuple(self.entries[name].values())[::-1]))

    def poll(self, name, attempt, document=None):
        with self.database.write() as conn:
            (feed,) = feeds.get(conn, [self.feed_ids[name]]).values()
            parsed = document and prepare(document, seen_entries.fingerprints(conn, feed.id))
            changes = parsed and work_out(feed, parsed, known_entries(conn, feed, parsed))
            for part in list(in_parts(Poll(feed, attempt, changes)))[: self.parts_stored]:
                record(conn, [part], self.now, 900)
            saying.match_all(conn, self.room, self.now)

    def next(self):
        return self.do(saying.next_line, self.room, self.style, self.now)

    def hears(self):
        lines = self.do(saying.say_all, self.room, self.style, self.now)
        self.now += 0.001
        return lines


@pytest.fixture
def town(tmp_path):
    database = Database(Home(tmp_path))
    yield Town(database)
    database.close()
