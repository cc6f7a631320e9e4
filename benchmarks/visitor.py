"""Somebody at a web reader, feedhost's or Miniflux's, on one kept connection."""

import http.client
import re
from urllib.parse import urlencode

from benchmarks.measure import percentile, timed

PASSWORD = "a long enough password"


class Visitor:
    def __init__(self, port):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._cookies = {}

    def ask(self, path, form=None, encodings="gzip, deflate, br"):
        """The body as it was sent, compressed as for a browser."""
        headers = {"Cookie": "; ".join(self._cookies.values()), "Accept-Encoding": encodings}
        if form:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        self._connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
        response = self._connection.getresponse()
        for cookie in response.headers.get_all("Set-Cookie", ()):
            self._cookies[cookie.partition("=")[0]] = cookie.partition(";")[0]
        body = response.read()
        assert response.status in ((302, 303) if form else (200,)), (path, response.status)
        return body

    def read(self, path):
        return self.ask(path, encodings="identity").decode()

    def log_in(self, name="admin", password=PASSWORD, page="/login"):
        csrf = re.search(r'name="csrf" value="([^"]+)"', self.read(page))[1]
        self.ask("/login", {"csrf": csrf, "name": name, "username": name, "password": password})
        return self

    def times(self, paths):
        return [timed(lambda path=path: self.ask(path)) for path in paths]

    def p95(self, paths):
        return percentile(self.times(paths), 0.95)
