"""What people in a channel wait for, on a real IRC server."""

import itertools
import queue
import random
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import megabytes, percentile, timed
from benchmarks.programs import PEERS, Ours
from benchmarks.report import alone, versus
from feedhost.actions.rooms import watch
from feedhost.config.home import Home
from feedhost.room import Room as StoredRoom
from feedhost.store.engine.database import Database
from tests.e2e.harness import Blog
from tests.e2e.rooms import Room
from tests.servers.irc import Ngircd
from tests.servers.process import free_port, wait_for
from tests.servers.web import WebServer

LIMNORIA = """\
supybot.nick: limnoria
supybot.networks: net
supybot.networks.net.servers: 127.0.0.1:{port}
supybot.networks.net.ssl: False
supybot.networks.net.channels: #news
supybot.reply.whenAddressedBy.chars: %
supybot.protocols.irc.throttleTime: 0
supybot.abuse.flood.command: False
supybot.plugins: Misc RSS
supybot.plugins.Misc: True
supybot.plugins.RSS: True
supybot.plugins.RSS.waitPeriod: 1
supybot.plugins.RSS.initialAnnounceHeadlines: 0
supybot.plugins.RSS.announce.\\:net.#news: town
supybot.plugins.RSS.feeds: town
supybot.plugins.RSS.feeds.town: {feed}
"""


class Ears(list):
    """Stands in for a test user's `heard`, to time each line as it arrives."""

    def __init__(self, user):
        self._arrivals = queue.SimpleQueue()
        self._user, user.heard = user, self

    def append(self, heard):
        super().append(heard)
        self._arrivals.put((time.perf_counter(), heard.text))

    def when(self, fragment):
        while True:
            at, text = self._arrivals.get(timeout=60)
            if fragment in text:
                return at

    def chatter(self):
        """Limnoria polls only when it hears something."""
        self._user.send("PRIVMSG #news :hello")
        time.sleep(0.1)

    def answer_time(self, command, fragment=""):
        started = time.perf_counter()
        self._user.send(f"PRIVMSG #news :{command}")
        return self.when(fragment) - started


@contextmanager
def channel(ours):
    """feedhost with IRC and the web up, not yet started."""
    with Ngircd() as server:
        room = Room(ours.fh, server)
        ours.fh.configure(web={"listen": f"127.0.0.1:{free_port()}"})
        try:
            yield room, Ears(room.alice)
        finally:
            ours.fh.close()
            ours.fh.config.pop("chat")


def beside_limnoria(bench):
    ours = Ours(bench.scratch, [])
    with channel(ours) as (room, ears), WebServer() as web:
        blog = Blog(web)
        ours.fh("add", blog.url, "--to", room.full_name, "--name", "town")
        ours.fh.configure(fetch={"interval": "1s"})
        starts = []
        for _ in range(bench.repeat):
            ours.fh.close()
            wait_for(lambda: "feedhost" not in room.alice.present("#news"), "it to leave")
            starts.append(_joining(room, "feedhost", lambda: ours.fh.start(wait=False)))
        reply = statistics.median(ears.answer_time("!help latest") for _ in range(100))
        latest = statistics.median(
            ears.answer_time("!latest town 1", "town.example") for _ in range(100)
        )
        announce = _announcing(web, blog, ears)
        ours.fh.close()

        folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        (folder / "bot.conf").write_text(LIMNORIA.format(port=room.server.port, feed=blog.url))
        command, bots = [PEERS / "limnoria", "--allow-root", "bot.conf"], []
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
        try:
            start = _joining(
                room, "limnoria", lambda: bots.append(subprocess.Popen(command, **quiet))
            )
            versus("Start to in the channel", statistics.median(starts), "Limnoria", start)
            alone("The same", statistics.median(starts), most=1)
            theirs = statistics.median(ears.answer_time("%help rss") for _ in range(20))
            versus("`help` in a channel", reply, "Limnoria", theirs)
            time.sleep(11)  # it fetches nothing in its first ten seconds
            ears.answer_time("%rss town 1", "town.example")
            theirs = statistics.median(
                ears.answer_time("%rss town 1", "town.example") for _ in range(20)
            )
            versus("`latest` in a channel", latest, "Limnoria", theirs)
            versus(
                "A feed's response to its line", announce, "Limnoria", _announcing(web, blog, ears)
            )
            alone("The same", announce, most=0.1)
        finally:
            for bot in bots:
                bot.kill()
                bot.wait()


def under_load(bench):
    ours = Ours(bench.scratch, bench.farm.urls)
    with channel(ours) as (room, ears):
        daemon = room.start().daemon
        ours.fh("import", ours.list, "--to", room.full_name)
        replies, commands = [], itertools.cycle(["!help latest", "!latest 1"])
        database = Database(Home(ours.data))
        while unread_feeds(database):
            replies.append(ears.answer_time(next(commands)))
            time.sleep(0.01)
        database.close()
        alone("A chat reply during a cold import, p99", percentile(replies, 0.99), most=0.05)
        time.sleep(8)  # for the spare parsing processes to end
        alone(
            "Idle memory after it, with IRC and web", megabytes(daemon.process.pid), "MB", most=100
        )
        daemon.stop()
        daemon = room.start().daemon
        time.sleep(2)
        alone("Idle memory after a restart", megabytes(daemon.process.pid), "MB", most=100)
        words = [word for word in bench.farm.words()[:400] if word.isascii()][::8]
        searches = []
        for word in words:
            searches.append(ears.answer_time(f"!search {word}"))
            ears.when("other result")
        alone("`search` in a channel, 1,000 feeds, first line, p95", percentile(searches, 0.95))


def watches(bench):
    ours = Ours(bench.scratch, [])
    words, chance = bench.farm.words(), random.Random(bench.seed)
    with channel(ours) as (room, ears), WebServer() as web:
        blog = Blog(web)
        ours.fh("add", blog.url, "--to", room.full_name)
        ours.fh.configure(fetch={"interval": "1s"})
        room.start()
        text = " ".join(chance.choices(words[:3000], k=500))
        before = _announcing(web, blog, ears, text)
        database = Database(Home(ours.data))
        shapes = ["{}", "{} {}", '"{} {}"', "title:{} OR {}", "{}* -{}"]
        with database.write() as conn:
            for number in range(1000):
                query = shapes[number % 5].format(*chance.sample(words[:20000], 2))
                watch(
                    conn,
                    StoredRoom.parse(room.full_name),
                    f"{query} -x{number}",
                    None,
                    1000,
                    time.time(),
                )
        database.close()
        added = _announcing(web, blog, ears, text) - before
        alone("1,000 watches add to an item", max(added, 0), most=0.005)


def unread_feeds(database):
    with database.read() as conn:
        return conn.exec_driver_sql("SELECT count(*) FROM feeds WHERE fetched_at IS NULL").scalar()


def _joining(room, nick, start):
    def join():
        start()
        room.alice.wait_to_see("#news", nick)

    return timed(join)


def _announcing(web, blog, ears, text="Text."):
    """The median time from the first response that has an item to the item's line."""
    delays = []
    for _ in range(11):
        title = f"Post {len(blog.posts)}."
        blog.publish(title, text=text)
        body, served = blog.xml(), []

        def answer(visit, body=body, served=served):
            served.append(time.perf_counter())
            visit.reply(body)

        web.handle(blog.path, answer)
        while not served:
            ears.chatter()
        delays.append(ears.when(title) - served[0])
    return statistics.median(delays)
