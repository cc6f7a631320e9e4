"""The Google Reader API with real clients, with replays of others, and beside Miniflux."""

import importlib.util
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from email.utils import parsedate_to_datetime
from pathlib import Path

import pytest

from tests.apps.google import ALL, LABEL, READ, STARRED, App, long_id, new_app, other_app, publish
from tests.servers.process import require, wait_for

DAY = 86400
CLIENTS_PYTHON = Path(__file__).parents[2] / "build/google-reader/bin/python"


def podcast(world):
    """Every address in it is on loopback."""
    blog = world.blog()
    for title in "abc":
        blog.publish(title, link=world.web.url(f"/{title}"))
    more = f"<author>Ada</author><enclosure url='{world.web.url('/a.mp3')}' type='audio/mpeg'/>"
    world.web.serve(blog.path, blog.xml().replace("</item>", f"{more}</item>"))
    return blog


def test_newsboat(world, tmp_path):
    app, blog = new_app(world), world.blog("a", "b", "c")
    app.follow(blog)
    app.do("edit-tag", i=app.id_of("a"), a=READ)
    (tmp_path / "urls").write_text("")
    (tmp_path / "config").write_text(
        f'urls-source feedhq\nfeedhq-url "{world.url}/"\nfeedhq-login {app.name}\n'
        f"feedhq-password {app.password}\nfeedhq-flag-star s\nfeedhq-show-special-feeds no\n"
    )
    files = ["-u", "urls", "-C", "config", "-c", "cache.db"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8"}
    subprocess.run(
        [require("newsboat"), *files, "-x", "reload"], cwd=tmp_path, env=environment, check=True
    )
    with closing(sqlite3.connect(tmp_path / "cache.db")) as cache:
        assert dict(cache.execute("SELECT title, unread FROM rss_item")) == {"a": 0, "b": 1, "c": 1}

    def press(keys, done):
        """In its own screen, since only that sends changes back."""
        ours, theirs = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        screen = environment | {"TERM": "vt100", "LINES": "24", "COLUMNS": "80"}
        with subprocess.Popen(["newsboat", *files], cwd=tmp_path, env=screen, **streams) as process:
            try:
                os.close(theirs)
                shown = b""
                while b"Town news" not in shown:
                    shown += os.read(ours, 4096)
                os.write(ours, keys)
                wait_for(done, "newsboat's change")
            finally:
                process.kill()
                os.close(ours)

    press(b"\r\x05s\rN", lambda: app.titles(STARRED, it=READ) == ["c"])  # open, flag, toggle read
    publish(world, blog, "not loaded")
    press(b"A", lambda: len(app.ids(READ)) >= 3)
    assert app.titles(xt=READ) == ["not loaded"]


def test_pypis_google_reader(world):
    python = sys.executable if importlib.util.find_spec("google_reader") else CLIENTS_PYTHON
    if not Path(python).exists():
        pytest.skip("google-reader needs Python 3.12")
    script = Path(__file__).with_name("google_reader_script.py")
    arguments = world.url, *world.account(), podcast(world).url, world.blog("d").url
    done = subprocess.run([python, script, *arguments], capture_output=True, text=True)
    assert done.stdout == "all is well\n", done.stderr


class Replay:
    """Keeps items as an app does. Each `sync` follows what that app's source does."""

    def __init__(self, app):
        self.app = app
        self.titles, self.unread, self.starred = {}, set(), set()

    def fetch(self, ids, spell=long_id):
        feeds = {each["id"] for each in self.app.get("subscription/list")["subscriptions"]}
        items = self.app.items([spell(each) for each in ids])
        assert len(items) == len(ids)
        assert all(each["origin"]["streamId"] in feeds for each in items)
        by_id = {str(int(each["id"].rpartition("/")[2], 16)): each for each in items}
        self.titles |= {key: each["title"] for key, each in by_id.items()}
        return by_id

    def state(self):
        return {t: (key in self.unread, key in self.starred) for key, t in self.titles.items()}


class NetNewsWire(Replay):
    since = None

    def sync(self):
        self.app.get("tag/list")
        since = self.since or int(time.time()) - 90 * DAY
        answer = self.app.try_get("stream/items/ids", n=1000, output="json", ot=since, s=ALL)
        self.since = int(parsedate_to_datetime(answer.headers["Date"]).timestamp())
        new = {each["id"] for each in answer.json()["itemRefs"]}
        self.unread = set(self.app.ids(xt=READ, n=1000))
        self.starred = set(self.app.ids(STARRED, n=1000))
        self.fetch((new | self.unread | self.starred) - self.titles.keys())

    def mark_read(self, key):
        self.app.do("edit-tag", i=long_id(key), a=READ)


class ReadYou(Replay):
    def sync(self):
        unread = set(self.app.ids(xt=READ, n=1000))
        self.starred = set(self.app.ids(STARRED, n=1000))
        read = set(self.app.ids(READ, ot=int(time.time()) - 30 * DAY, n=1000))
        self.unread = (self.unread - read) | unread
        self.fetch((unread | read | self.starred) - self.titles.keys(), spell=str)

    def mark_read(self, key):
        self.app.do("edit-tag", i=key, a=READ)


class RssGuard(Replay):
    def __init__(self, app):
        super().__init__(App(f"{app.url}/api/greader.php", app.name, app.password))

    def sync(self):
        query = {"n": 200_000, "ot": (int(time.time()) // DAY - 365) * DAY}
        starred, every = set(self.app.ids(STARRED, **query)), set(self.app.ids(**query))
        unread = set(self.app.ids(xt=READ, **query))
        differing = (starred ^ self.starred) | (every & (unread ^ self.unread))
        for key, item in self.fetch(differing | (every - self.titles.keys())).items():
            (self.unread.discard if READ in item["categories"] else self.unread.add)(key)
            (self.starred.add if STARRED in item["categories"] else self.starred.discard)(key)

    def mark_read(self, key):
        answer = self.app.session.post(  # with no T, and nothing escaped
            f"{self.app.url}/reader/api/0/edit-tag", f"a={READ}&i={long_id(key)}"
        )
        assert answer.text == "OK"


def test_replays_of_three_apps_end_with_the_same_items(world):
    desk, blog, shared = new_app(world), world.blog("a", "b"), world.blog("x")
    new_app(world).follow(shared)
    desk.follow(blog, "News")
    apps = [kind(other_app(world, desk)) for kind in (NetNewsWire, ReadYou, RssGuard)]

    def all_have(**expected):
        for each in apps:
            each.sync()
            assert each.state() == expected, type(each).__name__

    new, read, starred = (True, False), (False, False), (True, True)
    all_have(a=new, b=new)
    publish(world, blog, "c", "d")
    desk.follow(shared)
    desk.do("edit-tag", i=[desk.id_of(title) for title in "acx"], a=READ)
    desk.do("edit-tag", i=desk.id_of("b"), a=STARRED)
    all_have(a=read, b=starred, c=read, d=new, x=read)
    desk.do("edit-tag", i=[desk.id_of(title) for title in "ax"], r=READ)
    desk.do("edit-tag", i=desk.id_of("b"), r=STARRED)
    for each, title in zip(apps, "abd", strict=True):
        each.mark_read(next(key for key, its in each.titles.items() if its == title))
    all_have(a=read, b=read, c=read, d=read, x=new)


def shape(value, path=""):
    """Each place in the JSON, with the type of what is there."""
    if isinstance(value, dict):
        return {place for key, part in value.items() for place in shape(part, f"{path}.{key}")}
    if isinstance(value, list):
        return {(path, "list")}.union(*(shape(part, f"{path}[]") for part in value))
    return {(path, type(value).__name__)}


def test_answers_have_the_shapes_of_minifluxs(world, miniflux):
    blog = podcast(world)

    def answers(app):
        login = {"Email": app.name, "Passwd": app.password, "output": "json"}
        yield app.session.post(f"{app.url}/accounts/ClientLogin", login).json()
        yield (added := app.post("subscription/quickadd", quickadd=blog.url))
        app.do("subscription/edit", ac="edit", s=added["streamId"], a=f"{LABEL}News")
        yield from map(app.get, ("user-info", "subscription/list", "tag/list"))
        yield app.get("stream/items/ids", s=ALL, n=2)
        app.do("edit-tag", i=app.id_of("b"), a=READ)
        assert app.titles(xt=READ) == ["c", "a"]
        yield app.post("stream/items/contents", i=app.ids())

    theirs = answers(App(miniflux.url, miniflux.name, miniflux.password))
    for ours, its in zip(answers(new_app(world)), theirs, strict=True):
        # Miniflux 2.2.6 leaves its list of enclosures empty.
        assert {each for each in shape(ours) if "enclosure[]" not in each[0]} == shape(its)
