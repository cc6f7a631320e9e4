"""Miniflux's API, on both databases."""

import os
import random
import subprocess
import time
from html import escape

import pytest
import requests
from lxml import html
from sqlalchemy import select

from feedhost.actions import app_items, app_syncs
from feedhost.actions.changing import take_address
from feedhost.store.content import history
from feedhost.store.readers import app_tokens, own_filters, users
from feedhost.store.readers.app_syncs import save
from feedhost.store.readers.selections import Selection
from feedhost.store.schema.apps import item_changes
from feedhost.store.schema.feeds import items
from feedhost.store.schema.rooms import subscriptions
from feedhost.web.api.miniflux.endpoint import routing
from feedhost.web.api.sanitising import FEW_ITEMS
from tests.apps import google
from tests.apps.client import App
from tests.apps.google import publish
from tests.servers.process import require, wait_for

PNG = {"Content-Type": "image/png"}


@pytest.fixture
def app(world):
    with App(world.url, world.account()) as client:
        yield client


def podcast(world, name):
    web = world.web
    picture = web.serve(f"/{name}.png", b"picture", headers=PNG)
    sound = web.serve(f"/{name}.mp3", b"sound", headers={"Content-Type": "audio/mpeg"})
    text = f'<p onclick="x()">Hello<script>x()</script><img src="{picture}"></p>'
    return web.serve(
        f"/{name}.xml",
        f"<rss version='2.0'><channel><title>Radio</title><link>{web.url('/')}</link><item>"
        f"<title>Episode</title><link>{web.url('/1')}</link><category>talk</category>"
        f"<description>{escape(text)}</description>"
        f"<enclosure url='{sound}' type='audio/mpeg' length='5'/></item></channel></rss>",
    )


def age(world, seconds=1000):
    """Put all that has happened into the past, and return a time after it."""
    with world.database.write() as conn:
        conn.execute(items.update().values(found=items.c.found - seconds))
        conn.execute(item_changes.update().values(at=item_changes.c.at - seconds))
        conn.execute(subscriptions.update().values(changed_at=subscriptions.c.changed_at - seconds))
    return int(time.time()) - seconds // 2


def test_entries_are_chosen_ordered_and_paged(world, app):
    first = app.create_feed(world.blog("a", "b", "c").url)
    news = app.create_category("News")["id"]
    app.create_feed(world.blog("d", "e").url, news)
    ids = app.ids()
    app.update_entries([ids["a"], ids["e"]], "read")
    app.toggle_bookmark(ids["b"])
    minute = 1_790_000_000 + 120  # the date of b and e
    for query, expected in [
        ({}, "adbec"),
        ({"direction": "desc"}, "cebda"),
        ({"order": "id"}, "abcde"),
        ({"order": "status"}, "aebcd"),
        ({"status": "unread"}, "dbc"),
        ({"status": ["read", "removed"]}, "ae"),
        ({"status": ["read", "unread"]}, "adbec"),
        ({"status": "removed"}, ""),
        ({"starred": True}, "b"),
        ({"starred": 0, "status": "unread"}, "dc"),
        ({"feed_id": first, "before": 0}, "abc"),
        ({"category_id": news}, "de"),
        ({"category_id": news, "feed_id": first}, ""),
        ({"after_entry_id": ids["b"], "before_entry_id": ids["e"]}, "dc"),
        ({"published_after": minute}, "c"),
        ({"before": minute}, "ad"),
        ({"search": "title:e"}, "e"),
    ]:
        for offset, limit in (0, 0), (0, 2), (1, 2), (4, 2), (9, 1):
            page = app.get_entries(**query, offset=offset, limit=limit)
            titles = "".join(each["title"] for each in page["entries"])
            assert (titles, page["total"]) == (expected[offset:][: limit or 9], len(expected)), (
                query
            )
    assert app.send("GET", "entries/ids", status="read").json()["entry_ids"] == [ids["e"], ids["a"]]
    assert app.get_feed_counters()["unreads"][str(first)] == 2
    assert app.get_feed_counters()["reads"][str(first)] == 1


def test_a_long_list_comes_whole_and_can_be_marked_at_once(world, app):
    titles = [f"Post {number}" for number in range(FEW_ITEMS + 1)]
    app.create_feed(world.blog(*titles).url)
    assert app.titles() == titles[:100]
    ids = list(app.ids(limit=0).values())
    plain = {"X-Auth-Token": app.token, "Accept-Encoding": "identity"}
    whole = requests.get(f"{world.url}/v1/entries?limit=9999", headers=plain)
    assert [each["title"] for each in whole.json()["entries"]] == titles
    app.update_entries([*ids, 10**15], "read")
    app.update_entries(ids[::2], "unread")
    assert app.titles(status="unread", limit=0) == titles[::2]


