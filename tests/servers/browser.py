"""Debian's Chromium under Playwright, and a plain HTTP client that fills in forms."""

import http.client
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import wraps
from http.cookies import SimpleCookie
from inspect import Signature, signature
from typing import NamedTuple
from urllib.parse import urlencode

import lxml.html

from tests.servers.process import require

SCREENS = {
    "desk": {"viewport": {"width": 1360, "height": 860}},
    "phone": {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True},
}
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


def with_chromium(test):
    """Gives a test `browser`, on a thread of its own: pytest-twisted's has an event loop."""

    def browse(fixtures):
        with chromium() as browser:
            test(browser, **fixtures)

    @wraps(test)
    def run(**fixtures):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(browse, fixtures).result()

    run.__signature__ = Signature(list(signature(test).parameters.values())[1:])
    return run


def serious_findings(page, context=None):
    """What axe-core holds against the page as it is now."""
    from axe_playwright_python.sync_playwright import Axe

    return [
        f"{page.url}: {each['id']}: {node['html'][:200]}: {node['failureSummary']}"
        for each in Axe().run(page, context).response["violations"]
        if each["impact"] in ("serious", "critical")
        for node in each["nodes"]
    ]


class Answer(NamedTuple):
    status: int
    headers: object
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def find(self, xpath):
        """Attributes as they are, and elements as their text on one line."""
        found = lxml.html.fromstring(self.text).xpath(xpath)
        return [x if isinstance(x, str) else " ".join(x.text_content().split()) for x in found]


class Visitor:
    """Keeps cookies and follows redirects, as a browser without JavaScript does."""

    def __init__(self, port, **headers):
        self.port = port
        self.headers = headers
        self.cookies = {}
        self.csrf = ""

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, headers=(), follow=True, **fields):
        form = {"Content-Type": "application/x-www-form-urlencoded", **dict(headers)}
        body = urlencode({"csrf": self.csrf} | fields, doseq=True)
        return self.request("POST", path, body, form, follow)

    def upload(self, path, data):
        part = '--edge\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n'
        head = f"{part % ('csrf', '')}{self.csrf}\r\n" + part % ("file", '; filename="feeds.opml"')
        body = head.encode() + data + b"\r\n--edge--\r\n"
        return self.request(
            "POST", path, body, {"Content-Type": "multipart/form-data; boundary=edge"}
        )

    def log_in(self, name, password, **options):
        self.get("/login")
        return self.post("/login", name=name, password=password, **options)

    def request(self, method, path, body=None, headers=(), follow=True):
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(
                method, path, body, {"Cookie": cookie, **self.headers, **dict(headers)}
            )
            response = connection.getresponse()
            answer = Answer(response.status, response.headers, response.read())
        finally:
            connection.close()
        for line in answer.headers.get_all("Set-Cookie", ()):
            self.cookies |= {name: each.value for name, each in SimpleCookie(line).items()}
        if token := re.search(rb'name="csrf" (?:value|content)="(\w+)"', answer.body):
            self.csrf = token[1].decode()
        return self.get(answer.headers["Location"]) if follow and answer.status == 303 else answer
