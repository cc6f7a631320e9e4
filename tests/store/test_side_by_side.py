"""Polls that overlap on PostgreSQL, forced through the orders that could go wrong."""

import random
import re
from contextlib import closing

import pytest
from sqlalchemy import select

from feedhost.model import Document, Entry
from feedhost.polling.changes import work_out
from feedhost.polling.deciding import known_entries
from feedhost.polling.parsed_feed import prepare
from feedhost.polling.recording import Poll, record
from feedhost.polling.schedule import Attempt
from feedhost.problems import Problem
from feedhost.room import Room
from feedhost.store.announcing import outbox
from feedhost.store.content import feeds, holds, items, leases, seen_entries
from feedhost.store.engine import postgres_locks
from feedhost.store.engine.database import Database, StoreError
from feedhost.store.engine.postgres_locks import LockedOverlap, StallWatch
from feedhost.store.readers import read_state, users
from feedhost.store.readers.unread_counts import UnreadCounts
from feedhost.store.schema.feeds import items as item_table
from tests.delivery.conftest import Town
from tests.store.conftest import new_url
from tests.store.sample import subscribe
from tests.store.stepping import END, Stepper

NAMES = ("ash", "elm", "oak")
CUT_OFF = StallWatch._cut_off


class Cluster(Town):
    """A room and a web user who follow the same feeds, and an app that syncs by id."""

    def __init__(self, database, url):
        super().__init__(database)
        self.stepper = Stepper(database, url)
        self.user = self.do(lambda conn: users.add(conn, name="ann", room=Room.of_user("ann")))
        for name in NAMES:
            self.follow(name)
            self.list_feed(self.user.room, name)
        self.counts = UnreadCounts()
        self.synced, self.lines_seen, self.last = [], [], 0

    def polling(self, name, *titles, attempt=None, fail=False, **fields):
        """Begin to record a poll that finds these titles."""
        feed_id = self.feed_ids[name]
        for title in titles:
            defaults = {"id": title, "title": title, "link": f"https://{name}.example/{title}"}
            self.entries[name][title] = Entry(**defaults | fields)
        with self.database.read() as conn:
            feed, changes = feeds.get(conn, [feed_id])[feed_id], None
            if titles:
                document = Document(name, entries=tuple(self.entries[name].values())[::-1])
                parsed = prepare(document, seen_entries.fingerprints(conn, feed_id))
                changes = work_out(feed, parsed, known_entries(conn, feed, parsed))

        def work(conn):
            recorded = record(conn, [Poll(feed, attempt or Attempt(), changes)], self.now, 900)
            if fail:
                raise ZeroDivisionError
            return recorded

        return self.stepper.begin(work, [feed_id])

    def claiming(self, node, limit=10):
        later = self.now + 10**6
        return self.stepper.begin(lambda c: leases.claim(c, node, later, later, limit, ())[0], ())

    def marking_all_read(self):
        """As on a page that was drawn at the last look."""
        arguments = self.user.id, list(self.feed_ids.values()), self.last
        return self.stepper.begin(lambda conn: read_state.mark_all_read(conn, *arguments))

    def look(self):
        """What readers with a cursor get."""
        with self.database.read() as conn:
            new = select(item_table.c.id).where(item_table.c.id > self.last).order_by("id")
            self.synced += conn.scalars(new)
            self.last = read_state.last_item_id(conn)
            seen = max(self.lines_seen, default=0)
            self.lines_seen += [row.id for row in outbox.rows(conn) if row.id > seen]
            return sum(each.unread for each in self.counts.of(conn, self.user))

    def stored(self):
        with self.database.read() as conn:
            return items.get(conn, conn.scalars(select(item_table.c.id).order_by("id")))

    def unread(self):
        with self.database.read() as conn:
            return list(
                conn.scalars(select(item_table.c.id).where(read_state.is_unread(self.user.id)))
            )


@pytest.fixture
def cluster(home, monkeypatch):
    monkeypatch.setattr(StallWatch, "_cut_off", lambda self: None)  # a paused writer is no stall
    with closing(Database(home, url := new_url("postgres"))) as database:
        made = Cluster(database, url)
        with closing(made.stepper):
            yield made


@pytest.fixture(params=["with turns", "without"])
def has_rule(request, monkeypatch):
    """Without turns, a transaction commits when its work is done. The tests show what is lost."""

    def commit_at_once(self):
        if self._last_id:
            self._conn.exec_driver_sql(
                f"INSERT INTO counters VALUES ('items', {self._last_id}) ON CONFLICT (name)"
                " DO UPDATE SET value = greatest(counters.value, excluded.value)"
            )

    if request.param == "without":
        monkeypatch.setattr(LockedOverlap, "take_turn", lambda self: None)
        monkeypatch.setattr(LockedOverlap, "finish", commit_at_once)
    return request.param == "with turns"


