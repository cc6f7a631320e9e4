"""What befalls a machine: each fault gets a clear log line, mends itself, and loses nothing."""

import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import psycopg
import pytest

from tests.e2e.harness import Feedhost
from tests.e2e.rooms import Room
from tests.servers.irc import Ngircd
from tests.servers.postgres import Postgres, shared_postgres
from tests.servers.process import free_port, wait_for


def follow(fh, blog, room="console"):
    fh.configure(fetch={"interval": "1s"}, announce={"template": "$title", "burst": 0})
    fh("add", blog.url, "--to", room)


def running(fh, blog):
    follow(fh, blog)
    daemon = fh.start()
    blog.publish("before")
    daemon.wait_for_line("before")
    return daemon


def assert_recovered(fh, daemon, blog):
    daemon.wait_for_line("during")
    blog.publish("after")
    daemon.wait_for_line("after")
    assert daemon.lines[-3:] == ["before", "during", "after"]
    assert len(daemon.lines) == len(set(daemon.lines))
    assert [(feed["items"], feed["error"]) for feed in fh.json("feeds")] == [(4, None)]


def test_soak_postgres_restarted(fh, blog, soak):
    with Postgres() as server, Ngircd() as irc:
        fh.configure(database=server.new_database())
        room = Room(fh, irc)
        follow(fh, blog, room.full_name)
        daemon, titles = room.start().daemon, []
        faults = [(signal.SIGINT, "will try again: PostgreSQL failed")]
        if soak:
            faults += [(signal.SIGQUIT, "PostgreSQL failed"), (signal.SIGINT, "net: leaving it")]
        for number, (how, sign) in enumerate(faults * (3 if soak else 1)):
            start = len(daemon.log)
            server.stop(how)
            titles.append(f"story {number}")
            blog.publish(titles[-1])
            daemon.wait_for_log(sign, start)
            assert "PostgreSQL failed" in fh.fails("status")
            server.start()
            room.wait_to_hear(titles[-1])
            daemon.wait_for_log("works again", start)
            wait_for(lambda: not fh.json("status")[0]["rooms"][0]["waiting"], "the outbox")
        assert room.lines == titles
        assert daemon.stop() == 0
        assert not fh.json("status")[0]["running"]


@pytest.mark.parametrize(
    ("table", "step"),
    [
        ("private_chats", "reading rooms' languages"),
        ("feeds", "starting to poll"),
        ("users", "starting the web reader"),
    ],
)
def test_postgres_goes_away_while_the_daemon_starts(fh, blog, table, step):
    server = shared_postgres()
    url = server.new_database()
    fh.configure(database=url, web={"listen": f"127.0.0.1:{free_port()}"})
    follow(fh, blog)
    fh("language", "de", "--room", "console")
    cut_off = "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted AND relation = %s"
    with psycopg.connect(url) as other:
        other.execute(f"LOCK TABLE {table}")
        (relation,) = other.execute("SELECT %s::regclass::oid", [table]).fetchone()
        daemon = fh.start()

        def noticed():
            other.execute(cut_off, [relation])
            return any(f"error: {step} will try again" in line for line in daemon.log)

        wait_for(noticed, lambda: daemon.log)
    daemon.wait_for_log(f"{step} works again")
    daemon.wait_for_log("/welcome/")
    assert "Zeitzone" in daemon.ask("timezone")
    blog.publish("after")
    daemon.wait_for_line("after")


