import pytest

from feedhost.actions.lists import import_feeds
from feedhost.actions.naming import one_named
from feedhost.actions.tuning import set_filter, set_option
from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.delivery.planning import Letter, Style, next_letter
from feedhost.model import Document, Entry, FeedRef
from feedhost.polling.changes import work_out
from feedhost.polling.reading import prepare
from feedhost.polling.recording import Poll, record
from feedhost.polling.schedule import Attempt
from feedhost.store import feeds, outbox, sightings
from feedhost.store.database import Database


class Town:
    """One room, and the whole way of an item but the network, on a clock that the test moves."""

    room = "net/#town"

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
            reading = document and prepare(document, sightings.fingerprints(conn, feed.id))
            changes = reading and work_out(conn, feed, reading)
            record(conn, [Poll(feed, attempt, changes)], self.now, 900)

    def next(self):
        return self.do(next_letter, self.room, self.style, self.now)

    def hears(self):
        lines = []
        while isinstance(letter := self.next(), Letter):
            self.do(outbox.mark_sent, letter.row.id, self.now)
            lines.append(letter.line.text)
            self.now += 0.001
        return lines


@pytest.fixture
def town(tmp_path):
    database = Database(Home(tmp_path))
    yield Town(database)
    database.close()