def test_changed_after_has_all_that_an_app_must_learn(world, app):
    blog, shared = world.blog("a", "b", "c"), world.blog("old")
    App(world.url, world.account()).create_feed(shared.url)
    feed = app.create_feed(blog.url)
    ids = app.ids()

    def changed_by(change):
        since = age(world)
        assert app.titles(changed_after=since) == []
        change()
        changed = app.get_entries(changed_after=since)["entries"]
        rest = app.titles(changed_before=since)
        assert len(changed) + len(rest) == len(app.titles())
        if changed:
            assert app.titles(order="changed_at")[-1] in [each["title"] for each in changed]
            assert min(each["changed_at"] for each in changed) > time.strftime(
                "%FT%T", time.gmtime(since)
            )
        return [each["title"] for each in changed]

    assert changed_by(lambda: app.update_entries([ids["b"]], "read")) == ["b"]
    assert changed_by(lambda: app.update_entries([ids["b"]], "read")) == []
    assert changed_by(lambda: app.toggle_bookmark(ids["a"])) == ["a"]
    assert changed_by(lambda: app.toggle_bookmark(ids["a"])) == ["a"]
    assert changed_by(lambda: app.mark_feed_entries_as_read(feed)) == ["a", "c"]
    assert changed_by(lambda: (blog.publish("d"), world.fh("refresh", "--all"))) == ["d"]
    assert changed_by(lambda: app.create_feed(shared.url)) == ["old"]


def test_an_item_that_was_being_stored_during_a_sync_comes_with_the_next(world, app):
    app.create_feed(world.blog("a").url)
    age(world)
    app.titles()
    since = int(time.time()) + 1
    late = app.create_feed(world.blog("late").url)
    with world.database.write() as conn:
        conn.execute(items.update().filter_by(feed_id=late).values(found=since - 5))
        conn.execute(subscriptions.update().filter_by(feed_id=late).values(changed_at=0))
    app.titles(limit=1)  # as for a badge
    for _ in range(2):  # the first answer may have been lost
        assert app.titles(changed_after=since) == ["late"]
    assert app.titles(changed_after=since + 1) == []


@pytest.mark.parametrize("paging", ["offset", "last id", "highest id"])
def test_after_entry_id_has_a_newly_followed_feeds_older_items_once(world, app, paging):
    shared, mine = world.blog("a", "b", "c"), world.blog("x", "y")
    App(world.url, world.account()).create_feed(shared.url)
    app.create_feed(mine.url)
    after = start = max(app.ids().values())
    publish(world, mine, "z")
    app.create_feed(shared.url)
    assert app.titles(after_entry_id=after, starred=True) == []
    got, limit = [], 3 if paging == "highest id" else 2
    while page := app.ids(
        after_entry_id=after, order="id", limit=limit, offset=len(got) * (paging == "offset")
    ):
        got += page
        assert len(got) <= 4
        last = max(page.values())
        after = {"offset": after, "last id": last, "highest id": max(after, last)}[paging]
    assert got == ["a", "b", "c", "z"]
    assert app.titles(after_entry_id=start) == ["z"]


def test_after_entry_id_is_exact_once_an_app_has_had_everything(world, app):
    shared = world.blog("a")
    App(world.url, world.account()).create_feed(shared.url)
    app.create_feed(world.blog("x", "y").url)
    app.ids()
    app.create_feed(shared.url)
    assert app.titles(after_entry_id=app.ids()["x"]) == ["y"]


def test_a_sync_during_a_change_of_address_loses_no_history(world, app):
    blog = world.blog("a", "b")
    for each in app, App(world.url, world.account()):  # a shared feed is copied
        each.create_feed(blog.url)
    phone = google.App(world.url, app.name, app.token)
    phone.ids()
    with world.database.write() as conn:  # no daemon can go on with the copy meanwhile
        user = users.named(conn, app.name)
        token = app_tokens.of_user(conn, user.id)[0].id
        followed = app_items.feeds_of(conn, user)
        take_address(conn, followed, world.blog().url, "", time.time(), trusted=False, wait=9999)
        wanted = app_syncs.Wanted(Selection(), app_syncs.EVERYTHING, None, False, None, 9)
        page = app_syncs.page(conn, user, token, wanted)
        assert page.ids == []
        if page.sync:
            save(conn, token, app_syncs.EVERYTHING, page.sync)
        conn.execute(subscriptions.update().values(changed_at=0))
        conn.execute(items.update().values(found=1))
        history.copy_some(conn)
    since = int(time.time()) - 500
    assert (phone.titles(ot=since), app.titles(changed_after=since)) == (["b", "a"], ["a", "b"])