def test_the_database_locked(fh, blog):
    daemon = running(fh, blog)
    with closing(sqlite3.connect(fh.home / "feedhost.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        blog.publish("during")
        daemon.wait_for_log("is locked by another process")
        assert "feedhost is running" in fh("status")
    assert_recovered(fh, daemon, blog)


def test_no_file_may_grow(fh, blog):
    daemon = running(fh, blog)
    pid, limit = daemon.process.pid, resource.RLIMIT_FSIZE
    usual = resource.prlimit(pid, limit, (0, resource.getrlimit(limit)[1]))
    blog.publish("during")
    daemon.wait_for_log("will try again: the database")
    resource.prlimit(pid, limit, usual)
    daemon.wait_for_log("works again")
    assert_recovered(fh, daemon, blog)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    fh = Feedhost(disk / "home")
    try:
        yield fh
        fh.close()
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_the_disk_full(small_disk, blog):
    fh = small_disk
    daemon = running(fh, blog)
    with pytest.raises(OSError, match="No space"):
        (fh.home / "filler").write_bytes(bytes(9_000_000))
    blog.publish("during")
    daemon.wait_for_log("disk is full")
    assert f"in {fh.home}: the disk is full" in fh.fails("backup", fh.home / "copy.db")
    assert not [*fh.home.glob("copy*"), *fh.home.glob("*.partial")]
    (fh.home / "filler").unlink()
    assert_recovered(fh, daemon, blog)


def test_a_worker_killed(fh, blog):
    daemon = running(fh, blog)
    for worker in psutil.Process(daemon.process.pid).children():
        worker.kill()
    blog.publish("during")
    daemon.wait_for_log("a parsing process ended")
    assert_recovered(fh, daemon, blog)


MOVABLE_CLOCK = """
import os, time
real = time.time
time.time = lambda: real() + float(os.readlink(os.environ["CLOCK_OFFSET"]))
"""


@pytest.fixture
def set_clock(fh, tmp_path):
    def set_clock(offset):
        (tmp_path / "next").symlink_to(str(offset))
        (tmp_path / "next").replace(tmp_path / "offset")

    set_clock(0)
    (tmp_path / "sitecustomize.py").write_text(MOVABLE_CLOCK)
    fh.environment |= {"PYTHONPATH": str(tmp_path), "CLOCK_OFFSET": str(tmp_path / "offset")}
    return set_clock


def test_starts_under_a_wrong_date_prune_nothing(fh, blog, set_clock):
    fh.configure(retention="30d")
    fh("add", blog.url)
    (leftover := fh.home / "killed.feedhost.partial").mkdir()
    set_clock(400 * 86400)
    for _ in range(2):
        daemon = fh.start()
        daemon.reload()
        daemon.wait_for_log("in case the date is wrong")
        daemon.reload()
        wait_for(lambda log=daemon.log: sum("reloaded" in line for line in log) == 2, "a reload")
        assert daemon.stop() == 0
    assert fh.json("feeds")[0]["items"] == 1
    assert not leftover.exists()


def test_the_clock_moved(fh, blog, set_clock):
    with Ngircd() as irc:
        room = Room(fh, irc, rate=5)
        follow(fh, blog, room.full_name)
        fh.configure(retention="30d", fetch={"min_interval": "1s"})
        daemon, titles = room.start().daemon, []
        room.ask("set town-news interval 1s")  # or years of quiet would slow it down
        for offset, sign in (
            (-7200, "back by 2h"),
            (3e8, "forward by 3472d"),
            (0, "back by 3472d"),
        ):
            set_clock(offset)
            daemon.wait_for_log(f"the clock was set {sign}")
            daemon.reload()  # which would prune by the wrong date
            titles.append(f"story at {offset}")
            blog.publish(titles[-1])
            room.wait_to_hear(titles[-1])
        assert room.lines[1:] == titles
        assert sum("joined" in line for line in daemon.log) == 1
        assert fh.json("feeds")[0]["items"] == 4


def test_a_reload_asked_for_during_the_start_happens(fh):
    daemon = fh.start()
    daemon.reload()
    assert daemon.wait_for_log("reloaded")


SET_WITHIN_A_TIMER = """
import sys, time
from twisted.internet.defer import Deferred
from feedhost.service.clock import watch_clock
from feedhost.service.steady_reactor import install_reactor
reactor = install_reactor()

def tick(times):
    if len(times) == 1:
        time.time = lambda real=time.time: real() + float(sys.argv[1])
    times.append(time.monotonic())
    if len(times) < 6:
        reactor.callLater(0.05, tick, times)
    else:
        watched.addCallback(lambda jump: (print(round(jump)), reactor.stop()))

watch_clock(reactor, (watched := Deferred()).callback)
reactor.callLater(0, tick, times := [])
reactor.run()
print(times[-1] - times[0] > 0.2)
"""


@pytest.mark.parametrize("jump", ["-7200", "7200"])
def test_timers_keep_their_pace_when_the_clock_is_set_while_one_runs(jump):
    command = [sys.executable, "-c", SET_WITHIN_A_TIMER, jump]
    assert subprocess.check_output(command, text=True, timeout=60).split() == [jump, "True"]
