"""The first-party plugins that make or fill in feeds, through the installed command."""

import json
import subprocess
import sys

import pytest

from tests.e2e.harness import PROGRAM, Blog, Feedhost
from tests.e2e.rooms import Room
from tests.servers.gemini import GeminiServer
from tests.servers.process import SHARED, free_port, wait_for

HTML = {"Content-Type": "text/html"}
ARTICLE = "<html><body><article>{}</article></body></html>".format(
    "".join(
        f"<p>On day {day} the council talked at length about the viaduct.</p>" for day in range(9)
    )
)
PICKY = """
from feedhost.sdk import Plugin, PluginError
plugin = Plugin()

@plugin.after_store()
def look(feed, item):
    plugin.log(f"saw {item.title}")
    if item.title == "Bad":
        raise PluginError("no", retry_after=0.01)
"""


def h_feed(*titles, head=""):
    entries = (
        f'<p class="h-entry"><a class="u-url p-name" href="/{t}">{t}</a></p>' for t in titles
    )
    return f'<title>Notes</title>{head}<body><div class="h-feed">{"".join(entries)}</div>'


def titles(fh, query):
    return sorted(item["title"] for item in fh.json("search", query))


def test_the_corpus_of_pages_scores_right(fh):
    if not (pages := SHARED / "corpus" / "pages").is_dir():
        pytest.skip("the corpus is not here")
    fh("plugin", "install", "gemini", "microformats")
    command = [sys.executable, SHARED / "tools" / "score_corpus.py", pages, PROGRAM]
    assert subprocess.check_output(command, env=fh.environment) == b"9 of 9 files right\n"


def test_microformats_follow_a_page_but_never_in_a_real_feeds_place(fh, web, blog):
    fh("plugin", "install", "microformats")
    blog.publish("Gig", text='<p class="h-event"><data class="p-name" value="Oboe"></data></p>')
    link = f'<link rel="alternate" type="application/rss+xml" href="{blog.url}">'
    notes = web.serve("/notes", h_feed("One"), headers=HTML)
    room = Room(fh, None).start()
    room.ask(f"subscribe {notes} notes")
    room.ask(f"subscribe {web.serve('/', h_feed('Home', head=link), headers=HTML)} town")
    assert "Gig" in room.ask("search oboe")

    web.serve("/notes", h_feed("Two", "One", head=link), headers=HTML)
    web.serve(blog.path, h_feed("Join", "Sign in"), headers=HTML)
    fh("refresh", "--all")
    room.wait_to_hear(f"[Notes] Two {web.url('/Two')}")
    feeds = {feed["name"]: feed for feed in fh.json("feeds")}
    assert (feeds["town"]["url"], feeds["town"]["items"]) == (blog.url, 2)
    assert "it is a web page" in feeds["town"]["error"]


def test_a_gemlog_on_molly_brown_is_followed(fh, tmp_path):
    fh("plugin", "install", "gemini")
    with GeminiServer(tmp_path / "molly") as capsule:
        first = "=> one.gmi 2026-12-01 - One\n"
        capsule.serve("/log/index.gmi", f"# Log\n{first}")
        room = Room(fh, None).start()
        room.ask(f"subscribe {capsule.url('/log')} log")
        capsule.serve("/log/index.gmi", f"# Log\n=> two.gmi 2026-12-02: Two\n{first}")
        room.say("refresh log")
        assert room.wait_to_hear("Two") == f"[Log] Two {capsule.url('/log/two.gmi')}"


def test_one_feedhost_follows_anothers_mix(fh, blog, tmp_path):
    origin, port = Feedhost(tmp_path / "origin"), free_port()
    origin.configure(web={"listen": f"127.0.0.1:{port}"})
    origin("add", blog.url, "--name", "town")
    origin("mix", "add", "best", "town", "--public")
    try:
        origin.start().wait_for_log(str(port))
        fh("plugin", "install", "gemini")
        fh("add", f"http://127.0.0.1:{port}/mix/best.gmi")
        blog.publish("Eggs, ham, and tea")
        origin("refresh", "--all")
        fh("refresh", "--all")
        [ours], [theirs] = fh.json("search", "ham"), origin.json("search", "ham")
    finally:
        origin.close()
    for part in ("title", "link", "published"):
        assert ours[part] == theirs[part]
    assert ours["author"] == "Town news"


def test_a_page_is_previewed_scraped_and_missed_when_its_layout_changes(fh, web):
    def publish(*names, kind="story"):
        stories = "".join(f'<li class="{kind}"><a href="{name}">{name}</a>' for name in names)
        return web.serve("/", f"<title>Town</title><ul>{stories}</ul>", headers=HTML)

    fh("plugin", "install", "scrape")
    room = Room(fh, None).start()
    preview = room.ask(f"scrape {publish('One').rstrip('/')} li.story", lines=2)
    assert preview.startswith(f"1. One {web.url('/One')}\nFound 1")
    assert room.ask("scrape save town") == "Saved the rule, and subscribed as town."
    publish("Two", "One", kind="post")
    room.say("refresh town")
    room.daemon.wait_for_log("layout does not match its scrape rule: li.story")
    publish("Two", "One")
    room.say("refresh town")
    room.wait_to_hear(f"[Town] Two {web.url('/Two')}")
    assert not any("[Town] One" in line for line in room.lines)


