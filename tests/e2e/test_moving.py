"""Moving an account in from a real Miniflux, and from a stand-in for FreshRSS, and out again."""

import json
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import func, select

from feedhost.actions import accounts, changing, item_lists, lists
from feedhost.config.home import Home
from feedhost.store.announcing import subscriptions
from feedhost.store.content import history
from feedhost.store.engine.database import Database
from feedhost.store.maintenance import retention
from feedhost.store.readers import read_state, users
from feedhost.store.readers.read_state import Stretch
from feedhost.store.schema.feeds import items
from feedhost.store.schema.moving import moved_items
from tests.e2e.forked import Forked
from tests.e2e.harness import PROGRAM, Blog, Feedhost
from tests.servers.freshrss import FreshRSS
from tests.servers.miniflux import shared_miniflux
from tests.servers.process import wait_for
from tests.servers.web import WebServer
from tests.store.conftest import KINDS, new_url
from tests.updates.publishing import write_plugin
from tests.web.site import PASSWORD, TITLES, Site

PAGE = "/settings/moving"


class LocalBlog(Blog):
    """Miniflux looks for an icon on a feed's site, so that is on loopback."""

    def xml(self):
        return super().xml().replace("</title>", f"</title><link>{self.web.url()}</link>", 1)

    def drop(self, *titles):
        self.posts = [post for post in self.posts if post["title"] not in titles]
        self.save()


@pytest.fixture
def freshrss():
    with WebServer() as server:
        yield FreshRSS(server, most_ids=2)


def prepare(fh, kind="sqlite"):
    fh.configure(database=new_url(kind), fetch={"allow_private": ["127.0.0.1/32"]})
    with database(fh) as stored, stored.write() as conn:
        accounts.add_user(conn, "bea", None, admin=False)


def database(fh):
    return closing(Database(Home(fh.home), fh.config.get("database")))


def marks(fh, name="bea"):
    """What the user can see, each item as its title, with * if flagged and ! if unread."""
    with database(fh) as stored, stored.read() as conn:
        user, everything = users.named(conn, name), Stretch(None, 1000)
        found = read_state.newest(conn, subscriptions.feed_ids(conn, user.room), everything)
        ids = {id_ for _, id_ in found + read_state.newest_flagged(conn, user.id, everything)}
        shown = item_lists.visible_items(conn, user, list(ids), 0)
    return sorted(each.item.entry.title + "*" * each.flagged + "!" * each.unread for each in shown)


def sweep(fh):
    """Delete all that retention ever would. Returns how many items remain, ours and theirs."""
    with database(fh) as stored, stored.write() as conn:
        for each in retention.sweeps(lambda age: 1e12, retention=1):
            if found := each.find(conn):
                each.remove(conn, found)
        return [conn.scalar(select(func.count()).select_from(t)) for t in (items, moved_items)]


def flagged_texts(fh):
    exported = json.loads(fh("export", "--user", "bea", "--flagged"))["items"]
    return sorted((each["title"], each["content_html"]) for each in exported)


def command(remote, address=None):
    login = getattr(remote, "login", None) or remote.name
    return "import", address or remote.url, "--login", login, "--user", "bea"


def move(fh, remote, address=None):
    return fh(*command(remote, address), input=f"{remote.password}\n")


def mirror(freshrss, blog, **states):
    """Give the stand-in the blog's posts, with the states named after their titles."""
    stream = freshrss.subscribe(blog.url, blog.title)
    return {
        (title := post["title"]): freshrss.add(
            stream,
            title,
            post["link"],
            1_790_000_000 + post["number"] * 60,
            post["text"],
            states.get(title, "").split(),
        )
        for post in blog.posts
    }


def set_in_miniflux(account, read=(), starred=()):
    ids = {each["title"]: each["id"] for each in account.api("GET", "/v1/entries")["entries"]}
    account.api("PUT", "/v1/entries", {"entry_ids": [ids[t] for t in read], "status": "read"})
    for title in starred:
        account.api("PUT", f"/v1/entries/{ids[title]}/bookmark")


