"""An HTTP proxy, CONNECT included, that reaches only the loopback servers a test names."""

import select
import socket
from base64 import b64encode
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.servers.web import WebServer


class Proxy(WebServer):
    """`sites` maps each `host:port` that clients may ask for to a port on 127.0.0.1."""

    def __init__(self, sites, login=None):
        super().__init__()
        self.sites = sites
        self.authorization = login and f"Basic {b64encode(login.encode()).decode()}"
        self.tunnel_headers = {}
        self.fallback = self._relay

    def _relay(self, visit):
        if visit.headers["Proxy-Authorization"] != self.authorization:
            return b"who are you?", 407
        if visit.command == "CONNECT":
            site = visit.path
        else:
            url = urlsplit(visit.path)
            site = f"{url.hostname}:{url.port or 80}"
        if site not in self.sites:
            return b"no such site", 502
        relay = _tunnel if visit.command == "CONNECT" else _forward
        return relay(visit, self.sites[site])


def _forward(visit, port):
    headers = {name: value for name, value in visit.headers.items() if "Proxy-" not in name}
    upstream = HTTPConnection("127.0.0.1", port)
    try:
        upstream.request(visit.command, "/" + visit.path.split("/", 3)[3], visit.body, headers)
        answer = upstream.getresponse()
        return answer.read(), answer.status, answer.getheaders()
    finally:
        upstream.close()


def _tunnel(visit, port):
    visit.close_connection = True
    with socket.create_connection(("127.0.0.1", port)) as upstream:
        visit.begin(200, visit.server.web.tunnel_headers)
        other = {upstream: visit.connection, visit.connection: upstream}
        while True:
            for end in select.select(list(other), [], [])[0]:
                if not (data := end.recv(65536)):
                    return
                other[end].sendall(data)
