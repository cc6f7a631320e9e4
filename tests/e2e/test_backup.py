"""Backing up, restoring, moving and pruning, as an operator does them."""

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