@pytest.mark.parametrize("kind", KINDS)
def test_an_account_moves_in_from_miniflux(fh, web, miniflux, kind):
    prepare(fh, kind)
    blog = LocalBlog(web, posts=["Purged"])
    blog.publish("Gone", text='<p>Kept <em>whole</em> <img src="http://127.0.0.1/a.png"></p>')
    blog.publish("Missed", "Read", "Q&A <draft>", "Liked", "Fresh")
    dead = LocalBlog(web, "/dead.xml", "Dead", ["Last words"])
    feed_id = miniflux.subscribe(blog.url, folder="News & views")
    miniflux.api("PUT", f"/v1/feeds/{feed_id}", {"title": "My town"})
    miniflux.subscribe(dead.url)
    set_in_miniflux(miniflux, read=["Purged"])
    [purged] = miniflux.api("GET", "/v1/entries", status="read")["entries"]
    miniflux.api("PUT", "/v1/entries", {"entry_ids": [purged["id"]], "status": "removed"})
    set_in_miniflux(miniflux, ["Gone", "Read", "Q&A <draft>"], ["Gone", "Liked", "Last words"])
    blog.publish("Newer")
    blog.drop("Gone", "Missed")
    web.serve("/dead.xml", status=404)

    said = move(fh, miniflux, f"{miniflux.url}/feed/{feed_id}/entries?offset=0")
    assert "Imported 2 feeds for bea: 3 items marked read, 3 flagged." in said
    assert "1 feed could not be fetched" in said
    assert "Not copied: 1 unread item " in said
    moved = ["Fresh!", "Gone*", "Last words*", "Liked*!", "Newer!", "Purged", "Q&A <draft>", "Read"]
    assert marks(fh) == moved
    opml = fh("export", "--user", "bea")
    assert opml.index('text="News &amp; views"') < opml.index('text="My town"')
    flagged = {
        i["title"]: i for i in json.loads(fh("export", "--user", "bea", "--flagged"))["items"]
    }
    assert flagged.keys() == {"Gone", "Last words", "Liked"}
    assert "Kept <em>whole</em>" in flagged["Gone"]["content_html"]
    assert 'src="http://127.0.0.1/a.png"' in flagged["Gone"]["content_html"]
    assert flagged["Gone"]["authors"][0]["name"] == "My town"

    assert "Imported 0 feeds for bea: 0 items marked read, 0 flagged." in move(fh, miniflux)
    assert marks(fh) == moved


@pytest.mark.parametrize("kind", KINDS)
def test_a_feed_that_comes_back_takes_over_the_marks(fh, web, freshrss, kind):
    prepare(fh, kind)
    blog = Blog(web, posts=["Purged", "Liked", "Regretted", "Read", "Unread"])
    mirror(freshrss, blog, Liked="read starred", Regretted="starred", Read="read")
    del freshrss.items[0]
    web.serve(blog.path, status=404)
    move(fh, freshrss)
    assert marks(fh) == ["Liked*", "Regretted*"]
    with database(fh) as stored, stored.write() as conn:
        user = users.named(conn, "bea")
        [(_, newest)] = read_state.newest_flagged(conn, user.id, Stretch(None, 1))
        read_state.set_flag(conn, user.id, newest, False, 2e9)

    blog.publish("News")
    fh("refresh", "--all")
    after = ["Liked*", "News!", "Purged", "Read", "Regretted!", "Unread!"]
    assert marks(fh) == after
    move(fh, freshrss)
    assert marks(fh) == after


