import pytest

from feedhost.actions.lists import import_feeds
from feedhost.actions.naming import one_named
from feedhost.actions.subscription_settings import set_filter, set_option
from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.delivery.planning import Style
from feedhost.model import Document, Entry, FeedRef
from feedhost.polling.changes import work_out
from feedhost.polling.deciding import known_entries
from feedhost.polling.parsed_feed import prepare
from feedhost.polling.recording import Poll, in_parts, record
from feedhost.polling.schedule import Attempt
from feedhost.room import Room
from feedhost.store.content import feeds, seen_entries
from feedhost.store.engine.database import Database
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

    def do(self, action, *arguments):
        with self.database.write() as conn:
            return action(conn, *arguments)

    def follow(self, name, **settings):
        with self.database.write() as conn:
            ref = FeedRef(f"https://{name}.example/", name)
            import_feeds(conn, self.room, [ref], self.now, trusted=False)
            for key, value in settings.items():
                subscription = one_named(conn, self.room, name)
                if key == "filter":
                    set_filter(conn, subscription, value)
                else:
                    set_option(conn, subscription, key, value, Config(), self.now)
        self.entries[name] = {}
        self.publish(name)

    def publish(self, name, *titles, **fields):
        for title in titles:
            defaults = {"id": title, "title": title, "link": f"https://{name}.example/{title}"}
            entry = Entry(**defaults | fields)
            self.entries[name][entry.id] = entry
        self.poll(name, Attempt(), Document(name, entries=tuple(self.entries[name].values())[::-1]))

    def poll(self, name, attempt, document=None):
        with self.database.write() as conn:
            (feed,) = feeds.get(conn, [one_named(conn, self.room, name).feed_id]).values()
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
