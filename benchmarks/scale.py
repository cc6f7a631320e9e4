"""Ten times the feeds, and hundreds of rooms behind slow servers."""

import itertools
import time
from contextlib import ExitStack, closing

from benchmarks.chat import channel, unread_feeds
from benchmarks.farm import Farm
from benchmarks.measure import cpu_seconds, megabytes
from benchmarks.programs import Ours
from benchmarks.report import alone
from feedhost.actions.lists import import_feeds
from feedhost.config.home import Home
from feedhost.model import FeedRef
from feedhost.room import Room
from feedhost.store.engine.database import Database
from tests.e2e.harness import Blog
from tests.servers.process import wait_for
from tests.servers.web import WebServer

IDLE_SECONDS = 20


def tenfold(bench):
    with Farm(bench.scratch / "large-farm", 10_000, bench.seed + 1) as large:
        (cold, sweep, memory, *_), figures = (_figures(bench, farm) for farm in (bench.farm, large))
    alone("10,000 feeds: cold import, wall", figures[0])
    alone("The same for each feed, against 1,000 feeds", figures[0] / 10 / cold, "x", most=1.3)
    alone("All unchanged, CPU for each feed, likewise", figures[1] / 10 / sweep, "x", most=1.3)
    alone("Idle memory, likewise", figures[2] / memory, "x", most=1.5)
    alone("Idle CPU, with no feed due", figures[3] * 100, "%", most=1)
    alone("Before that, the daemon's CPU to start and merge the new index", figures[4])


def _figures(bench, farm):
    ours = Ours(bench.scratch, farm.urls)
    cold = ours.cold().wall
    assert ours.count() >= len(farm.urls) * 10
    sweep = ours.sweep().cpu - ours.start_up().cpu
    with channel(ours) as (room, _):
        pid = room.start().daemon.process.pid
        before = _cpu_once_quiet(pid)
        time.sleep(IDLE_SECONDS)
        return cold, sweep, megabytes(pid), (cpu_seconds(pid) - before) / IDLE_SECONDS, before


def _cpu_once_quiet(pid):
    """If it has not gone quiet in a minute, what it still does counts as idling."""
    used = cpu_seconds(pid)
    for _ in range(20):
        time.sleep(3)
        used, earlier = cpu_seconds(pid), used
        if used - earlier < 0.1:
            break
    return used


def many_rooms(bench):
    """500 rooms with two feeds each, polled every 20 s; a tenth of the answers bring an item."""
    ours = Ours(bench.scratch, [])
    with channel(ours) as (room, _), ExitStack() as stack:
        servers = [stack.enter_context(WebServer(f"127.0.9.{n + 1}")) for n in range(100)]
        urls = [_slow_feed(servers[number % 100], number) for number in range(1000)]
        names = [f"#room{number}" for number in range(500)]
        ours.fh.configure(fetch={"interval": "20s"})
        ours.fh.config["chat"]["net"]["rooms"] += names
        ours.fh.configure()
        database = stack.enter_context(closing(Database(Home(ours.data))))
        with database.write() as conn:
            for number, name in enumerate(names):
                refs = [FeedRef(url) for url in urls[number::500]]
                import_feeds(conn, Room.on("net", name), refs, time.time(), trusted=True)
        room.start().daemon.wait_for_log(f"{names[-1]}: joined")
        wait_for(lambda: not unread_feeds(database), "the first sweep")
        late, until = 0, time.time() + 65
        while (now := time.time()) < until:
            with database.read() as conn:
                late = max(
                    late, now - conn.exec_driver_sql("SELECT min(due_at) FROM feeds").scalar()
                )
            time.sleep(0.05)
        ours.fh.wait_until_all_is_said()
        with database.read() as conn:
            assert conn.exec_driver_sql("SELECT count(sent_at) FROM outbox").scalar() > 200
        alone("500 rooms, 200 ms servers: the latest poll, due to stored", late, most=3)


def _slow_feed(server, number):
    blog, visits = Blog(server, f"/{number}"), itertools.count(number)

    def answer(visit):
        time.sleep(0.2)
        if next(visits) % 10 == 0:
            blog.publish(f"Post {len(blog.posts)}")
            server.handle(blog.path, answer)
        visit.reply(blog.xml())

    server.handle(blog.path, answer)
    return blog.url