@pytest.mark.parametrize("is_down", [False, True])
def test_a_starred_item_keeps_the_fuller_text(fh, web, freshrss, is_down):
    prepare(fh)
    article, picture = "The whole article. " * 20 + "End.", '<img src="https://town.example/a.png">'
    texts = {"Article": article, "Comic": picture, "Cut": "Some", "Tidied": "Some text. More"}
    blog = Blog(web, posts=texts)
    mirror(freshrss, blog, **dict.fromkeys(texts, "read starred"))
    for _, _, item in freshrss.items:
        item["summary"]["content"] = texts[item["title"]]
    if is_down:
        web.serve(blog.path, status=404)
    assert ", 4 flagged." in move(fh, freshrss)
    blog.save()
    fh("refresh", "--all")
    assert "0 items marked read, 0 flagged." in move(fh, freshrss)
    assert marks(fh) == ["Article", "Article*", "Comic", "Comic*", "Cut*", "Tidied*"]
    kept = dict(flagged_texts(fh))
    assert article in kept["Article"] and "a.png" in kept["Comic"] and "text." in kept["Cut"]


def test_miniflux_gives_the_article_that_it_fetched(fh, web, miniflux):
    prepare(fh)
    article = "Only the page has this sentence, and the feed has not. " * 10
    web.serve(
        "/page", f"<article><p>{article}</p></article>", headers={"Content-Type": "text/html"}
    )
    blog = LocalBlog(web, posts=[])
    blog.publish("Teaser", link=web.url("/page"))
    [category] = miniflux.api("GET", "/v1/categories")
    wanted = {"feed_url": blog.url, "category_id": category["id"], "crawler": True}
    miniflux.api("POST", "/v1/feeds", wanted)
    set_in_miniflux(miniflux, ["Teaser"], ["Teaser"])
    assert "1 item marked read, 1 flagged." in move(fh, miniflux)
    [(_, text)] = flagged_texts(fh)
    assert article.strip() in text


@pytest.mark.parametrize("kind", KINDS)
def test_marks_follow_a_shared_feed_to_its_new_address(fh, web, freshrss, kind):
    prepare(fh, kind)
    blog = Blog(web, posts=["One", "Two", "Three"])
    fh("add", blog.url)
    states = mirror(freshrss, blog, One="starred")
    move(fh, freshrss)
    with database(fh) as stored, stored.write() as conn:
        followed = subscriptions.in_room(conn, users.named(conn, "bea").room)
        changing.take_address(conn, followed, web.url("/new.xml"), "", 2e9, trusted=False)
        history.copy_some(conn)
    states["Two"] += ["starred"]
    states["Three"] += ["read"]
    assert "1 item marked read, 1 flagged." in move(fh, freshrss)
    assert marks(fh) == ["One*!", "Three", "Two*!"]


HOOKS = """
@plugin.before_store()
def tidy(feed, items):
    for item in items:
        if item.title == "Advert":
            item.drop()
        item.title, item.link = item.title.upper(), item.link + "?clean"
"""


def test_hooks_and_mixes_change_nothing_and_hear_nothing(fh, web, freshrss, tmp_path):
    site = Site(fh)
    fh.configure(announce={"template": "$title"})
    fh("plugin", "install", write_plugin(tmp_path / "echo", 1, HOOKS))
    blog, own = Blog(web, posts=["Read", "Advert", "Liked"]), Blog(web, "/own.xml", "Own", ["Old"])
    mirror(freshrss, blog, Read="read", Advert="starred", Liked="starred")
    mirror(freshrss, own)
    fh("mix", "add", "planet", blog.url, "--public")
    fh("add", "mix:planet")
    site.start().user("bea")
    move(fh, freshrss)
    assert marks(fh) == ["Advert*", "LIKED*!", "OLD!", "READ"]
    blog.publish("News")
    fh("refresh", "--all")
    site.daemon.wait_for_line("NEWS")
    assert site.daemon.lines == ["NEWS"]
    page = site.visitor().get("/mix/planet").text
    assert "LIKED" in page and "Advert" not in page