def test_many_items_are_sanitised_just_as_one_is(world, app):
    blog = world.blog()
    text = "<p onclick='x()'>é<a href='#n'>1</a><img src='/p.png'><b id='n'>note</b>"
    blog.publish(*map(str, range(FEW_ITEMS + 1)), text=text)
    app.create_feed(blog.url)
    entries = app.get_entries(limit=0)["entries"]
    for each in entries[0], entries[-1]:
        assert each == app.get_entry(each["id"])
        assert "/media/" in each["content"] and "x()" not in each["content"]


def test_large_items_are_loaded_a_few_at_a_time(world, app):
    blog, chance = world.blog(), random.Random(1)
    for title, share in zip("abcd", (1.1, 0.4, 0.4, 0.4), strict=True):
        blog.publish(title, text=chance.randbytes(int(app_items.BYTES_AT_ONCE * share)).hex())
    app.create_feed(blog.url)
    found = app.ids()
    with world.database.read() as conn:
        user, ids = users.named(conn, app.name), list(found.values())
        counts = [app_items.load_first(conn, user, ids[n:], {}, 0)[1] for n in (0, 1)]
    assert (list(found), counts) == (list("abcd"), [1, 2])


def test_categories_keep_their_ids_and_may_be_empty(world, app):
    made = app.create_category("News")
    assert [each["title"] for each in app.get_categories()] == ["News", "Uncategorized"]
    feed = app.create_feed(world.blog("a").url, made["id"])
    assert app.update_category(made["id"], "Town")["id"] == made["id"]
    assert app.get_feed(feed)["category"] == made | {"title": "Town"}
    assert 'text="Town"' in app.export()
    counted = app.send("GET", "categories", counts="true").json()
    assert [(each["feed_count"], each["total_unread"]) for each in counted] == [(1, 1), (0, 0)]
    loose = counted[1]["id"]
    for method, path in ("POST", "categories"), ("PUT", f"categories/{loose}"):
        assert app.send(method, path, {"title": "Town"}).status_code == 400
    assert app.send("DELETE", f"categories/{loose}").status_code == 400
    app.mark_category_entries_as_read(made["id"])
    assert app.titles(status="unread") == []
    kept = app.create_feed(world.blog("b").url, made["id"])
    app.update_feed(kept, category_id=loose)
    app.delete_category(made["id"])
    assert [each["id"] for each in app.get_feeds()] == [kept]
    assert [each["title"] for each in app.get_categories()] == ["Uncategorized"]


def test_a_feed_is_found_added_changed_and_left(world, app):
    blog, elsewhere = world.blog("a"), world.blog("a")
    link = f'<link rel="alternate" type="application/rss+xml" href="{blog.url}">'
    page = world.web.serve(f"/{app.name}", link, headers={"Content-Type": "text/html"})
    assert app.discover(page) == [{"title": "Town news", "url": blog.url, "type": "rss"}]
    feed = app.create_feed(blog.url, username="al", password="opensesame", crawler=False)
    assert world.web.hits(blog.path)[-1].headers["Authorization"] == "Basic YWw6b3BlbnNlc2FtZQ=="
    assert "opensesame" not in app.send("GET", "entries").text
    wait_for(lambda: app.get_feeds()[0]["icon"], "the icon")
    whole = app.get_feed(feed) | {"title": "Mine", "site_url": world.web.url("/mine")}
    assert app.send("PUT", f"feeds/{feed}", whole).json() == whole
    moved = app.update_feed(feed, feed_url=elsewhere.url)
    assert (moved["feed_url"], moved["title"]) == (elsewhere.url, "Mine")
    app.toggle_bookmark(app.ids()["a"])
    app.delete_feed(moved["id"])
    assert (app.get_feeds(), app.titles()) == ([], [])
    (flagged,) = app.get_entries(starred=True)["entries"]
    assert (flagged["status"], flagged["feed"]["feed_url"]) == ("read", "")
    assert (
        "1"
        in app.import_feeds(f'<opml><body><outline xmlUrl="{blog.url}"/></body></opml>')["message"]
    )
    assert [each["feed_url"] for each in app.get_feeds()] == [blog.url]