def test_a_slow_poll_that_is_overtaken_is_neither_skipped_nor_marked_read(cluster, has_rule):
    run = cluster.stepper.run
    slow = run(cluster.polling("ash", "slow"), until="INSERT INTO items")
    quick = run(cluster.polling("elm", "quick"))
    assert any("INSERT INTO words" in each for each in quick.statements)
    assert quick.is_waiting == has_rule
    cluster.look()
    marking = run(cluster.marking_all_read())
    cluster.stepper.finish()
    assert marking.outcome.result()
    cluster.look()
    [slow_id] = slow.outcome.result()[0].new
    assert (slow_id in cluster.synced) == has_rule
    assert (slow_id in cluster.unread()) == has_rule
    assert (cluster.hears() == ["slow", "quick"]) == has_rule


def test_the_same_link_from_two_feeds_at_once_is_said_once(cluster, has_rule):
    for name in ("ash", "elm"):
        cluster.stepper.run(cluster.polling(name, name, link="https://news.example/1"), END)
    cluster.stepper.finish()
    assert cluster.hears() == (["ash"] if has_rule else ["ash", "elm"])


def test_a_failed_poll_does_not_let_a_later_one_pass_an_earlier(cluster):
    run = cluster.stepper.run
    run(cluster.polling("ash", "first"), until="INSERT INTO items")
    failing = run(cluster.polling("elm", "lost"), until="INSERT INTO items")
    last = run(cluster.polling("oak", "last"))
    with cluster.database.outside() as conn:
        conn.exec_driver_sql(f"SELECT pg_terminate_backend({failing.pid}, 30000)")
    assert isinstance(run(failing).outcome.exception(), StoreError)
    assert run(last).is_waiting
    cluster.stepper.finish()
    assert cluster.hears() == ["first", "last"]


def test_claims_and_polls_without_news_commit_before_an_earlier_poll(cluster):
    run = cluster.stepper.run
    cluster.do(feeds.ask, cluster.now, [cluster.feed_ids["ash"]])
    run(cluster.claiming("a", limit=1))
    slow = run(cluster.polling("ash", "slow"), until=END)
    assert run(cluster.polling("elm")).outcome.result(0)
    assert {feed.title for feed in run(cluster.claiming("b")).outcome.result(0)} == {"elm", "oak"}
    assert not slow.is_done


def test_claims_at_once_do_not_share_a_host(cluster):
    with cluster.database.write() as conn:
        subscribe(conn, "more", host="ash.example")
    first = cluster.stepper.run(cluster.claiming("a", limit=1), until=END)
    second = cluster.stepper.run(cluster.claiming("b"))
    cluster.stepper.finish()
    hosts = [{feed.host for feed in each.outcome.result()} for each in (first, second)]
    assert hosts == [{"ash.example"}, {"elm.example", "oak.example"}]


def test_a_claim_does_not_take_a_feed_that_is_being_stored_after_its_lease_ran_out(cluster):
    cluster.do(feeds.ask, cluster.now, None)
    cluster.do(leases.claim, "a", cluster.now - 100, cluster.now, 10, ())
    cluster.stepper.run(cluster.polling("ash"), until=END)
    now = cluster.now
    claim = cluster.stepper.begin(lambda conn: leases.claim(conn, "b", now, now, 10, ())[0], ())
    assert cluster.stepper.run(claim).is_waiting
    cluster.stepper.finish()
    assert {feed.title for feed in claim.outcome.result()} == {"elm", "oak"}


def test_two_polls_of_one_feed_store_its_news_once(cluster):
    polls = [cluster.polling("ash", "news") for _ in range(2)]
    for each in polls:
        cluster.stepper.run(each, until=END)
    cluster.stepper.finish()
    assert [len(each.outcome.result()) for each in polls] == [1, 0]


def test_the_longer_of_two_holds_on_a_host_stays(cluster, has_rule):
    with cluster.database.write() as conn:
        cluster.feed_ids["more"] = subscribe(conn, "more", host="ash.example").feed_id
    for name, seconds in (("ash", 900), ("more", 60)):
        refused = Attempt(error=Problem.quoting("503"), retry_after=seconds)
        cluster.stepper.run(cluster.polling(name, attempt=refused), until="INSERT INTO holds")
    cluster.stepper.finish()
    hold = cluster.do(holds.current, "ash.example", cluster.now)
    assert hold.until - cluster.now == (900 if has_rule else 60)