def test_a_run_goes_on_after_a_failure_and_after_a_kill(fh, web, freshrss):
    prepare(fh)
    for name in "abc":
        blog = Blog(web, f"/{name}.xml", "Who, what & why?", [f"{name}1", f"{name} & 2"])
        mirror(freshrss, blog, **{f"{name}1": "starred", f"{name} & 2": "read"})
        blog.posts.pop(0)
        blog.save()
    freshrss.add(
        "feed/99", "Stray", "https://town.example/stray", 1_700_000_000, states=["starred"]
    )
    calls, stalled = [], threading.Event()

    def trouble(name):
        calls.append(name)
        if name == "stream/items/contents" and calls.count(name) in (4, 7):
            if calls.count(name) == 7:
                stalled.set()
                web.released.wait()
            return b"Internal Server Error!", 500
        return None

    freshrss.trouble = trouble
    error = fh.fails(*command(freshrss), input=freshrss.password)
    assert "Run this again" in error
    assert "HTTP status 500" in error
    assert marks(fh) == ["a & 2", "a1*", "b & 2", "c & 2!"]

    process = Forked([str(PROGRAM), *command(freshrss)], fh.environment)
    process.stdin.write(f"{freshrss.password}\n")
    process.stdin.close()
    wait_for(stalled.is_set, "the second run")
    process.kill()
    process.wait()
    move(fh, freshrss, freshrss.url + "i/?a=normal&get=c_2")
    assert marks(fh) == ["Stray*", "a & 2", "a1*", "b & 2", "b1*", "c & 2", "c1*"]
    assert fh("export", "--user", "bea").count('text="Who, what &amp; why?"') == 3
    stored = b"".join(path.read_bytes() for path in fh.home.rglob("*") if path.is_file())
    assert b"alice" in stored
    assert freshrss.password.encode() not in stored
    assert b"alice/1f" not in stored


def test_a_second_run_brings_what_is_new_and_undoes_nothing(fh, web, freshrss):
    site = Site(fh).start()
    bea = site.user("bea")
    blog, left = Blog(web, posts=["Purged", "One", "Two", "Three"]), Blog(web, "/left.xml", "Left")
    states = mirror(freshrss, blog, One="read starred")
    del freshrss.items[0]
    mirror(freshrss, left)
    move(fh, freshrss)
    assert marks(fh) == ["First post!", "One*", "Purged", "Three!", "Two!"]
    page = bea.get("/all")
    ids = dict(zip(page.find(TITLES), page.find("//*[@data-feed]/@data-id"), strict=True))
    for title, mark in (
        ("One", "unread"),
        ("One", "unflagged"),
        ("Purged", "unread"),
        ("Two", "read"),
    ):
        bea.post(f"/item/{ids[title]}", mark=mark)
    with database(fh) as stored, stored.write() as conn:
        followed = subscriptions.in_room(conn, users.named(conn, "bea").room)
        lists.unsubscribe(conn, [each for each in followed if each.url == left.url], 0)

    states["Three"] += ["read", "starred"]
    move(fh, freshrss)
    assert marks(fh) == ["One!", "Purged!", "Three*", "Two"]