def test_articles_outlast_an_exit_a_restart_and_a_busy_site(fh, web):
    blog = Blog(web, posts=())
    blog.publish("Early", link=web.serve("/early", ARTICLE, headers=HTML))
    fh.configure(plugins={"fulltext": {"feeds": ["town"]}})
    fh("plugin", "install", "fulltext")
    fh("add", blog.url, "--name", "other", "--to", "net/#first")
    fh("add", blog.url, "--name", "town")

    blog.publish("Stalled", link=web.stall("/stalled"))
    daemon = fh.start()
    daemon.type("refresh town")
    daemon.wait_for_line("Stalled")
    wait_for(lambda: web.hits("/stalled"), "the article's fetch")
    assert daemon.stop() == 0
    web.serve("/stalled", ARTICLE, headers=HTML)
    fh("refresh")
    assert titles(fh, "viaduct") == ["Stalled"]

    answers = [("", 503, {"Retry-After": 1}), (ARTICLE, 200, HTML)]
    blog.publish("Busy", link=web.handle("/busy", lambda visit: answers.pop(0)))
    daemon = fh.start()
    daemon.type("refresh town")
    daemon.wait_for_log("will be tried again: 127.0.0.1 answered HTTP 503")
    wait_for(lambda: titles(fh, "viaduct") == ["Busy", "Stalled"], "the second try")
    assert {item["summary"] for item in fh.json("search", "viaduct")} == {"Some text."}


def test_articles_of_a_new_feed_wait_for_the_daemon(fh, web):
    blog = Blog(web, posts=())
    for number in range(9):
        blog.publish(f"Post {number}", link=web.serve(f"/{number}", ARTICLE, headers=HTML))
    fh.configure(plugins={"fulltext": {"feeds": [blog.url]}})
    fh("plugin", "install", "fulltext")
    fh("add", blog.url)
    fh.start()
    wait_for(lambda: len(titles(fh, "viaduct")) == 9, "every article")


def test_work_that_keeps_failing_is_given_up_alone_and_an_edit_starts_it_again(fh, blog, tmp_path):
    fh("plugin", "new", tmp_path / "picky")
    (tmp_path / "picky" / "__init__.py").write_text(PICKY)
    fh("plugin", "install", tmp_path / "picky")
    blog.publish("Bad")
    fh("add", blog.url, "--name", "town")
    daemon = fh.start()
    daemon.wait_for_log("an item of town was given up: no")
    blog.posts[1]["title"] = "Mended"
    blog.save()
    daemon.type("refresh town")
    daemon.wait_for_log("picky: saw Mended")
    seen = [line.partition("picky: saw ")[2] for line in daemon.log if "picky: saw" in line]
    assert sorted(seen) == ["Bad"] * 7 + ["First post", "Mended"]


def test_a_tracker_answers_and_is_followed_with_its_token(fh, web):
    def issue(number):
        when = f"2026-12-0{number}T09:00:00Z"
        link = web.url(f"/o/app/issues/{number}")
        said = {"title": f"Crash {number}", "state": "open", "body": ""}
        return {"number": number, "html_url": link, "created_at": when, **said}

    def private(answer):
        return lambda visit: (
            json.dumps(answer) if visit.headers["Authorization"] == "token s3cret" else ("", 404)
        )

    issues, url = [issue(1)], web.url("/o/app/issues")
    web.handle("/api/v1/repos/o/app/issues", private(issues))
    web.handle("/api/v1/repos/o/app/issues/1", private(issue(1)))
    with (fh.home / "feedhost.toml").open("a") as config:
        config.write(
            f'[fetch]\nallow_private = ["127.0.0.1/32"]\n'
            f'[plugins.bugs]\nrooms.console = "{web.url("/o/app")}"\n'
            f'sites."{web.url()}" = {{ kind = "forgejo", token = "s3cret" }}\n'
        )
    fh("plugin", "install", "bugs")
    daemon = fh.start()
    assert daemon.ask("bug 1") == f"#1 [open] Crash 1 {url}/1"
    assert "HTTP 404; check the address and the token" in fh.fails("add", url)
    fh("add", url, "--name", "app", "--header", "Authorization: token s3cret")
    issues.insert(0, issue(2))
    daemon.type("refresh app")
    daemon.wait_for_line(f"[o/app issues] #2 Crash 2 {url}/2")
