"""Backups and restores in processes that are really killed, or really cannot write."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count

import pytest

from feedhost.config.home import Home
from feedhost.problems import FeedhostError
from feedhost.store.engine.database import Database
from feedhost.store.maintenance import backup, restoring
from feedhost.store.maintenance.scratch import remove_leftovers, scratch_beside
from tests.e2e.harness import Feedhost
from tests.store.sample import everything, subscribe

# For each line that it reads, a child does the work and is killed before its Nth step on disk.
KILLER = """
import os, signal, sys
from pathlib import Path
from feedhost.config.home import Home
from feedhost.store.engine import database
from feedhost.store.maintenance import backup, restoring

STEPS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "sqlite3.connect"}
for line in sys.stdin:
    work, home, file, left = line.split()
    home, file, left = Home(Path(home)), Path(file), [int(left)]
    if os.fork() == 0:
        def step(event, arguments):
            if event in STEPS and ".py" not in str(arguments[0]):
                left[0] -= 1
                if left[0] < 0:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(step)
        if work == "restore":
            restoring.restore(home, None, file)
        else:
            backup.back_up(database.Database(home), file)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture
def finishes():
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", KILLER], stdin=pipe, stdout=pipe, text=True) as it:

        def run(*words):
            print(*words, file=it.stdin, flush=True)
            status = int(it.stdout.readline())
            assert status in (0, -signal.SIGKILL)
            return status == 0

        yield run


@pytest.fixture
def crashed(home, tmp_path):
    """A home whose subscription `old` is only in the -wal, and beside it a backup with `new`."""
    with closing(Database(home)) as database:
        backup.back_up(database, tmp_path / "copy")
        with database.write() as conn:
            subscribe(conn, "old")
        shutil.copytree(home.path, tmp_path / "crashed")
    with backup.opened(tmp_path / "copy") as copy, copy.write() as conn:
        subscribe(conn, "new")
    return tmp_path / "crashed"


def names(file):
    with backup.opened(file) as database, database.read() as conn:
        assert conn.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        return [row.name for row in everything(conn)["subscriptions"]]


def test_a_restore_killed_at_any_step_leaves_the_old_or_the_new(crashed, tmp_path, finishes):
    assert (crashed / "feedhost.db-wal").stat().st_size
    outcomes = []
    for step in count():
        home = Home(shutil.copytree(crashed, tmp_path / f"home{step}"))
        done = finishes("restore", home.path, tmp_path / "copy", step)
        outcomes += names(home.database)
        kept = [names(file) for file in home.backups.glob("*.db")]
        assert kept == [["old"]] or (not kept and outcomes[-1] == "old")
        remove_leftovers(home.path), remove_leftovers(home.backups)
        assert not list(home.path.rglob("*partial*"))
        shutil.rmtree(home.path)
        if done:
            break
    assert len(outcomes) == step + 1 > 15
    assert outcomes == sorted(outcomes, reverse=True) and {*outcomes} == {"old", "new"}


def test_the_next_backup_clears_up_after_a_killed_one(crashed, tmp_path, finishes):
    (folder := tmp_path / "nightly").mkdir()
    (folder / "film.partial").touch()
    with scratch_beside(folder / "slow.db") as in_use:
        most = 0
        for step in count():
            if finishes("backup", crashed, folder / f"{step}.db", step):
                break
            most = max(most, len(list(folder.glob("*.partial"))))
        assert most > 2 and in_use.exists()
    assert [path.name for path in folder.glob("*.partial")] == ["film.partial"]
    assert {tuple(names(file)) for file in folder.glob("*.db")} == {("old",)}


def test_nothing_is_restored_under_another_program(crashed, tmp_path, monkeypatch):
    monkeypatch.setattr(restoring, "_LOCK_WAIT_SECONDS", 0)
    home = Home(crashed)
    with closing(sqlite3.connect(home.database)) as other:
        other.execute("SELECT * FROM feeds").fetchall()
        with pytest.raises(FeedhostError, match="another program has"):
            restoring.restore(home, None, tmp_path / "copy")
    assert names(home.database) == ["old"]


def test_a_limit_on_size_is_blamed_on_the_place_written_to(crashed, tmp_path):
    fh = Feedhost(tmp_path / "limited")
    fh("restore", tmp_path / "copy")
    for command, folder in (("backup", tmp_path), ("restore", fh.home)):
        file = tmp_path / ("copy" if command == "restore" else "another")
        limited = ["prlimit", "--fsize=100000", sys.executable, "-m", "feedhost", command, file]
        error = subprocess.run(limited, env=fh.environment, capture_output=True, text=True).stderr
        assert f"cannot write in {folder}: a quota or a limit on the size" in error
    assert names(fh.home / "feedhost.db") == ["new"]
    assert not list(tmp_path.rglob("*partial*"))


@pytest.mark.parametrize("copies_that_fit", [0.5, 1.5])
def test_a_full_disk_is_named(crashed, tmp_path, copies_that_fit):
    (disk := tmp_path / "disk").mkdir()
    size = (tmp_path / "copy").stat().st_size
    room = int(sum(map(os.path.getsize, crashed.iterdir())) + size * copies_that_fit)
    mount = ["mount", "-t", "tmpfs", "-o", f"size={room}", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    try:
        home = Home(shutil.copytree(crashed, disk / "home"))
        with pytest.raises(FeedhostError, match=f"cannot write in {home.path}.*: the disk is full"):
            restoring.restore(home, None, tmp_path / "copy")
        assert names(home.database) == ["old"]
        assert not list(disk.rglob("*partial*"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
