"""Backing up, restoring, moving and pruning, as an operator does them."""

import re
from pathlib import Path

from feedhost.chat.kinds import KINDS
from feedhost.config.home import Home
from feedhost.config.load import load_config
from tests.e2e.harness import Feedhost
from tests.servers.postgres import shared_postgres
from tests.servers.process import wait_for


def test_a_backup_under_a_running_daemon_comes_back(fh, blog, tmp_path):
    fh("add", blog.url)
    daemon = fh.start()
    file = tmp_path / "what's new? 100%.db"
    assert "1 feed and 1 item" in fh("backup", file)
    assert "exists already" in fh.fails("backup", file)
    assert "the database itself" in fh.fails("backup", fh.home / "feedhost.db", "--force")
    assert "cannot write in" in fh.fails("backup", tmp_path / "nowhere" / "copy")
    fh("remove", "town-news")
    assert "running" in fh.fails("restore", file)
    daemon.kill()
    assert "No such file" in fh.fails("restore", tmp_path / "absent")
    old = fh("restore", file).split()[-1]
    assert [item["title"] for item in fh.json("search", "first")] == ["First post"]
    assert [feed["name"] for feed in fh.json("feeds")] == ["town-news"]
    fh("restore", old)
    assert fh.json("feeds") == []


def test_a_home_moves_to_postgres_and_repeats_nothing(fh, blog):
    fh("add", blog.url)
    blog.publish("Waiting")
    fh("refresh", "--all")
    assert "first set database" in fh.fails("move-to-postgres")
    fh.configure(database=shared_postgres().new_database(), announce={"template": "$title"})
    assert "1 feed and 2 items" in fh("move-to-postgres")
    assert "has feeds already" in fh.fails("move-to-postgres")
    daemon = fh.start()
    blog.publish("Moved")
    fh("refresh", "--all")
    daemon.wait_for_line("Moved")
    assert daemon.lines == ["Waiting", "Moved"]
    assert len(fh.json("search", "text")) == 3


def test_a_pruned_item_is_never_announced_again(fh, blog):
    fh.configure(retention="1s", announce={"template": "$title"})
    fh("add", blog.url)
    daemon = fh.start()
    daemon.wait_for_log("pruned old items: 1")
    assert fh.json("search", "first") == []
    blog.posts[0]["text"] = "Edited since."
    blog.publish("Second post")
    fh("refresh", "--all")
    wait_for(lambda: daemon.lines, "an announcement")
    fh.wait_until_all_is_said()
    assert daemon.lines == ["Second post"]


def test_one_restore_into_an_empty_home_brings_the_whole_bot_back(fh, blog, tmp_path):
    (fh.home / "secrets").mkdir()
    (fh.home / "secrets" / "one").write_text("first-password")
    (outside := tmp_path / "two").write_text("second-password")
    chat = {
        name: {"url": "irc://127.0.0.1:1", "password_file": str(path)}
        for name, path in (("one", "secrets/one"), ("two", outside))
    }
    fh.configure(database=shared_postgres().new_database(), chat=chat)
    fh("add", blog.url)
    fh("backup", file := tmp_path / "backup.db")
    assert "feedhost.toml" not in fh("restore", file)
    fh("remove", "town-news")
    outside.rename(tmp_path / "away")

    new = Feedhost(tmp_path / "new")
    (new.home / "feedhost.toml").unlink()
    assert "move-to-postgres" in new("restore", file)
    config = load_config(Home(new.home), KINDS)
    assert [each.password for each in config.chat.values()] == ["first-password", "second-password"]
    assert [feed["name"] for feed in new.json("feeds")] == ["town-news"]
    assert (new.home / "secrets" / "one").stat().st_mode & 0o077 == 0
    assert b"first-password" not in (new.home / "feedhost.db").read_bytes()
    assert not outside.exists()
    (tmp_path / "away").rename(outside)
    assert fh.json("feeds") == []

    new.configure(retention="30d")
    mine = (new.home / "feedhost.toml").read_text()
    kept = Path(re.search(r"differs, and is in (.*)", new("restore", file))[1])
    assert (new.home / "feedhost.toml").read_text() == mine
    assert "[chat.two]" in (kept / "feedhost.toml").read_text()
