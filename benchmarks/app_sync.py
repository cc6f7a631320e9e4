"""An app's first sync, and one with nothing new, through each API, beside Miniflux."""

import gzip
import http.client
import statistics
import time
from contextlib import closing, contextmanager
from urllib.parse import urlencode

import msgspec

from benchmarks.measure import Usage, cpu_seconds, median, timed
from benchmarks.miniflux import MinifluxPeer
from benchmarks.programs import Ours
from benchmarks.report import alone, versus
from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from feedhost.store.schema.apps import app_tokens
from tests.servers.process import free_port, is_listening, wait_for

ITEMS = 10_000
ENTRIES_A_PAGE = 1000
CONTENTS_A_PAGE = 150  # as NetNewsWire asks
LEFT_UNREAD = 200
EMPTY_SYNCS = 30
TYPING_SECONDS = 5  # from making a token to the app's first request
_STATE = "user/-/state/com.google"


class _Item(msgspec.Struct):
    id: int | str


class _Page(msgspec.Struct):
    """Only what a sync goes by, so that the client's own time is small."""

    entries: list[_Item] = []
    items: list[_Item] = []
    itemRefs: list[_Item] | None = None
    continuation: str | None = None


class App:
    """One connection, which accepts gzip as phones do."""

    def __init__(self, port, name, password, key):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {"Accept-Encoding": "gzip"}
        self.log_in(name, password, key)

    def close(self):
        self._connection.close()

    def ask(self, method, path, body=None):
        self._connection.request(method, path, body, self._headers)
        answer = self._connection.getresponse()
        data = answer.read()
        assert answer.status < 300, (path, answer.status, data[:200])
        return gzip.decompress(data) if answer.getheader("Content-Encoding") else data

    def page(self, *request):
        return msgspec.json.decode(self.ask(*request), type=_Page)


class MinifluxApp(App):
    label = "Miniflux's API"

    def log_in(self, name, password, key):
        self._headers["X-Auth-Token"] = key

    def first_sync(self):
        self.ask("GET", "/v1/categories")
        self.ask("GET", "/v1/feeds")
        ids = []
        while True:
            query = f"status=unread&order=id&limit={ENTRIES_A_PAGE}&offset={len(ids)}"
            entries = self.page("GET", f"/v1/entries?{query}").entries
            ids += [each.id for each in entries]
            if len(entries) < ENTRIES_A_PAGE:
                return ids

    def empty_sync(self, since):
        self.ask("GET", "/v1/categories")
        self.ask("GET", "/v1/feeds")
        assert not self.page("GET", f"/v1/entries?changed_after={since}").entries

    def mark_read(self, ids):
        self.ask("PUT", "/v1/entries", msgspec.json.encode({"entry_ids": ids, "status": "read"}))


class GoogleApp(App):
    """Sends what NetNewsWire does."""

    label = "the Google Reader API"

    def log_in(self, name, password, key):
        self._headers["Content-Type"] = "application/x-www-form-urlencoded"
        form = urlencode({"Email": name, "Passwd": password})
        auth = self.ask("POST", "/accounts/ClientLogin", form).decode().partition("Auth=")[2]
        self._headers["Authorization"] = f"GoogleLogin auth={auth.strip()}"
        self._token = self.ask("GET", "/reader/api/0/token").decode().strip()

    def first_sync(self):
        ids, got = self._lists(None), []
        for start in range(0, len(ids), CONTENTS_A_PAGE):
            part = ids[start : start + CONTENTS_A_PAGE]
            named = [f"tag:google.com,2005:reader/item/{int(each):016x}" for each in part]
            form = urlencode({"T": self._token, "output": "json", "i": named}, doseq=True)
            got += self.page("POST", "/reader/api/0/stream/items/contents", form).items
        return got

    def empty_sync(self, since):
        self._lists(since)

    def _lists(self, since):
        self.ask("GET", "/reader/api/0/tag/list?output=json")
        self.ask("GET", "/reader/api/0/subscription/list?output=json")
        new = self._ids(s=f"{_STATE}/reading-list", **({"ot": since} if since else {}))
        self._ids(s=f"{_STATE}/reading-list", xt=f"{_STATE}/read")
        self._ids(s=f"{_STATE}/starred")
        return new

    def _ids(self, **query):
        ids = []
        while True:
            path = f"/reader/api/0/stream/items/ids?n=1000&output=json&{urlencode(query)}"
            page = self.page("GET", path)
            ids += [each.id for each in page.itemRefs or ()]
            if not page.continuation:
                return ids
            query["c"] = page.continuation