def test_what_a_reader_claims_reaches_nobody_else(fh, web, freshrss):
    site = Site(fh)
    blog = Blog(web, posts=["True story"])
    fh("add", blog.url)
    fh.configure(announce={"template": "$title"})
    site.start()
    bea, cy = site.user("bea"), site.user("cy")
    cy.get("/add")
    cy.post("/subscribe", url=blog.url)
    stream = freshrss.subscribe(blog.url, "Forged title")
    link, date = blog.posts[0]["link"], 1_790_000_060
    freshrss.add(stream, "True story", link, date, "Forged text", ["read", "starred"])
    freshrss.add(
        stream, "Forged <script>", link + "x", date + 1, "<script>x()</script>", ["starred"]
    )
    freshrss.add(stream, "Next story", link[:-1] + "2", date + 60, "Forged text", ["read"])
    fetches = len(web.hits(blog.path))
    move(fh, freshrss)
    assert len(web.hits(blog.path)) == fetches
    assert marks(fh) == ["Forged <script>*", "True story*"]
    [forged] = bea.get("/flagged").find("//*[@data-feed][contains(., 'Forged <')]/@data-id")
    assert "x()" not in bea.get(f"/item/{forged}").text + bea.get("/flagged.json").text
    assert bea.get("/search?q=forged").find("//*[@data-feed]/@data-id") == [forged]
    assert cy.get(f"/item/{forged}").status == 404
    assert not cy.get("/search?q=forged").find("//*[@data-feed]")
    assert not fh.json("search", "forged")

    blog.publish("Next story")
    fh("refresh", "--all")
    site.daemon.wait_for_line("Next story")
    assert site.daemon.lines == ["Next story"]
    assert marks(fh, "cy") == ["Next story!", "True story!"]
    assert marks(fh) == ["Forged <script>*", "Next story", "True story*"]
    assert "Forged" not in cy.get("/all").text + cy.get("/flagged.json").text


def test_the_form_shows_progress_without_javascript(fh, web, freshrss):
    site = Site(fh).start()
    bea = site.user("bea")
    mirror(freshrss, Blog(web, posts=["One", "Two"]), One="read starred")
    go_on = threading.Event()
    freshrss.trouble = lambda name: name == "token" and go_on.wait() and None
    form = {"url": freshrss.url, "login": "alice", "password": freshrss.password}

    def shown(text):
        return wait_for(lambda: text in (page := bea.get(PAGE)).text and page, text)

    bea.get(PAGE)
    refused = bea.post(PAGE, **form | {"password": "a wrong guess"})
    assert refused.status == 422
    assert "API password" in refused.find("//*[@role='alert']")[0]
    assert "a wrong guess" not in refused.text

    bea.post(PAGE, **form)
    page = shown("feed 0 of 1")
    assert page.find("//meta[@http-equiv='refresh']/@content")
    assert page.find("//progress/@max") == ["1"]
    assert "Copying" not in site.user("cy").get(PAGE).text
    assert "was stopped" in bea.post(f"{PAGE}/stop").text
    go_on.set()

    bea.post(PAGE, **form)
    page = shown("Copied from")
    assert "1 item was flagged." in page.text
    assert not page.find("//meta[@http-equiv='refresh']")
    assert marks(fh) == ["One*", "Two!"]
    assert [each["title"] for each in json.loads(bea.get("/flagged.json").body)["items"]] == ["One"]
    assert freshrss.password not in "".join(site.daemon.log)


def test_an_account_moves_on_to_another_feedhost(fh, web, freshrss, tmp_path):
    site = Site(fh).start()
    site.user("bea")
    blog = Blog(web, posts=["Gone", "Read", "Liked"])
    mirror(freshrss, blog, Gone="starred", Read="read", Liked="starred")
    del blog.posts[0]
    blog.save()
    move(fh, freshrss)
    token = fh("user", "token", "bea").strip()
    other = Feedhost(tmp_path / "other")
    prepare(other)
    move(other, SimpleNamespace(url=f"{site.url}/all", login="bea", password=token))
    assert marks(other) == marks(fh) == ["Gone*", "Liked*!", "Read"]


def test_copies_outlive_retention_and_a_backup_but_not_their_user(fh, web, freshrss, tmp_path):
    prepare(fh)
    blog = Blog(web, posts=["Gone", "Read"])
    mirror(freshrss, blog, Gone="starred", Read="read")
    del blog.posts[0]
    blog.save()
    move(fh, freshrss)
    fh("backup", tmp_path / "backup")
    other = Feedhost(tmp_path / "other")
    other.configure(**fh.config | {"database": new_url("postgres")})
    other("restore", tmp_path / "backup")
    assert sweep(other) == [1, 2]
    freshrss.add("feed/1", "Also", "https://town.example/also", 1_700_000_000, states=["starred"])
    move(other, freshrss)
    assert marks(other) == ["Also*", "Gone*"]
    other("user", "remove", "bea")
    assert sweep(other) == [0, 0]


