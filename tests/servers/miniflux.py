"""A real Miniflux on loopback, which polls only when it is told to.

    with Miniflux() as server:
        account = server.admin  # or server.new_account(), which is the `miniflux` fixture
        feed_id = account.subscribe(web.url("/feed"), folder="News")
        account.api("GET", "/v1/entries", status="unread")

An account's name and password also open the Google Reader API. Miniflux fetches icons by itself,
so give it only feeds whose addresses, the site's link included, are on loopback.
"""

import atexit
import functools
import itertools
import secrets
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psycopg
import requests

from tests.servers.postgres import shared_postgres
from tests.servers.process import ServerProcess, free_port, require

PROGRAM = Path(__file__).parents[2] / "build/miniflux/usr/bin/miniflux"
PASSWORD = "s3cret-of-miniflux"


@dataclass(frozen=True)
class Account:
    url: str  # the server's, without a slash at the end
    name: str
    password: str
    api_key: str

    def api(self, method, path, body=None, **query):
        """Call Miniflux's own API, and return the answer's JSON, if it has any."""
        headers = {"X-Auth-Token": self.api_key}
        answer = requests.request(method, self.url + path, params=query, json=body, headers=headers)
        assert answer.ok, answer.text
        return answer.json() if answer.content else None

    def subscribe(self, url, folder="All"):
        """Follow a feed, and return its id once its entries are stored."""
        known = {found["title"]: found for found in self.api("GET", "/v1/categories")}
        category = known.get(folder) or self.api("POST", "/v1/categories", {"title": folder})
        wanted = {"feed_url": url, "category_id": category["id"]}
        return self.api("POST", "/v1/feeds", wanted)["feed_id"]


class Miniflux:
    """`settings` are further environment variables of Miniflux's."""

    def __init__(self, postgres=None, **settings):
        self._postgres = postgres
        self._settings = settings
        self._names = (f"user{number}" for number in itertools.count())

    def __enter__(self):
        program = require(str(PROGRAM))
        self.database = (self._postgres or shared_postgres()).new_database() + "?sslmode=disable"
        self.folder = Path(tempfile.mkdtemp(prefix="feedhost-miniflux-"))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = settings = {
            "DATABASE_URL": self.database,
            "LISTEN_ADDR": f"127.0.0.1:{self.port}",
            "BASE_URL": self.url,
            "RUN_MIGRATIONS": 1,
            "CREATE_ADMIN": 1,
            "ADMIN_USERNAME": "admin",
            "ADMIN_PASSWORD": PASSWORD,
            "DISABLE_SCHEDULER_SERVICE": 1,
            **self._settings,
        }
        command = ["env", "-i", *(f"{key}={value}" for key, value in settings.items()), program]
        self.server = ServerProcess(command, self.port, self.folder / "log")
        self.server.start()
        self.admin = self._open_apis("admin")
        return self

    def __exit__(self, *_):
        self.server.stop()
        shutil.rmtree(self.folder)

    def new_account(self, google_reader=True):
        name = next(self._names)
        self.admin.api("POST", "/v1/users", {"username": name, "password": PASSWORD})
        return self._open_apis(name, google_reader)

    def _open_apis(self, name, google_reader=True):
        """Miniflux has only pages for these two settings, so they are made in its database."""
        facts = {
            "name": name,
            "password": PASSWORD,
            "key": secrets.token_hex(),
            "on": google_reader,
        }
        with psycopg.connect(self.database) as connection:
            connection.execute("CREATE EXTENSION IF NOT EXISTS pgcrypto")
            connection.execute(
                "INSERT INTO api_keys (user_id, token, description)"
                " SELECT id, %(key)s, 'tests' FROM users WHERE username = %(name)s",
                facts,
            )
            connection.execute(
                "UPDATE integrations SET googlereader_enabled = %(on)s,"
                " googlereader_username = %(name)s,"
                " googlereader_password = crypt(%(password)s, gen_salt('bf', 4))"
                " WHERE user_id = (SELECT id FROM users WHERE username = %(name)s)",
                facts,
            )
        return Account(self.url, name, PASSWORD, facts["key"])


@functools.cache
def shared_miniflux():
    """One server for all of this process's tests that do not stop it."""
    server = Miniflux().__enter__()
    atexit.register(server.__exit__)
    return server
