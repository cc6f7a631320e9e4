"""A chat server of JSON lines, for testing the `network` hook. It keeps no history."""

import json
import socketserver
import threading
from contextlib import suppress
from itertools import count


class ToyChat(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Client)
        self.url = f"toy://127.0.0.1:{self.server_address[1]}"
        self.clients, self.logins, self.requests, self.said = [], [], [], []
        self.answer = lambda request: {}  # or {"refused": why}, or {"wait": seconds}
        self._ids = count()
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.drop()
        self.server_close()

    def push(self, **event):
        with self.lock:
            for client in self.clients:
                client.send(event)

    def speak(self, text, room="Lobby", nick="alice", **more):
        message = {"room": room, "nick": nick, "identity": nick, "text": text}
        self.push(heard={**message, "id": str(next(self._ids)), **more})

    def drop(self):
        for client in list(self.clients):
            with suppress(OSError):
                client.request.shutdown(2)

    def texts(self, target="Lobby"):
        return [each["text"] for each in list(self.said) if each["say"] == target]


class _Client(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def send(self, value):
        with suppress(OSError):
            self.wfile.write(json.dumps(value).encode() + b"\n")

    def handle(self):
        server = self.server
        with suppress(OSError):
            for request in map(json.loads, self.rfile):
                answer = server.answer(request)
                with server.lock:
                    server.requests.append(request)
                    if "login" in request:
                        server.logins.append(request["login"])
                        server.clients += [self] * (not answer)
                    if "say" in request and not answer:
                        server.said.append(request)
                    self.send({"to": request["number"], **answer})
        with server.lock:
            server.clients = [each for each in server.clients if each is not self]
