import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.harness import PROGRAM, Blog, Feedhost
from tests.e2e.rooms import BOT, chat_server
from tests.servers.process import SHARED


@pytest.fixture
def fh(fh):
    """Here each command starts as a user's does."""
    fh.forks = False
    return fh


def test_the_home_is_private_and_init_overwrites_nothing(fh):
    fh.home.chmod(0o755)
    assert "exists already" in fh.fails("init")
    (fh.home / "feedhost.toml").unlink()
    fh("init")
    assert "is valid" in fh("check")
    fh("feeds")
    assert {path.stat().st_mode & 0o077 for path in (fh.home, *fh.home.iterdir())} == {0}
    (fh.home / "feedhost.toml").write_text("[fetch]\nintreval = '1m'")
    for command in ("check", "run", "feeds"):
        assert "did you mean fetch.interval?" in fh.fails(command)


def test_help_imports_nothing_heavy():
    code = "import sys, feedhost.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"twisted", "sqlalchemy", "msgspec", "rich", "lxml"} & set(modules)


def test_add_search_tune_and_remove(fh, web, blog):
    blog.publish("東京の天気", "Crème brûlée", text="<p onclick=x>Sweet<script>x</script></p>")
    web.serve("/", f"<html><link rel=alternate type=application/rss+xml href={blog.path}></html>")
    assert "as town-news" in fh("add", web.url("/"))
    (feed,) = fh.json("feeds")
    assert feed | {"name": "town-news", "url": blog.url, "items": 3, "error": None} == feed

    (item,) = fh.json("search", "sweet", "-天気")
    assert (item["title"], item["summary"]) == ("Crème brûlée", "<p>Sweet</p>")
    assert item["published"] == "2026-09-21T14:16:20Z"
    assert len(fh.json("search", "text OR sweet", "--limit", "2")) == 2
    assert "2 of its last 3" in fh("filter", "town-news", "-first")
    assert fh("set", "town-news", "template", "> $title") == "Preview: > Crème brûlée\n"
    assert "did you mean town-news?" in fh.fails("remove", "town")
    fh("remove", "town-news")
    assert fh.json("feeds") == fh.json("search", "sweet") == []

    blog.publish("While nobody wanted it")
    fh("add", blog.url)
    blog.publish("Wanted")
    fh("refresh", "--all")
    daemon = fh.start()
    daemon.wait_for_line("Wanted")
    assert daemon.lines == ["> While nobody wanted it", "> Wanted"]


def test_add_names_the_cause_and_changes_nothing(fh, web):
    links = (f"<link rel=alternate type=application/atom+xml href=/{n}>" for n in "ab")
    web.serve("/two", f"<html>{''.join(links)}</html>")
    web.serve("/none", "<html><body>Hello</body></html>")
    assert web.url("/b") in fh.fails("add", web.url("/two"))
    assert "web page" in fh.fails("add", web.url("/none"))
    assert "404" in fh.fails("add", web.url("/absent"))
    assert "NETWORK/NAME" in fh.fails("add", web.url("/two"), "--to", "#news")
    assert fh.json("feeds") == []


def test_opml_goes_round_and_an_import_replays_nothing(fh, web, blog, tmp_path):
    (tmp_path / "in.opml").write_text(
        f"<opml><body><outline text='Near & far'><outline text='Town' xmlUrl='{blog.url}'/>"
    )
    assert "Imported 1 feed" in fh("import", tmp_path / "in.opml")
    assert "1 there already" in fh("import", tmp_path / "in.opml")
    assert not web.requests
    second = Feedhost(tmp_path / "second")
    second("import", "-", input=fh("export"))
    assert second.json("feeds") == fh.json("feeds")
    assert fh.json("feeds")[0]["folder"] == "Near & far"

    fh("refresh")
    blog.publish("New")
    fh("refresh", "town")
    assert "New" in fh.start().wait_for_line("")


def test_every_feed_of_every_opml_file_in_the_corpus(fh):
    folder = SHARED / "corpus" / "opml"
    if not folder.exists():
        pytest.skip("the corpus is absent")
    expected, fh.forks = set(), True
    for line in (folder / "expected.jsonl").read_text().splitlines():
        case = json.loads(line)
        fh("import", folder / case["file"], "--to", f"net/#{case['file']}")
        expected |= {(f"net/#{case['file']}", url) for url in case["feeds"]}
    assert {(room, f["url"]) for f in fh.json("feeds") for room in f["rooms"]} == expected


def test_parse_gives_one_line_for_each_input(fh, blog, tmp_path):
    (tmp_path / "feed").write_text("<rss><channel><item><link>/a</link></item></channel></rss>")
    (tmp_path / "text").write_text("Hello")
    sources = [tmp_path / "feed", tmp_path / "text", blog.url, tmp_path / "absent"]
    result = fh.attempt("parse", "--json", "--url", "https://b.example/", *sources)
    feed, text, remote, absent = map(json.loads, result.stdout.splitlines())
    assert feed["items"][0]["link"] == "https://b.example/a"
    assert remote["title"] == "Town news"
    assert "not a feed" in text["error"]
    assert "No such file" in absent["error"]
    assert fh.json("feeds") == []


def test_refresh_draws_a_progress_bar_on_a_terminal(fh, blog):
    fh("add", blog.url)
    screen, terminal = pty.openpty()
    environment = fh.environment | {"TERM": "xterm"}
    subprocess.run([PROGRAM, "refresh", "--all"], env=environment, stderr=terminal, check=True)
    assert b"Fetching" in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)


def test_a_limnoria_bot_moves_in(fh, web, certificates, tmp_path):
    named, anonymous = Blog(web, "/c"), Blog(web, "/anon.xml")
    with chat_server("ngircd", certificates) as server:
        sample = (Path(__file__).parent / "samples" / "limnoria.conf").read_text()
        port = web.url().split(":")[2].strip("/")
        (tmp_path / "bot.conf").write_text(
            sample.replace("16631", port).replace("16611", str(server.port))
        )
        assert "Imported 2 subscriptions" in fh("import", tmp_path / "bot.conf")
        assert "Imported 0 subscriptions" in fh("import", tmp_path / "bot.conf")
        assert "interval 1m" in fh("set", "c")
        alice = server.user("alice")
        alice.join("#t")
        fh("refresh", "--all")
        named.publish("A crowbar", "Kept")
        anonymous.publish("Plain")
        fh("refresh", "--all")
        fh.start()
        fh.wait_until_all_is_said()
        alice.sync()
        assert BOT not in alice.present("#t")
        assert sorted(alice.texts("#t", "bot")) == [
            "\x02Town news\x0f: Kept é",
            "[Town news] Plain https://town.example/anon.xml/2",
        ]


@pytest.mark.parametrize(
    "module", ["actions.inspecting", "actions.search", "actions.status", "store.engine.database"]
)
def test_quick_commands_do_not_wait_for_a_reactor_to_load(module):
    code = f"import sys, feedhost.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "twisted.internet.base" not in loaded