def test_another_writer_waits_only_for_the_polls_that_had_begun(cluster):
    run = cluster.stepper.run
    first = run(cluster.polling("ash", "first"), until="INSERT INTO items")
    marking = run(cluster.marking_all_read())
    later = run(cluster.polling("elm", "later"))
    assert marking.is_waiting
    run(first)
    assert later.is_waiting
    assert run(marking).is_done


def test_a_stalled_poll_is_cut_off_by_the_one_behind_it(cluster, monkeypatch):
    stalled = cluster.stepper.run(cluster.polling("ash", "stalled"), until="INSERT INTO items")
    behind = cluster.stepper.run(cluster.polling("elm", "behind"))
    assert behind.is_waiting
    monkeypatch.setattr(StallWatch, "_cut_off", CUT_OFF)
    sooner = postgres_locks._CUT_OFF_STALLED.replace("'4 seconds'", "'0 seconds'")
    monkeypatch.setattr(postgres_locks, "_CUT_OFF_STALLED", sooner)
    behind.run_freely()
    assert behind.outcome.result()
    assert isinstance(cluster.stepper.run(stalled).outcome.exception(), StoreError)
    assert cluster.hears() == ["behind"]


def test_before_its_turn_a_poll_writes_only_what_belongs_to_its_feed(cluster):
    own = {"feeds", "items", "words", "sightings", "fates", "past_addresses"}
    own |= {"words_redacted", "words_behind"}
    cluster.publish("ash", "old")
    cluster.entries["ash"]["old"] = Entry("old", "Edited", "https://ash.example/old")
    attempt = Attempt(internal=True, retry_after=5, secret_url="https://ash.example/?key=secret")
    poll = cluster.stepper.run(cluster.polling("ash", "new", attempt=attempt))
    assert poll.outcome.result()[0].edited
    before, after = "\n".join(poll.statements).split(f"lock({postgres_locks._TURN})")
    writes = re.compile(r"(?:INSERT INTO|^UPDATE|DELETE FROM) (\w+)", re.MULTILINE)
    assert {"items", "words", "sightings"} <= set(writes.findall(before)) <= own
    assert {"holds", "stories", "subscriptions"} <= set(writes.findall(after))


def test_any_interleaving_looks_like_turns(cluster, soak):
    stepper, marked_upto = cluster.stepper, 0
    for seed in range(200 if soak else 8):
        chance, story = random.Random(seed), f"https://news.example/{seed}"
        polls = []
        for at, name in enumerate(chance.choices(NAMES, k=4)):
            titles = [f"{seed}-{at}-{n}" for n in range(chance.choice((0, 1, 1, 3)))]
            link = {"link": story} if len(titles) == 1 and at < 2 else {}
            polls.append(cluster.polling(name, *titles, fail=chance.random() < 0.2, **link))
        cluster.do(leases.release, "a")
        cluster.do(leases.release, "b")
        claims = [cluster.claiming(node, chance.randint(1, 3)) for node in "ab"]
        mark_at = chance.randrange(60)
        while paused := [each for each in stepper.writers if each.is_paused]:
            writer, done = chance.choice(paused), sum(each.is_done for each in stepper.writers)
            for _ in range(chance.choice((1, 1, 2, 8))):
                if writer.is_paused:
                    stepper.step(writer)
            if sum(each.is_done for each in stepper.writers) > done:
                unread = cluster.look()
                assert unread == len(cluster.unread()), seed
            if (mark_at := mark_at - 1) == 0:
                cluster.marking_all_read()
                marked_upto = len(cluster.synced)
        stepper.finish()
        assert {type(each.outcome.exception()) for each in polls} <= {type(None), ZeroDivisionError}
        first, second = ({feed.host for feed in each.outcome.result()} for each in claims)
        assert first.isdisjoint(second), seed
        stepper.writers.clear()
        cluster.now += 1

        stored = cluster.stored()
        assert cluster.synced == [item.id for item in stored], seed
        assert sorted(cluster.unread()) == cluster.synced[marked_upto:], seed
        with cluster.database.read() as conn:
            rows = outbox.rows(conn)
        assert cluster.lines_seen == [row.id for row in rows], seed
        said = [item_id for row in rows for item_id in row.item_ids]
        links = {item.id: item.entry.link for item in stored}
        assert said == sorted(said), seed
        assert {links[each] for each in said} == set(links.values()), seed
        feed_of = {item.id: item.feed_id for item in stored}
        assert len({feed_of[each] for each in said if links[each] == story}) <= 1, seed
