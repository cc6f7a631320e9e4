"""A daemon with its web reader on, for the tests of pages."""

from tests.servers.browser import Visitor
from tests.servers.process import free_port

PASSWORD = "correct horse"
TITLES = "//ol[@class='items']//strong/text()"


class Site:
    def __init__(self, fh):
        self.fh = fh
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        fh.configure(
            web={"listen": f"127.0.0.1:{self.port}"}, fetch={"allow_private": ["127.0.0.1/32"]}
        )

    def start(self):
        self.daemon = self.fh.start()
        self.link = self.daemon.wait_for_log("web reader").split()[-1]
        return self

    def visitor(self, **headers):
        return Visitor(self.port, **headers)

    def admin(self):
        """Ada, made by the link in the log."""
        ada, path = self.visitor(), self.link[self.link.index("/welcome/") :]
        ada.get(path)
        assert ada.post(path, name="ada", password=PASSWORD).status == 200
        return ada

    def user(self, name):
        self.fh("user", "add", name, input=f"{PASSWORD}\n")
        visitor = self.visitor()
        assert visitor.log_in(name, PASSWORD).status == 200
        return visitor


def ids(answer):
    return answer.find("//*[@data-feed]/@data-id")


def count(answer, key="unread"):
    return int(answer.find(f"//*[@data-count='{key}']")[0] or 0)
