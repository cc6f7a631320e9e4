"""Against a stand-in that answers as Synapse 1.163 does."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import unquote

import pytest
from apprise import NotifyBase

from feedhost.sdk import Item, PluginError
from feedhost.sdk.testing import FakeHost


class Synapse(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        self.server.requests += 1
        status, answer = self.answer(unquote(self.path).split("/")[4:], body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_PUT = do_POST

    def answer(self, path, body):
        server, token = self.server, self.headers.get("Authorization", "").removeprefix("Bearer ")
        if server.limits.get(path[0]):
            return 429, {"retry_after_ms": server.limits[path[0]].pop()}
        if path == ["login"]:
            server.logins += 1
            server.tokens.add(token := f"token{server.logins}")
            return 200, {"access_token": token, "user_id": "@bot:hs", "device_id": token}
        if token not in server.tokens:
            return 401, {"errcode": "M_UNKNOWN_TOKEN"}
        if path[0] == "join":
            server.joined.add(room := "!" + path[1][1:])
            return 200, {"room_id": room}
        if path[0] != "rooms" or path[1] not in server.joined:
            return 403, {"errcode": "M_FORBIDDEN"}
        server.events.setdefault((token, *path), body["body"])
        return (server.failures.pop(), {}) if server.failures else (200, {"event_id": "$1"})

    def log_message(self, *_):
        pass


@pytest.fixture
def matrix():
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Synapse) as server,
        mock.patch.dict(os.environ),
        mock.patch.object(NotifyBase, "throttle") as server.throttle,
    ):
        server.logins = server.requests = 0
        server.tokens, server.joined, server.failures = set(), set(), []
        server.events, server.limits = {}, {}
        site = f"matrix://bot:s3cret@127.0.0.1:{server.server_port}"
        server.host = FakeHost(__file__, {"destinations": {n: f"{site}/#{n}" for n in "abcd"}})
        server.send = lambda text, to="a": server.host.deliver(to, Item(number=1), text=text)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def shown(matrix):
    return list(matrix.events.values())


def test_one_login_serves_every_room_at_once_and_outlives_the_process(matrix):
    for turn in "12":
        with ThreadPoolExecutor() as pool:
            list(pool.map(matrix.send, [name + turn for name in "abcd"], "abcd"))
        matrix.host.restart()
    assert sorted(shown(matrix)) == [name + turn for name in "abcd" for turn in "12"]
    assert matrix.logins == 1


def test_a_line_that_was_taken_but_not_confirmed_is_shown_once(matrix):
    matrix.failures.append(502)
    with pytest.raises(PluginError, match="502"):
        matrix.send("one")
    matrix.host.restart()
    matrix.send("one")
    assert (shown(matrix), matrix.logins) == (["one"], 1)


def test_the_same_digest_twice_is_shown_twice(matrix):
    for _ in range(2):
        matrix.host.deliver("a", Item(number=0), text="3 new items")
    assert shown(matrix) == ["3 new items"] * 2


def test_no_line_is_dropped_when_state_is_restored_from_a_backup(matrix):
    matrix.send("one")
    backup = dict(matrix.host._state)
    matrix.send("two")
    matrix.host._state.update(backup)
    matrix.send("three")
    assert shown(matrix) == ["one", "two", "three"]


def test_it_joins_again_after_a_kick_and_signs_in_again_after_a_logout(matrix):
    matrix.send("one")
    matrix.joined.clear()
    matrix.send("two")
    matrix.tokens.clear()
    with pytest.raises(PluginError, match="401"):
        matrix.send("three")
    matrix.send("three")
    assert (shown(matrix), matrix.logins) == (["one", "two", "three"], 2)


def test_a_short_wait_is_slept(matrix):
    matrix.limits["rooms"] = [4500]
    matrix.send("one")
    assert shown(matrix) == ["one"]
    assert mock.call(None, 4.5) in matrix.throttle.mock_calls


@pytest.mark.parametrize("limited", ["login", "rooms"])
def test_a_long_wait_is_left_to_the_outbox_and_holds_for_the_whole_account(matrix, limited):
    matrix.limits[limited] = [246000]
    requests = set()
    for name in "ab":
        with pytest.raises(PluginError, match="asked us to wait") as raised:
            matrix.send("one", name)
        assert 200 < raised.value.retry_after <= 246
        requests.add(matrix.requests)
        matrix.host.restart()
    assert len(requests) == 1
    with mock.patch("time.time", return_value=time.time() + 246):
        matrix.send("one")
    assert (shown(matrix), matrix.logins) == (["one"], 1)
