"""A client of the Google Reader API, for feedhost or Miniflux."""

import time

import requests
from sqlalchemy import select

from feedhost.actions import app_tokens
from feedhost.store.content import feeds, items
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.readers import users
from feedhost.store.schema import feeds as schema
from tests.servers.process import wait_for

STATE = "user/-/state/com.google/"
ALL, READ, STARRED, KEPT = (STATE + s for s in ("reading-list", "read", "starred", "kept-unread"))
LABEL = "user/-/label/"
ITEM = "tag:google.com,2005:reader/item/"


def long_id(short):
    return f"{ITEM}{int(short):016x}"


class App:
    def __init__(self, url, name, password):
        self.url, self.name, self.password = url, name, password
        self.session = requests.Session()
        self.session.trust_env = False
        login = {"Email": name, "Passwd": password}
        answer = self.session.post(f"{url}/accounts/ClientLogin", login)
        assert answer.ok, answer.text
        self.auth = dict(line.split("=") for line in answer.text.split())["Auth"]
        self.session.headers["Authorization"] = f"GoogleLogin auth={self.auth}"
        self.token = self.try_get("token").text

    def try_get(self, call, **query):
        return self.session.get(f"{self.url}/reader/api/0/{call}", params=query)

    def try_post(self, call, **form):
        return self.session.post(f"{self.url}/reader/api/0/{call}", {"T": self.token, **form})

    def get(self, call, **query):
        answer = self.try_get(call, output="json", **query)
        assert answer.ok, answer.text
        return answer.json()

    def post(self, call, **form):
        answer = self.try_post(call, output="json", **form)
        assert answer.ok, answer.text
        return answer.json()

    def do(self, call, **form):
        answer = self.try_post(call, **form)
        assert (answer.status_code, answer.text) == (200, "OK")

    def follow(self, blog, folder=None):
        """Returns the feed's stream."""
        stream = self.post("subscription/quickadd", quickadd=blog.url)["streamId"]
        if folder:
            self.do("subscription/edit", ac="edit", s=stream, a=LABEL + folder)
        return stream

    def feeds(self):
        """Each title, with its folders."""
        listed = self.get("subscription/list")["subscriptions"]
        return {each["title"]: [c["label"] for c in each["categories"]] for each in listed}

    def ids(self, s=ALL, **query):
        """Of all the pages."""
        found, page = [], {"continuation": None}
        while "continuation" in page:
            page = self.get("stream/items/ids", s=s, c=page["continuation"], **query)
            found += [each["id"] for each in page["itemRefs"]]
        return found

    def items(self, ids):
        return self.post("stream/items/contents", i=ids)["items"] if ids else []

    def titles(self, s=ALL, **query):
        ids = self.ids(s, **query)
        titles = {each["id"]: each["title"] for each in self.items(ids)}
        return [titles[long_id(each)] for each in ids]

    def id_of(self, title):
        return next(each["id"] for each in self.items(self.ids()) if each["title"] == title)


def new_app(world):
    return App(world.url, *world.account())


def other_app(world, app):
    """Of the same user."""
    with world.database.write() as conn:
        token = app_tokens.make(conn, users.named(conn, app.name), "", 0)
    return App(world.url, app.name, token)


def publish(world, blog, *titles, **options):
    """Returns when they are stored."""
    blog.publish(*titles, **options)
    with world.database.write() as conn:
        feed_id = conn.scalar(select(schema.feeds.c.id).filter_by(url=blog.url))
        feeds.ask(conn, time.time(), [feed_id])
        signal(conn, Topic.FEEDS)

    def stored():
        with world.database.read() as conn:
            return items.counts(conn, [feed_id])[feed_id] == len(blog.posts)

    wait_for(stored, "the new items")
