"""Rows in which the work is of a size that people in rooms decide."""

import string
import sys

from benchmarks.stalls import bystander
from benchmarks.stalls.bystander import PATIENCE, Transcript, delay
from benchmarks.stalls.feeds import Feed, Prose, item
from benchmarks.stalls.setting import BUSY, Failed, Setting
from benchmarks.stalls.table import MOST_SECONDS, Figure, Over, count, figure, worst
from tests.servers.postgres import Postgres

TOO_HEAVY = ["/" + "(?:.*[a-m]){1000}" * 20 + "#/", "/[a-m].{1000}#/"]
# Each has the greatest weight that is allowed. Most letters start a match, which never ends, and
# the others make too many states for RE2's cache.
HEAVIEST = [f"/[a-w].{{486}}#{number:02}/" for number in range(50)]
# Two runs of the same thing differ by about this much.
NOISE_SECONDS = 0.25


def watches(bench):
    """Fifty of the heaviest watches, then 100 items of 10 kB; `unwatch`, SIGTERM and a restart."""
    with Setting(bench) as setting:
        feed = _shared_feed(setting)
        refused = 0
        for query in TOO_HEAVY:
            if setting.ask({BUSY: f"watch {query}"})[0].startswith("Watching"):
                setting.ask({BUSY: "unwatch all"}, "No longer")
            else:
                refused += 1
        _watch_heavily(setting)
        with setting.measuring():
            shared = _publish_to_watches(bench, setting, feed)
            unwatch = setting.answer_time("unwatch 1", "No longer")
        own = [
            count("{} patterns past the limit refused", refused, len(TOO_HEAVY)),
            figure("the same feed, served to said {}", shared, most=MOST_SECONDS),
            figure("`unwatch` {}", unwatch, most=MOST_SECONDS),
            figure("SIGTERM {}", setting.stop(), most=5),
        ]
        try:
            setting.start(PATIENCE)
        except Failed:
            return setting, [*own, figure("a restart {}", Over(PATIENCE))]
        with setting.measuring():
            setting.wait(2)
    return setting, own


def two_daemons(bench):
    """The same watches and items on PostgreSQL. The bystander's columns are for two daemons."""
    delays = []
    with Postgres() as server:
        for daemons in (1, 2):
            with Setting(bench, database=server.new_database(), daemons=daemons) as setting:
                feed = _shared_feed(setting)
                _watch_heavily(setting)
                with setting.measuring():
                    shared = _publish_to_watches(bench, setting, feed)
            calm = setting.bystander
            delays.append(worst([shared, *calm.announcements, *calm.fetches, *calm.replies]))
        cut_off = (server.folder / "log").read_text().count("due to administrator command")
    one, two = delays
    return setting, [
        figure("the same feed, served to said {}", shared, most=MOST_SECONDS),
        figure("the worst delay with one daemon {}", one, most=MOST_SECONDS),
        figure("with two {}", two, most=one + NOISE_SECONDS),
        figure("{} sessions cut off", cut_off, "", most=0),
    ]


def _shared_feed(setting):
    feed = setting.followed_feed("shared")
    setting.follow(feed.url, "shared", bystander.ROOM)
    setting.start()
    return feed


def _watch_heavily(setting):
    for query in HEAVIEST:
        setting.ask({BUSY: f"watch {query}"}, "^Watching")


def _publish_to_watches(bench, setting, feed):
    """Returns how long the bystander waited for the last of its six lines."""
    prose, heard = Prose(bench.seed), setting.bystander.heard
    feed.publish([item(feed.name, number, prose.text(10_000)) for number in range(1, 101)])
    setting.need(lambda: feed.served_at, "a fetch", PATIENCE)
    setting.wait(5)
    return delay(feed.served_at, heard.first(bystander.ROOM, "95 more"))