def test_a_copy_stays_out_of_a_feed_that_got_the_id_of_a_deleted_one(fh, web, freshrss, tmp_path):
    prepare(fh)
    stream = freshrss.subscribe(Blog(web, posts=[]).url)
    freshrss.add(stream, "Gone", "https://town.example/gone", 1_700_000_000, states=["starred"])
    move(fh, freshrss)
    with database(fh) as stored, stored.write() as conn:
        read_state.set_flag(conn, users.named(conn, "bea").id, 1, False, 2e9)
    assert sweep(fh) == [0, 1]
    fh("backup", tmp_path / "backup")
    fh.configure(database=new_url("postgres"))
    fh("restore", tmp_path / "backup")
    fh("add", Blog(web, "/shared.xml").url)
    freshrss.add(stream, "Private", "https://town.example/2", 1_700_000_060, states=["starred"])
    move(fh, freshrss)
    assert marks(fh) == ["Private*"]
    assert not fh.json("search", "private")


def test_addresses_from_a_page_or_a_reader_pass_the_guard(fh, web, freshrss):
    site = Site(fh)
    fh.configure(fetch={"allow_private": []})
    bea = site.start().user("bea")
    freshrss.subscribe(Blog(web).url)
    bea.get(PAGE)
    refused = bea.post(PAGE, url=web.url(), login="alice", password=PASSWORD)
    assert "private" in refused.find("//*[@role='alert']")[0]
    result = fh.attempt(*command(freshrss), input=freshrss.password)
    assert "Imported 0 feeds" in result.stdout
    assert "private" in result.stderr
    assert not web.requests
    [skipped] = bea.get(PAGE, headers={"Accept-Language": "es"}).find("//*[@class='skipped']/li")
    assert skipped.startswith(web.url()) and "privada" in skipped

    fh.configure(fetch={"allow_private": ["127.0.0.1/32"]})
    assert "Imported 1 feed" in move(fh, freshrss)


def test_a_refusal_names_its_cause(fh, web, freshrss, tmp_path):
    prepare(fh)

    def refusal(remote, address=None):
        return fh.fails(*command(remote, address), input=f"{remote.password}\n")

    assert "Activate Google Reader API" in refusal(shared_miniflux().new_account(False))
    assert "does not serve the Google Reader API" in refusal(freshrss, web.url("/blog/"))
    assert {request.method for request in web.requests} == {"GET"}
    web.fallback = lambda visit: visit.redirect(f"{freshrss.url}api/greader.php{visit.path}")
    assert f"leads to {freshrss.url}api/greader.php;" in refusal(freshrss, web.url())
    assert "without a user name" in refusal(freshrss, freshrss.url.replace("//", "//a:b@"))
    freshrss.trouble = lambda name: b"<html>Maintenance</html>"
    assert "could not be read" in refusal(freshrss)
    freshrss.trouble = lambda name: b'{"subscriptions":[],"itemRefs":[{"id":1}],"continuation":"1"}'
    assert "again and again" in refusal(freshrss)
    freshrss.api_enabled = False
    assert "Allow API access" in refusal(freshrss)

    assert "needs --login" in fh.fails("import", freshrss.url, "--user", "bea")
    assert "go with a file" in fh.fails(*command(freshrss), "--to", "console")
    assert "go with a reader's address" in fh.fails("import", tmp_path, "--user", "bea")
    assert "needs --user" in fh.fails("export", "--flagged")


def test_a_list_is_fetched_on_request(fh, blog):
    said = fh("import", "-", "--fetch", input=blog.url)
    assert said == "Imported 1 feed into console.\nFetched 1 feed: 1 new item, 0 failed.\n"