def test_a_users_filter_hides_items(world, app):
    feed = app.create_feed(world.blog("cats", "dogs").url)
    with world.database.write() as conn:
        own_filters.set_query(conn, users.named(conn, app.name).id, feed, "dogs")
    wait_for(lambda: app.titles() == ["dogs"], "the filter")
    assert app.get_entries(limit=1)["total"] == 1
    assert app.get_feed_counters() == {"reads": {}, "unreads": {str(feed): 1}}


def test_items_are_sanitised_and_their_files_last_as_long_as_the_token(world, app):
    feed = app.create_feed(podcast(world, app.name))
    (entry,) = app.get_entries()["entries"]
    assert "x()" not in entry["content"]
    (picture,), (sound,) = html.fromstring(entry["content"]).xpath("//@src"), entry["enclosures"]
    for url, data in (picture, b"picture"), (sound["url"], b"sound"):
        assert url.startswith(f"{world.url}/media/")
        file = requests.get(url, headers={"Sec-Fetch-Site": "cross-site"})
        assert (file.content, file.headers["Cross-Origin-Resource-Policy"]) == (
            data,
            "cross-origin",
        )
    app.update_enclosure(sound["id"], 42)
    assert app.get_enclosure(sound["id"]) == sound | {"media_progression": 42}
    icon = wait_for(lambda: app.get_feeds()[0]["icon"], "the icon")
    assert app.get_icon(icon["icon_id"]) == app.get_feed_icon(feed)
    assert app.get_feed_icon(feed)["data"] == "image/png;base64,aWNvbg=="
    world.fh("user", "revoke", app.name, "app")
    assert requests.get(picture).status_code == 404


def test_no_route_reaches_another_users_things(world, app):
    category = app.create_category("Secret")["id"]
    feed = app.create_feed(podcast(world, app.name), category)
    wait_for(lambda: app.get_feeds()[0]["icon"], "the icon")
    (entry,) = before = app.get_entries()["entries"]
    theirs = {"feeds": feed, "icons": feed, "categories": category, "entries": entry["id"]}
    theirs |= {"users": app.me()["id"], "enclosures": entry["enclosures"][0]["id"]}
    other = App(world.url, world.account())
    own = {"categories": other.create_category("Own")["id"]}
    own["feeds"] = other.create_feed(world.blog("own").url, own["categories"])
    tried = 0
    for method, pattern in routing.ROUTES:
        kinds = [each.strip("/").rpartition("/")[2] for each in pattern.split("{}")[:-1]]
        for outer in [theirs, own][: len(kinds)]:
            path = pattern.format(outer[kinds[0]], *(theirs[each] for each in kinds[1:]))
            answer = other.send(method, path, {"title": "Taken"} if method == "PUT" else None)
            assert answer.status_code in (400, 403, 404), path
            assert "support" not in answer.json()["error_message"], path
            tried += 1
        if method == "GET" and not kinds:
            text = other.send(method, pattern).text
            assert "Secret" not in text and "Episode" not in text and "Radio" not in text
    assert tried > 20
    for query in {"feed_id": feed}, {"category_id": category}:
        assert other.send("GET", "entries", **query).status_code == 400
    assert other.titles(search="Episode") == []
    into = {"category_id": category}
    assert other.send("PUT", f"feeds/{own['feeds']}", into).status_code == 400
    assert other.send("POST", "feeds", into | {"feed_url": world.blog().url}).status_code == 400
    other.send("PUT", "entries", {"entry_ids": [entry["id"]], "status": "read", "starred": True})
    assert other.titles(starred=True) == []
    assert app.get_entries()["entries"] == before
    with world.database.read() as conn:
        assert not conn.scalar(select(item_changes.c.at).filter_by(item_id=entry["id"]))


def test_what_cannot_be_honoured_is_refused(world, app):
    url = world.blog("a").url
    for method, path, body, status, named in [
        ("GET", "users", None, 404, "GET /v1/users"),
        ("GET", "entries/1/fetch-content", None, 404, "fetch-content"),
        ("GET", "feeds/{}", None, 404, "feeds"),
        ("GET", f"entries/{10**30}", None, 404, "entries"),
        ("GET", "entries?tags=a", None, 400, "tags"),
        ("GET", "feeds?limit=1", None, 400, "limit"),
        ("GET", "entries?order=title", None, 400, "published_at"),
        ("GET", "entries?limit=-1", None, 400, "limit"),
        ("GET", "entries?limit=1&limit=2", None, 400, "limit"),
        ("GET", "entries?starred=maybe", None, 400, "starred"),
        ("PUT", "entries", {"entry_ids": [1], "status": "removed"}, 400, "removed"),
        ("PUT", "entries", {"entry_ids": [10**30], "status": "read"}, 400, "entry_ids"),
        ("PUT", "entries", {"entry_ids": [1]}, 400, "status"),
        ("PUT", "entries", None, 400, "JSON"),
        ("POST", "feeds", {"feed_url": url, "crawler": True}, 400, "crawler"),
        ("POST", "feeds", {"feed_url": "\0"}, 400, "feed_url"),
        ("POST", "categories", {"title": "a", "hide_globally": True}, 400, "hide_globally"),
        ("POST", "categories", {"title": " "}, 400, "name"),
        ("POST", "import", None, 400, ""),
    ]:
        answer = app.send(method, path, body)
        assert (answer.status_code, named in answer.json()["error_message"]) == (status, True), path
    assert app.get_feeds() == []


