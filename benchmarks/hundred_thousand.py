"""100,000 feeds at the default interval, a tenth of them changed, over HTTPS.

They are the farm's under a hundred addresses each. The copies are made in the database, and have
what identifies their items but not the items, as if `retention` had pruned those.
"""

import itertools
import statistics
import time
from contextlib import ExitStack, closing

from sqlalchemy import Text, cast, func, literal, select, true, union_all

from benchmarks.chat import channel
from benchmarks.farm import Farm
from benchmarks.measure import cpu_seconds, percentile, shared_megabytes
from benchmarks.programs import Ours
from benchmarks.report import alone
from feedhost.config import FetchSettings
from feedhost.config.home import Home
from feedhost.polling.recording import reschedule
from feedhost.room import CONSOLE_ROOM
from feedhost.store.content.feeds import scheduled
from feedhost.store.engine.database import Database
from feedhost.store.schema.feeds import counters, feeds, items, seen_entries
from feedhost.store.schema.rooms import subscriptions
from tests.e2e.harness import Feedhost
from tests.servers.postgres import Postgres

COPIES = 99
INTERVAL = FetchSettings().interval
SAMPLE_SECONDS = 15


def hundred_thousand_on_sqlite(bench):
    _run(bench, "SQLite, one daemon", None, 1)


def hundred_thousand_on_postgres(bench):
    with Postgres(stock=True) as server:
        _run(bench, "PostgreSQL, two daemons", server, 2)


def _run(bench, label, server, daemons):
    url = server and server.new_database()
    with ExitStack() as stack:
        farm = stack.enter_context(Farm(bench.scratch / f"farm-{daemons}", 1000, bench.seed))
        ours = Ours(bench.scratch, farm.secure_urls, farm.ca_file)
        ours.fh.configure(database=url)
        ours.cold()
        room, ears = stack.enter_context(channel(ours))
        ours.fh.configure(ca_file=str(farm.ca_file))
        ours.fh("add", farm.secure_urls[0], "--to", room.full_name)
        database = stack.enter_context(closing(Database(Home(ours.data), url)))
        farm.change(0.1)
        with database.write() as conn:
            _copy_feeds(conn)
            _spread_polls(conn)
            if server:
                conn.exec_driver_sql("ANALYZE")  # as it would have by now
            stored = conn.scalar(select(func.count()).select_from(items))
        set_up_cpu, started = cpu_seconds(server.pid) if server else 0, time.time()
        running = [room.start().daemon]
        for number in range(1, daemons):
            other = Feedhost(ours.folder / f"home-{number}", forks=False)
            stack.callback(other.close)
            other.configure(**ours.fh.config | {"web": {"listen": ""}})
            running.append(other.start())
        pids = [daemon.process.pid for daemon in running]
        late, replies, memory = _watch(database, ears, pids, started, bench.minutes * 60)
        seconds = time.time() - started
        cpu = sum(map(cpu_seconds, pids + ([server.pid] if server else []))) - set_up_cpu
        with database.read() as conn:
            assert not conn.scalar(select(func.count()).where(feeds.c.failures > 0))
            new = conn.scalar(select(func.count()).select_from(items)) - stored
    alone(f"100,000 feeds on {label}: polls a second", len(late) / seconds, "")
    alone("New items a second", new / seconds, "")
    alone("A poll, from due to stored, p99", percentile(late, 0.99), most=5)
    alone("The same, the latest", max(late))
    alone("A chat reply, p99", percentile(replies, 0.99), most=0.05)
    third = len(memory) // 3
    middle, last = (statistics.median(memory[start:][:third]) for start in (third, -third))
    alone("The daemons' memory in the run's last third", last, "MB")
    alone("The same, against its middle third", last / middle, "x", most=1.05)
    alone("Cores in use, the database included", cpu / seconds, "")


def _watch(database, ears, pids, started, seconds):
    """A poll that came due while the store was being filled is late from `started`."""
    late, replies, memory = [], [], []
    commands = itertools.cycle(["!help latest", "!latest 1"])
    before, end = _times(database), time.time() + seconds
    while (now := time.time()) < end:
        while time.time() < now + SAMPLE_SECONDS:
            replies.append(ears.answer_time(next(commands)))
            time.sleep(0.2)
        memory.append(shared_megabytes(*pids))
        after = _times(database)
        late += [
            at - max(before[id_][1], started)
            for id_, (at, _) in after.items()
            if at != before[id_][0]
        ]
        before = after
    now = time.time()
    late += [now - due for _, due in _times(database).values() if due < now]  # still waiting
    return late, replies, memory


def _times(database):
    with database.read() as conn:
        rows = conn.execute(select(*feeds.c["id", "fetched_at", "due_at"]))
        return {id_: (fetched_at, due_at) for id_, fetched_at, due_at in rows}


def _copy_feeds(conn):
    """Each hundredth goes to a web user of its own."""
    numbers = (select(literal(n).label("n")) for n in range(1, COPIES + 1))
    copy = union_all(*numbers).subquery()
    suffix = cast(copy.c.n, Text)
    last_feed = conn.scalar(select(func.max(feeds.c.id)))
    last_item = conn.scalar(select(func.max(seen_entries.c.item_id)))

    def insert(table, where, **changed):
        columns = {column.name: column for column in table.c} | changed
        columns = {name: value for name, value in columns.items() if value is not None}
        rows = select(*columns.values()).select_from(table.join(copy, true())).where(where)
        conn.execute(table.insert().from_select(list(columns), rows))

    def moved(column, step):
        return column + copy.c.n * step

    addresses = {name: feeds.c[name] + "?copy=" + suffix for name in ("key", "url")}
    insert(feeds, true(), id=moved(feeds.c.id, last_feed), **addresses)
    insert(
        subscriptions,
        subscriptions.c.room == CONSOLE_ROOM,
        id=None,
        room=literal("~reader") + suffix,
        feed_id=moved(subscriptions.c.feed_id, last_feed),
    )
    insert(
        seen_entries,
        true(),
        feed_id=moved(seen_entries.c.feed_id, last_feed),
        item_id=moved(seen_entries.c.item_id, last_item),
    )
    conn.execute(counters.update().filter_by(name="items").values(value=last_item * (COPIES + 1)))


def _spread_polls(conn):
    """Evenly over the last interval, and with recent news, so that none is slowed as quiet."""
    now = time.time()
    ago = (feeds.c.id * 7919 % 100_000) * (INTERVAL / 100_000)
    conn.execute(feeds.update().values(fetched_at=now - ago, news_at=now, ttl=None))
    reschedule(conn, scheduled(conn), now, INTERVAL)
