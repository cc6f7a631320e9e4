"""`dump` and `apply` beside a running daemon."""

from tests.e2e.harness import Blog
from tests.e2e.rooms import Room
from tests.servers.irc import Ngircd
from tests.servers.process import wait_for


def test_a_running_daemon_follows_the_file(fh, web, blog, tmp_path):
    moved = Blog(web, "/moved.xml")
    moved.path, moved.posts = blog.path, blog.posts
    text = '[feeds.town]\nurl = "{}?token=${{TOKEN}}"\nrooms = "net/#other"\ntemplate = "$title"\n'
    with Ngircd() as server:
        room = Room(fh, server).start()
        room.alice.join("#other")
        fh.environment["TOKEN"] = "hunter2"
        assert fh("apply", "-", input=text.format(blog.url)).endswith("Made 2 changes.\n")
        room.daemon.wait_for_log("net/#other: joined")
        wait_for(lambda: fh.json("feeds")[0]["items"], "the first fetch")

        web.serve(blog.path, status=404)
        blog.posts.append({"number": 2, "title": "Missed", "text": "", "link": "https://a.example"})
        web.serve("/moved.xml", moved.xml())
        fh("apply", "-", input=text.format(moved.url))
        room.alice.wait_to_hear("Missed")
        said = [each.text for each in room.alice.heard if each.target == "#other"]
        assert said == ["Missed"]

    secrets = tmp_path / "secrets"
    assert "token=${TOKEN}" in fh("dump", "--secrets", secrets)
    assert secrets.read_text() == "export TOKEN=hunter2\n"
    assert secrets.stat().st_mode & 0o077 == 0


def test_a_plugin_that_fails_takes_everything_back(fh):
    text = (
        '[plugins.forge]\npolicy = "pinned"\nsettings.hooks.widget = "a long secret"\n'
        '[feeds.widget]\nurl = "plugin:forge/{}"\nrooms = ["console"]\n'
    )
    empty = fh("dump")
    failed = fh.attempt("apply", "-", input=text.format("wigdet"))
    assert "+ plugin forge: install" in failed.stdout
    assert "line 5: feeds.widget.url" in failed.stderr
    assert fh("dump") == empty

    assert "secret" not in fh("apply", "-", input=text.format("widget"))
    dump = fh("dump")
    assert 'hooks.widget = "${FEEDHOST_PLUGIN_FORGE_HOOKS_WIDGET}"' in dump
    assert fh("apply", "-", "--prune", input=dump) == "No changes.\n"
    assert "- plugin forge: installed" in fh("apply", "-", "--prune", input="[feeds]")
    assert fh("dump") == empty
