"""A daemon with users who have app tokens."""

import itertools
from typing import NamedTuple

from feedhost.actions import accounts, app_tokens
from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from tests.e2e.harness import Blog
from tests.web.site import Site


class Account(NamedTuple):
    name: str
    token: str


class World:
    def __init__(self, fh, web):
        self.fh, self.web = fh, web
        web.serve("/", "", headers={"Content-Type": "text/html"})
        web.serve("/favicon.ico", b"icon", headers={"Content-Type": "image/png"})
        self.site = Site(fh).start()
        self.url = self.site.url
        self.database = Database(Home(fh.home), fh.config.get("database"))
        self._numbers = itertools.count(1)

    def account(self):
        """Made in the database, which is quicker than by command. It has no password."""
        with self.database.write() as conn:
            user = accounts.add_user(conn, f"user{next(self._numbers)}", None)
            return Account(user.name, app_tokens.make(conn, user, "", 0))

    def blog(self, *posts, title="Town news"):
        return Blog(self.web, f"/feed-{next(self._numbers)}.xml", title, posts)
