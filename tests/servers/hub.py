"""WebSub hubs on loopback: one that a test scripts, and Flask-WebSub's."""

import hmac
import secrets
import threading
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.servers.process import wait_for


def call(url, body=None, headers=None):
    """The status and the text."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=60)
    try:
        target = f"{parts.path}?{parts.query}".rstrip("?")
        connection.request("GET" if body is None else "POST", target, body, headers or {})
        answer = connection.getresponse()
        return answer.status, answer.read().decode()
    finally:
        connection.close()


class Hub:
    """A path on a test web server. Like WordPress's, it verifies before it answers."""

    def __init__(self, web, path="/hub", lease=3600):
        self.lease, self.verifies = lease, True
        self.forms = []  # of each request that has been dealt with
        self.url = web.handle(path, self._answer)

    def _answer(self, visit):
        form = dict(parse_qsl(visit.body.decode()))
        if "hub.verify" not in form:
            return "hub.verify is empty", 400
        if self.verifies and not self.verify(form):
            return "not verified", 400
        self.forms.append(form)
        return "", 204 if self.verifies else 202

    def request(self, number):
        wait_for(lambda: len(self.forms) > number, f"request {number} to the hub")
        return self.forms[number]

    def verify(self, form, **other):
        challenge = f"{secrets.token_hex(8)} +&é"
        asked = {"mode": form["hub.mode"], "topic": form["hub.topic"], "challenge": challenge}
        asked |= {"lease_seconds": self.lease} | other
        query = urlencode({f"hub.{name}": value for name, value in asked.items()})
        return call(f"{form['hub.callback']}?{query}") == (200, challenge)

    def push(self, body, method="sha1", secret=None, to=None):
        """To the latest subscriber. Returns the status."""
        form = [each for each in self.forms if "hub.secret" in each][-1]
        digest = hmac.new((secret or form["hub.secret"]).encode(), body.encode(), method or "sha1")
        headers = {"X-Hub-Signature": f"{method}={digest.hexdigest()}"} if method else {}
        return call(to or form["hub.callback"], body.encode(), headers)[0]


class _Threads:
    """Runs the hub's tasks, in place of a Celery with a broker and workers."""

    def task(self, bind=False, **_):
        def make(work):
            run = partial(work, None) if bind else work
            return SimpleNamespace(delay=lambda *a: threading.Thread(target=run, args=a).start())

        return make


@contextmanager
def flask_hub(folder):
    """Yields the hub, with its default settings, and its address."""
    import flask
    from flask_websub import hub as flask_websub
    from werkzeug.serving import make_server

    hub = flask_websub.Hub(flask_websub.SQLite3HubStorage(str(folder / "hub.db")), _Threads())
    app = flask.Flask(__name__)
    app.register_blueprint(hub.build_blueprint("/hub"))
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield hub, f"http://127.0.0.1:{server.port}/hub"
    finally:
        server.shutdown()
        server.server_close()
