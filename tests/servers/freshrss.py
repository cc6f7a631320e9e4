"""Answers as FreshRSS's Google Reader API does, from lists that a test fills."""

import itertools
import json
from urllib.parse import parse_qs, urlsplit

PASSWORD = "api password & more"
STATE = "user/-/state/com.google/"
_WIDE = {ord(sign): chr(ord(sign) + 0xFEE0) for sign in "&<>"}
_WIDER = _WIDE | {ord(sign): chr(ord(sign) + 0xFEE0) for sign in "?\\/,;"}


class FreshRSS:
    """Installed under /rss on a WebServer. `trouble(name)` may answer a call in its place."""

    login, password = "alice", PASSWORD

    def __init__(self, web, most_ids=10_000):
        self.url, self.most_ids = web.url("/rss/"), most_ids
        self.feeds, self.items = {}, []
        self.api_enabled = True
        self.trouble = lambda name: None
        self._ids = itertools.count(1_790_000_000_000_000)
        web.fallback = self._answer

    def subscribe(self, url, title="A feed", folder="Uncategorized"):
        stream = f"feed/{len(self.feeds) + 1}"
        self.feeds[stream] = {
            "id": stream,
            "title": title.translate(_WIDER),
            "categories": [{"id": f"user/-/label/{folder}", "label": folder}],
            "url": url,
            "htmlUrl": "",
        }
        return stream

    def add(self, stream, title, link, date, text="Some text.", states=()):
        """Returns the item's list of states, such as "read" and "starred"."""
        number, states = next(self._ids), list(states)
        feed = self.feeds.get(stream, {"title": "A feed that was left"})
        item = {
            "id": f"tag:google.com,2005:reader/item/{number:016x}",
            "published": date,
            "title": title.translate(_WIDE),
            "canonical": [{"href": link}],
            "alternate": [{"href": link}],
            "origin": {"streamId": stream, "htmlUrl": "", "title": feed["title"]},
            "summary": {"content": text},
        }
        self.items.append((number, states, item))
        return states

    def _answer(self, visit):
        address = urlsplit(visit.path)
        if address.path.startswith("/rss/i/"):
            return b"Unauthorized", 401, {"WWW-Authenticate": 'Basic realm="The pages alone"'}
        if address.path.startswith("/rss/reader/"):
            return visit.redirect("p/")
        folder, _, path = address.path.partition("/greader.php")
        if folder != "/rss/api":
            return b"Not Found", 404
        if not self.api_enabled:
            return b"Service Unavailable!", 503
        form = parse_qs(visit.body.decode())
        if path == "/accounts/ClientLogin":
            right = (form["Email"], form["Passwd"]) == ([self.login], [self.password])
            return b"SID=alice/1f\nLSID=null\nAuth=alice/1f\n" if right else (b"Unauthorized!", 401)
        if visit.headers["Authorization"] != "GoogleLogin auth=alice/1f":
            return b"Unauthorized!", 401
        name = path.removeprefix("/reader/api/0/")
        return self.trouble(name) or self._call(name, parse_qs(address.query), form)

    def _call(self, name, query, form):
        if name == "token":
            return "1f".ljust(57, "Z") + "\n"
        if name == "subscription/list" and query["output"] == ["json"]:
            return json.dumps({"subscriptions": list(self.feeds.values())})
        if name == "stream/items/ids":
            [stream], most = query["s"], min(int(query["n"][0]), self.most_ids)
            below = int(query.get("c", [2**63])[0])
            ids = [
                {"id": str(number)}
                for number, states, item in reversed(self.items)
                if stream in (item["origin"]["streamId"], *(STATE + each for each in states))
                if number < below
            ][:most]
            more = {"continuation": ids[-1]["id"]} if len(ids) == most else {}
            return json.dumps({"itemRefs": ids} | more)
        if name == "stream/items/contents":
            wanted = set(form["i"])
            items = [
                item | {"categories": [STATE + each for each in ("reading-list", *states)]}
                for _, states, item in reversed(self.items)
                if item["id"] in wanted
            ]
            return json.dumps({"items": items})
        return b"Bad Request!", 400
