from contextlib import closing

from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from tests.e2e.harness import Blog
from tests.servers.process import wait_for
from tests.store.sample import find


def mark_private(fh, web):
    blog = Blog(web, "/swordfish/feed.xml", posts=("The word is swordfish",))
    fh("add", blog.url, "--name", "club")
    assert fh.json("search", "sword*")
    fh("set", "club", "private", "on")


def test_a_running_daemon_indexes_stored_items_again_when_their_mark_changes(fh, web):
    def found(query):
        """Not by command, which would do the daemon's work."""
        with closing(Database(Home(fh.home), None)) as database, database.read() as conn:
            return find(conn, query)

    mark_private(fh, web)
    daemon = fh.start()
    wait_for(lambda: found("word") and not found("sword*"), "the word to leave the index")
    fh("set", "club", "private", "off")
    wait_for(lambda: found("sword*"), "the word to come back")
    assert daemon.stop() == 0


def test_without_a_daemon_a_search_indexes_them_again(fh, web):
    mark_private(fh, web)
    assert fh.json("search", "word") and not fh.json("search", "sword*")
