import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest

from feedhost.sdk import Item, PluginError
from feedhost.sdk.testing import FakeHost


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.taken.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()


@pytest.fixture
def hook():
    with HTTPServer(("127.0.0.1", 0), Hook) as server, mock.patch.dict(os.environ):
        server.taken, server.status = [], 200
        url = f"json://127.0.0.1:{server.server_port}/s3cret"
        server.host = FakeHost(__file__, {"destinations": {"Ops": url}})
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_line_is_sent_and_calls_nobody(hook):
    hook.host.deliver("ops", Item(), text="@everyone <@1> a@b.test https://a.test/@here")
    assert hook.taken[0]["message"] == "@\u200beveryone <\u200b@1> a@b.test https://a.test/@here"


def test_a_refusal_is_raised_with_its_cause(hook):
    hook.status = 503
    with pytest.raises(PluginError, match=r"^ops did not take it: .*503"):
        hook.host.deliver("ops", Item(title="One"))


def test_no_part_of_the_url_is_shown():
    hidden = FakeHost(__file__).module._hidden
    assert hidden("tgram://1234:p%40ss/room", "for p@ss at 1234/room") == "for *** at ***/***"


@pytest.mark.parametrize("url", ["nonsense://s3cret", ["json://127.0.0.1"], ""])
def test_a_wrong_url_is_explained_without_quoting_it(url):
    with pytest.raises(PluginError, match=r"^ops, under .* must be one Apprise URL$"):
        FakeHost(__file__, {"destinations": {"ops": url}}).deliver("ops", Item())
