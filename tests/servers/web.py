"""A web server on loopback that can also stall, drip, cut and lie.

It runs in threads, so it serves tests with a reactor, without one, and in other processes:

    with WebServer() as web:
        url = web.serve("/feed", b"<rss/>", headers={"ETag": '"1"'})
        web.handle("/slow", lambda visit: visit.stall())
        ...
        assert web.requests[0].headers["User-Agent"]
"""

import contextlib
import socket
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import NamedTuple


class Logged(NamedTuple):
    path: str  # with its query
    headers: object  # looked up in any case; a missing one is None
    time: float  # by time.time()
    method: str
    body: bytes
    peer: tuple  # the same for requests that shared a connection


class Visit(BaseHTTPRequestHandler):
    """One request, with `path`, `headers`, `command` and `body`, and the ways to answer it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self, body=b"", status=200, headers=()):
        """Answer whole. A Content-Length among the headers is sent even if it is a lie."""
        body = _bytes(body)
        self.begin(status, headers, len(body))
        if status not in (204, 304) and self.command != "HEAD":
            self.wfile.write(body)

    def begin(self, status=200, headers=(), length=None):
        """Send the head alone. Headers are a dict or pairs."""
        pairs = list(headers.items() if hasattr(headers, "items") else headers or ())
        if length is not None and not any(name.lower() == "content-length" for name, _ in pairs):
            pairs.append(("Content-Length", length))
        self.send_response_only(status)
        for name, value in pairs:
            self.send_header(name, str(value))
        self.end_headers()

    def redirect(self, location, status=302):
        self.reply(b"moved", status, {"Location": location})

    def raw(self, data):
        """Send these bytes, HTTP or not, and hang up."""
        self.wfile.write(data)
        self.close_connection = True

    def cut(self, body, headers=()):
        """Promise the whole body, send half of it, and hang up."""
        body = _bytes(body)
        self.begin(200, headers, len(body))
        self.raw(body[: len(body) // 2])

    def drip(self, body, pause=0.05, headers=()):
        """Send the body a byte at a time."""
        body = _bytes(body)
        self.begin(200, headers, len(body))
        for byte in body:
            self.wfile.write(bytes([byte]))
            self.server.web.released.wait(pause)

    def stall(self):
        """Wait for `web.release()`. If nothing is answered after that, hang up."""
        self.server.web.released.wait()
        self.close_connection = True

    def _dispatch(self):
        web = self.server.web
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        web.requests.append(
            Logged(
                self.path, self.headers, time.time(), self.command, self.body, self.client_address
            )
        )
        route = web.routes.get(self.path) or web.routes.get(self.path.partition("?")[0])
        answer = (route or web.fallback)(self)
        if answer is not None:
            self.reply(*answer if isinstance(answer, tuple) else (answer,))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = _dispatch

    def log_message(self, *_):
        pass


def _bytes(body):
    return body.encode() if isinstance(body, str) else body


class _Listener(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 512

    def finish_request(self, connection, peer):
        with contextlib.suppress(OSError):  # Clients hang up on purpose.
            if self.web.context:
                connection = self.web.context.wrap_socket(connection, server_side=True)
            self.web.connections.add(connection)
            try:
                Visit(connection, peer, self)
            finally:
                self.web.connections.discard(connection)
                if self.web.context:
                    connection.close()


class WebServer:
    """`tls` is the `certificates` fixture's folder, or a server's SSLContext."""

    def __init__(self, host="127.0.0.1", tls=None, port=0):
        self.host, self.port = host, port
        self.context = tls
        if tls and not isinstance(tls, ssl.SSLContext):
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.context.load_cert_chain(tls / "server.crt", tls / "server.key")
        self.routes = {}
        self.fallback = lambda visit: (b"not found", 404)
        self.requests = []
        self.connections = set()  # those open now
        self.released = threading.Event()

    def __enter__(self):
        self._listener = _Listener((self.host, self.port), Visit)
        self._listener.web = self
        self.port = self._listener.server_address[1]
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()
        self.release()
        self.hang_up()

    def url(self, path="/"):
        return f"{'https' if self.context else 'http'}://{self.host}:{self.port}{path}"

    def handle(self, path, function):
        """Answer a path with `function(visit)`, and return the path's URL.

        The function uses the Visit's methods, or returns `body` or `(body, status[, headers])`.
        """
        self.routes[path] = function
        return self.url(path)

    def serve(self, path, body=b"", status=200, headers=()):
        """Give a path a fixed answer, and return its URL. An ETag among the headers earns 304s."""
        etag = {name.lower(): value for name, value in dict(headers or ()).items()}.get("etag")

        def answer(visit):
            unchanged = status == 200 and etag and visit.headers["If-None-Match"] == etag
            visit.reply(body, 304 if unchanged else status, headers)

        return self.handle(path, answer)

    def redirect(self, path, location, status=302):
        return self.handle(path, lambda visit: visit.redirect(location, status))

    def stall(self, path):
        return self.handle(path, Visit.stall)

    def drip(self, path, body, pause=0.05):
        return self.handle(path, lambda visit: visit.drip(body, pause))

    def cut(self, path, body):
        return self.handle(path, lambda visit: visit.cut(body))

    def raw(self, path, data):
        return self.handle(path, lambda visit: visit.raw(data))

    def release(self):
        """End every stall and every pause in a drip, now and from now on."""
        self.released.set()

    def hang_up(self):
        """Drop every open connection."""
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def hits(self, path):
        """The logged requests for one path, whatever their query."""
        return [seen for seen in self.requests if path in (seen.path, seen.path.partition("?")[0])]
