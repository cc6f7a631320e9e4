"""/healthz and /metrics of a running daemon."""

import http.client
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock
from twisted.web.test.requesthelper import DummyRequest

from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.store.content import feeds, holds
from feedhost.store.engine.database import Database
from feedhost.web.monitoring import STUCK_SECONDS, Monitoring
from tests.servers.process import free_port, is_listening, wait_for

TOKEN = "sesame-opens"


@pytest.fixture
def get(fh):
    port = free_port()
    fh.configure(web={"listen": f"127.0.0.1:{port}"})

    def get(path, token=None):
        wait_for(lambda: is_listening(port), "the web server")
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            connection.request("GET", path, headers=headers)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    return get


def series(text):
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return {
        (each.name.removeprefix("feedhost_"), *each.labels.values()): each.value for each in samples
    }


def test_health_fails_while_the_database_is_locked(fh, get):
    fh.start()
    assert get("/healthz") == (200, "ok\n")
    with closing(sqlite3.connect(fh.home / "feedhost.db", timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        assert get("/healthz") == (503, "the database does not answer\n")
    wait_for(lambda: get("/healthz") == (200, "ok\n"), "health to return")


def test_metrics_need_the_token_and_follow_a_reload(fh, get):
    daemon = fh.start()
    assert get("/metrics")[0] == get("/metrics", TOKEN)[0] == 404
    fh.configure(web={"metrics_token": TOKEN})
    daemon.reload()
    daemon.wait_for_log("reloaded")
    assert [get("/metrics", each)[0] for each in (None, "wröng", TOKEN[:-1])] == [401] * 3
    assert get("/metrics", TOKEN)[0] == 200
    assert TOKEN not in "".join(daemon.log)


def test_metrics_tell_what_happened_and_name_no_feed_or_room(fh, get, web, blog):
    down = {"url": f"irc://127.0.0.1:{free_port()}", "rooms": ["#hidden"]}
    fh.configure(web={"metrics_token": TOKEN}, chat={"down": down}, fetch={"interval": "1s"})
    fh("add", blog.url + "?key=hidden", "--to", "down/#hidden")
    fh("add", web.serve("/hidden", blog.xml()))
    fh("plugin", "install", "minesweeper")
    web.serve("/hidden", status=500)
    blog.publish("Second", "Third")
    fh.start()

    def scraped():
        text = get("/metrics", TOKEN)[1]
        found = series(text)
        polled = found["fetches_total", "new"] and found["fetches_total", "failed"]
        return (
            polled
            and ("outbox_lines", "down") in found
            and found["reactor_lag_seconds_count",]
            and text
        )

    text = wait_for(scraped, "the polls and a sample of the lag")
    found = series(text)
    expected = {
        ("feeds",): 2,
        ("feeds_failing",): 1,
        ("outbox_lines", "down"): 2,
        ("network_up", "down"): 0,
        ("rooms_wanted", "down"): 1,
        ("rooms_joined", "down"): 0,
        ("plugin_healthy", "minesweeper"): 1,
        ("database_up",): 1,
    }
    assert {key: found.get(key) for key in expected} == expected
    assert found["outbox_age_seconds", "down"] > 0
    assert found["process_open_fds",] > 0
    assert "hidden" not in text and "127.0.0.1" not in text


def test_scheduled_polls_are_counted_with_their_lateness(fh, get, blog):
    fh.configure(web={"metrics_token": TOKEN}, fetch={"interval": "1s"})
    fh("add", blog.url)
    daemon = fh.start()
    get("/healthz")
    blog.publish("Second", "Third")
    daemon.wait_for_line("Third")
    wait_for(lambda: series(get("/metrics", TOKEN)[1])["fetches_total", "unchanged"], "a poll")
    found = series(get("/metrics", TOKEN)[1])
    assert (found["fetches_total", "new"], found["items_total",]) == (1, 2)
    assert found["fetch_lateness_seconds_count",] >= 2


def test_polling_is_stalled_only_if_a_feed_could_long_have_been_fetched(fh, blog):
    fh("add", blog.url)
    with closing(Database(Home(fh.home))) as database, database.write() as conn:
        (feed,) = feeds.scheduled(conn)
        clock = Clock()

        async def write(work, *arguments):
            return work(conn, *arguments)

        def health(monitoring, seconds_after_due):
            clock.advance(feed.due_at + seconds_after_due - clock.seconds())
            answering = monitoring.endpoints[b"healthz"].answer(DummyRequest([]), [])
            response = Deferred.fromCoroutine(answering).result
            return response.status, response.body

        core = SimpleNamespace(
            reactor=clock, now=clock.seconds, config=Config(), store=SimpleNamespace(write=write)
        )
        running, ok, stuck = Monitoring(core), (200, b"ok\n"), (503, b"polling is stuck\n")
        assert health(running, STUCK_SECONDS - 1) == ok
        assert health(running, STUCK_SECONDS + 1) == stuck
        just_started = Monitoring(core)
        assert health(just_started, STUCK_SECONDS + 2) == ok
        holds.save(conn, holds.Hold(feed.host, feed.due_at + 100, holds.Cause.RETRY_AFTER))
        assert health(running, STUCK_SECONDS + 99) == ok
        assert health(running, STUCK_SECONDS + 101) == stuck