def shape(value):
    if isinstance(value, dict):
        return {"N" if key.isdecimal() else key: shape(each) for key, each in value.items()}
    return [shape(each) for each in value[:1]] if isinstance(value, list) else type(value)


def test_answers_have_the_shapes_of_a_real_miniflux(world, app, miniflux):
    url, other = podcast(world, app.name), world.blog().url

    def answers(base, token):
        found = {}

        def ask(method, pattern, body=None):
            answer = requests.request(
                method,
                f"{base}/v1/{pattern.format(**ids)}",
                json=body,
                headers={"X-Auth-Token": token},
            )
            is_json = answer.content and "json" in answer.headers["Content-Type"]
            value = answer.json() if is_json else None
            found[method, pattern, str(body and list(body))] = answer.status_code, shape(value)
            return value

        ids = {}
        ids["c"] = ask("POST", "categories", {"title": "News"})["id"]
        ids["f"] = ask("POST", "feeds", {"feed_url": url, "category_id": ids["c"]})["feed_id"]
        ids["i"] = wait_for(lambda: ask("GET", "feeds")[0]["icon"], "the icon")["icon_id"]
        (entry,) = ask("GET", "entries")["entries"]
        ids |= {"e": entry["id"], "n": entry["enclosures"][0]["id"], "u": entry["user_id"]}
        for path in (
            *("me", "version", "export", "integrations/status", "categories", "feeds/counters"),
            *("categories?counts=true", "categories/{c}/feeds", "categories/{c}/entries"),
            *("categories/{c}/entries/{e}", "feeds/{f}", "feeds/{f}/icon", "feeds/{f}/entries"),
            *("feeds/{f}/entries/{e}", "entries/{e}", "icons/{i}", "enclosures/{n}"),
            *("entries?starred=1", "entries?status=x", "entries/999999", "feeds/999999"),
            *("feeds/999999/entries", "categories/999999/feeds"),
        ):
            ask("GET", path)
        ask("PUT", "entries", {"entry_ids": [ids["e"]], "status": "read"})
        ask("PUT", "enclosures/{n}", {"media_progression": 1})
        ask("PUT", "feeds/{f}", {"title": "Mine"})
        ask("PUT", "categories/{c}", {"title": "Town"})
        ask("POST", "categories", {"title": "Town", "again": None})
        ask("POST", "discover", {"url": other})
        for path in (
            *("entries/{e}/bookmark", "feeds/{f}/mark-all-as-read", "users/{u}/mark-all-as-read"),
            *("categories/{c}/mark-all-as-read", "feeds/{f}/refresh", "categories/{c}/refresh"),
            "feeds/refresh",
        ):
            ask("PUT", path)
        ask("DELETE", "feeds/{f}")
        ask("DELETE", "categories/{c}")
        token = "wrong"
        ask("GET", "feeds?as=stranger")
        return found

    requests.get(f"{miniflux.url}/v1/me", auth=(miniflux.name, miniflux.password))
    theirs = answers(miniflux.url, miniflux.api_key)
    for request, ours in answers(world.url, app.token).items():
        assert ours == theirs[request], request


def test_newsboat_reads_it(world, app, tmp_path):
    app.create_feed(world.blog("a", "b", "c").url, app.create_category("News")["id"])
    app.update_entries([app.ids()["a"]], "read")
    (tmp_path / "config").write_text(
        f"urls-source miniflux\nminiflux-url {world.url}\n"
        f"miniflux-login {app.name}\nminiflux-password {app.token}\n"
    )
    command = [require("newsboat"), "-C", tmp_path / "config", "-x", "reload", "print-unread"]
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    assert subprocess.check_output(command, env=environment, text=True).startswith("2 unread")
