"""From a webhook's POST to its line in a channel, on a real IRC server."""

import hmac
import json
import statistics
import time
from contextlib import closing
from http.client import HTTPConnection

from benchmarks.chat import channel
from benchmarks.measure import percentile
from benchmarks.programs import Ours
from benchmarks.report import alone
from tests.servers.process import is_listening, wait_for

POSTS = 200
SECRET = "secret"
MANIFEST = 'name = "minimal"\nversion = "1.0"\napi = 1\ndescription = "One route"\n'
MINIMAL = """\
from feedhost.sdk import Item, Plugin

plugin = Plugin()
plugin.feeds("builds")


@plugin.web("/build", methods="POST")
def build(request):
    plugin.emit("builds", [Item(id=request.body.decode(), title=request.body.decode())])
    return "stored"
"""


def webhooks(bench):
    ours = Ours(bench.scratch, [])
    folder = ours.folder / "minimal"
    folder.mkdir()
    (folder / "plugin.toml").write_text(MANIFEST)
    (folder / "__init__.py").write_text(MINIMAL)
    ours.fh.configure(plugins={"forge": {"hooks": {"widget": SECRET}}})
    with channel(ours) as (room, ears):
        for plugin, feed in ((folder, "minimal/builds"), ("forge", "forge/widget")):
            ours.fh("plugin", "install", plugin)
            ours.fh("add", f"plugin:{feed}", "--to", room.full_name)
        room.start()
        port = int(ours.fh.config["web"]["listen"].rpartition(":")[2])
        wait_for(lambda: is_listening(port), "the web listener")
        for label, path, request, most in (
            ("A minimal route", "minimal/build", lambda text: (text.encode(), {}), 0.05),
            ("A signed push of 40 commits", "forge/widget", _push, 0.1),
        ):
            delays = []
            for number in range(POSTS):
                text = f"{label}, number {number}."
                body, headers = request(text)
                started = time.perf_counter()
                _post(port, f"/plugin/{path}", body, headers)
                delays.append(ears.when(text) - started)
                time.sleep(0.05)  # within the routes' rate limit
            alone(f"{label}: POST to line, median", statistics.median(delays), most=most)
            alone("The same, p95", percentile(delays, 0.95), most=most)
            alone("The same, the first after a start", delays[0])


def _post(port, path, body, headers):
    """On a new connection, as forges do."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", path, body, headers)
        response = connection.getresponse()
        assert response.status == 200, response.read()


def _push(subject):
    """About 40 kB, with what GitHub says of each commit."""
    repo = "https://github.com/acme/widget"
    person = {"name": "Ada", "email": "ada@example.org", "username": "ada"}
    commit = {"message": f"{subject}\n\n{'Why. ' * 80}", "author": person, "committer": person}
    commit["modified"] = [f"src/widget/part{number}.py" for number in range(12)]
    payload = {
        "ref": "refs/heads/main",
        "before": "a" * 40,
        "after": "b" * 40,
        "forced": False,
        "compare": f"{repo}/compare/{hash(subject):x}",
        "commits": [commit | {"id": f"{n:040}", "url": f"{repo}/commit/{n}"} for n in range(40)],
        "repository": {"name": "widget", "html_url": repo, "private": False},
        "sender": {"login": "ada"},
    }
    body = json.dumps(payload).encode()
    signature = hmac.digest(SECRET.encode(), body, "sha256").hex()
    return body, {"X-GitHub-Event": "push", "X-Hub-Signature-256": f"sha256={signature}"}