def searches(bench):
    """In each of three rooms with 100,000 items, two people with no rights search five times.

    One asks for every letter as a prefix, and the other for as many prefixes as are allowed.
    """
    prose, rooms = Prose(bench.seed), ["#one", "#two", "#three"]
    allowed = [*"abcd", *sorted({word[:3] for word in prose.words if word > "e"})[:12]]
    queries = [
        " ".join(f"{letter}*" for letter in string.ascii_lowercase),
        " OR ".join(f"{start}*" for start in allowed),
    ]
    with Setting(bench, rooms) as setting:
        feeds = [Feed(setting.web, f"old{number}") for number in range(round(100 * bench.scale))]
        for feed in feeds:
            feed.publish([item(feed.name, number, prose.text(400)) for number in range(1000)])
        for room in rooms:
            setting.import_feeds(feeds, room)
        setting.command("refresh", "--all")
        setting.start()
        people = []
        for room in rooms:
            for query in queries:
                Transcript(person := setting.irc.user(f"person{len(people)}"))
                person.join(room)
                people.append((person, f"PRIVMSG {room} :!search {query}"))

        def answers():
            """The last line of each: a refusal, or a result that tells of the others."""
            lines = (text for room in rooms for _, text in setting.heard.rooms[room][:])
            return [text for text in lines if "://" not in text or "other result" in text]

        with setting.measuring():
            for person, line in people * 5:
                person.send(line)
            took = setting.until(lambda: len(answers()) >= len(people) * 5, 30)
        found = sum("other result" in answer for answer in answers())
    return setting, [
        figure("30 searches answered in {}", took),
        figure("{} with results", found, "", least=1),
    ]


def burst(bench):
    """10,000 new items for 200 rooms."""
    return _burst(bench, filtered=False)


def filtered_burst(bench):
    """The same, where no two rooms have the same filter. Half pass most items, and half few."""
    return _burst(bench, filtered=True)


def _burst(bench, filtered):
    prose, rooms = Prose(bench.seed), [f"#room{number}" for number in range(200)]
    tags = [("news", f"topic{n % 20}", f"part{n % 200}") for n in range(round(1e4 * bench.scale))]
    filters = {
        room: (f"topic{n % 20}" if n % 2 else "news", f"part{n}") for n, room in enumerate(rooms)
    }
    folded = {
        room: sum(not filtered or (wanted in each and unwanted not in each) for each in tags) - 5
        for room, (wanted, unwanted) in filters.items()
    }
    items = [item("big", n, f"{' '.join(t)} {prose.text(200)}") for n, t in enumerate(tags, 1)]
    with Setting(bench, rooms) as setting:
        feed = _feed_of_every_room(setting)
        if filtered:
            setting.ask({r: f"filter big {a} -{b}" for r, (a, b) in filters.items()}, "part")
        starts = {room: len(setting.heard.rooms[room]) for room in rooms}

        def lines(room):
            return [text for _, text in setting.heard.rooms[room][starts[room] :]]

        with setting.measuring():
            feed.publish(items)
            setting.need(lambda: feed.served_at, "a fetch", PATIENCE)
            took = setting.until(lambda: all(len(lines(room)) >= 6 for room in rooms), 40)
        right = sum(
            len(lines(room)) == 6 and f"and {folded[room]} more" in lines(room)[5].replace(",", "")
            for room in rooms
        )
        size = sum(path.stat().st_size for path in setting.homes[0].glob("feedhost.db*"))
    return setting, [
        figure(f"{len(items):,} items said in {{}}", took),
        count("{} rooms had six lines and the right count", right, len(rooms)),
        figure("database {}", size / 1e6, "MB"),
    ]


def paused_rooms(bench):
    """One item for 500 paused rooms, less what the same seconds cost with no item.

    A write transaction that changes nothing cannot be counted from outside, and shows as CPU.
    """
    rooms = [f"#room{number}" for number in range(500)]
    with Setting(bench, rooms) as setting:
        feed = _feed_of_every_room(setting)
        setting.ask(dict.fromkeys(rooms, "pause 2h"), "paused")
        setting.wait(1)

        def cost():
            commits, cpu = _commits(setting), setting.cpu()
            setting.wait(4)
            return _commits(setting) - commits, setting.cpu() - cpu

        with setting.measuring():
            idle = cost()
            feed.publish([item(feed.name, 1)])
            commits, cpu = (max(b - a, 0) for a, b in zip(idle, cost(), strict=True))
        setting.say("resume", rooms[-1])
        setting.until(lambda: setting.heard.items(rooms[-1], feed.name), PATIENCE)
        told = [room for room in rooms if setting.heard.items(room, feed.name)]
    return setting, [
        figure("{} more commits", commits, "", most=20),
        figure("{} more CPU", cpu, most=0.25),
        Figure("said in the one room that resumed", told == rooms[-1:]),
    ]


def _feed_of_every_room(setting):
    feed = setting.followed_feed("big")
    setting.start()
    setting.ask(dict.fromkeys(setting.rooms[1:], f"subscribe {feed.url} big"), "(?i)^subscribed")
    return feed


def _commits(setting):
    """SQLite counts the transactions that changed something, in its WAL index's header."""
    with (setting.homes[0] / "feedhost.db-shm").open("rb") as index:
        return int.from_bytes(index.read(12)[8:], sys.byteorder)