def app_sync(bench):
    with _ours(bench) as (urls, mine, new_token), MinifluxPeer(urls) as peer:
        peer.cold()
        peer.settle()
        account = peer.account
        theirs = (peer.server.port, account.name, account.password, account.api_key), peer.pids
        servers = mine, theirs
        for kind in (MinifluxApp, GoogleApp):
            turns = [
                [_first_sync(kind, *each) for each in (new_token(), mine, theirs)]
                for _ in range(bench.repeat)
            ]
            (count,) = {count for turn in turns for count, _ in turn}
            new, old, peers = (
                median(usage for _, usage in each) for each in zip(*turns, strict=True)
            )
            label = f"An app's first sync of {count:,} items by {kind.label}"
            versus(label, new.wall, peer.name, peers.wall)
            versus("The same with an old token", old.wall, peer.name, peers.wall, times=None)
            versus("For that, the server's CPU", old.cpu, peer.name, peers.cpu, times=None)
        for login, _ in servers:
            with closing(MinifluxApp(*login)) as app:
                app.mark_read(app.first_sync()[:-LEFT_UNREAD])
        for kind in (MinifluxApp, GoogleApp):
            ours, peers = (_empty_sync(kind, *each) for each in servers)
            label = f"A sync of {len(urls)} feeds with nothing new by {kind.label}"
            alone(label, ours.wall, most=0.02)
            versus(f"{label}, the server's CPU", ours.cpu, peer.name, peers.cpu, times=None)


@contextmanager
def _ours(bench):
    """A daemon with enough of the farm's feeds for the items."""
    farm = bench.farm
    urls = farm.urls[: ITEMS * len(farm.urls) // farm.items + 1]
    ours, port = Ours(bench.scratch, urls), free_port()
    ours.cold()
    ours.fh.configure(web={"listen": f"127.0.0.1:{port}"}, fetch={"interval": "1d"})
    ours.fh("user", "add", "admin", "--admin", input="correct horse")
    token = ours.fh("user", "token", "admin").strip()
    with closing(Database(Home(ours.data))) as database, database.write() as conn:
        conn.execute(app_tokens.update().values(made_at=0))
    daemon = ours.fh.start()

    def server(token):
        return (port, "admin", token, token), [daemon.process.pid]

    def new_token():
        made = ours.fh("user", "token", "admin").strip()
        time.sleep(TYPING_SECONDS)
        return server(made)

    try:
        wait_for(lambda: is_listening(port), "the web server")
        yield urls, server(token), new_token
    finally:
        daemon.kill()


def _first_sync(kind, login, pids):
    with closing(kind(*login)) as app:
        cpu, started = sum(map(cpu_seconds, pids)), time.perf_counter()
        count = len(app.first_sync())
        return count, Usage(time.perf_counter() - started, sum(map(cpu_seconds, pids)) - cpu)


def _empty_sync(kind, login, pids):
    since = int(time.time()) + 1
    with closing(kind(*login)) as app:
        cpu = sum(map(cpu_seconds, pids))
        times = [timed(lambda: app.empty_sync(since)) for _ in range(EMPTY_SYNCS)]
    return Usage(statistics.median(times), (sum(map(cpu_seconds, pids)) - cpu) / EMPTY_SYNCS)
