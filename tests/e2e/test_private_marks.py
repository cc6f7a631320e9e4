from tests.e2e.harness import Blog
from tests.servers.process import wait_for


def test_a_running_daemon_indexes_stored_items_again_when_their_mark_changes(fh, web):
    blog = Blog(web, "/swordfish/feed.xml", posts=("The word is swordfish",))
    fh("add", blog.url, "--name", "club")
    fh("set", "club", "private", "on")
    assert found(fh, "sword*")  # no daemon has run yet

    daemon = fh.start()
    wait_for(lambda: not found(fh, "sword*"), "the word to leave the index")
    assert found(fh, "word")
    fh("set", "club", "private", "off")
    wait_for(lambda: found(fh, "sword*"), "the word to come back")
    assert daemon.stop() == 0


def found(fh, query):
    return "The word is" in fh.attempt("search", query).stdout
