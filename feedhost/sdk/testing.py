"""A host for a plugin's tests. It runs the plugin in this process, with no network."""

import json
import time
import tomllib
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from feedhost.sdk import limits, serialization
from feedhost.sdk.chat import ChatSettings
from feedhost.sdk.declarations import Hook, Occasion, choices_in, routes_for
from feedhost.sdk.dispatch import Dispatcher
from feedhost.sdk.fake_runs import FakeConnection, FakeRun
from feedhost.sdk.loading import load
from feedhost.sdk.plugin import Link
from feedhost.sdk.settings import checked
from feedhost.sdk.values import Call, Document, Feed, Item, PluginError, Response, Rights
from feedhost.sdk.web import WebRequest, WebResponse

ROOM = "test/#room"
FEED = Feed("example", "https://example.org/feed", "Example")

_modules = count()


@dataclass(frozen=True)
class Request:
    url: str
    method: str
    headers: dict[str, str]
    body: bytes | None


class FakeHost:
    """`FakeHost(__file__)` loads the plugin that the path is in, and runs its self-check.

    Hooks' preconditions and commands' rights hold as they do in the daemon, and values pass
    through JSON as they do there. Exceptions reach the test.
    """

    def __init__(self, path: str | Path, settings: Mapping[str, Any] | None = None) -> None:
        path = Path(path).resolve()
        folders = [each for each in (path, *path.parents) if (each / "plugin.toml").is_file()]
        if not folders:
            raise FileNotFoundError(f"there is no plugin.toml in or above {path}")
        self.folder = folders[0]
        manifest = tomllib.loads((self.folder / "plugin.toml").read_text("utf-8-sig"))
        self.name = manifest["name"]
        self.settings = _carried(checked(manifest.get("settings"), settings or {}))
        self.said: list[tuple[str, str]] = []  # (room, text)
        self.told: list[str] = []  # to the owners
        self.logged: list[str] = []
        self.requests: list[Request] = []
        self.subscribed: list[tuple[str, str, str | None]] = []  # (room, url, name)
        self.items: list[Item] = []  # what is stored
        self.emitted: dict[str, list[Item]] = defaultdict(list)  # by feed, each id once
        self.private_feeds: set[str] = set()
        self._data = TemporaryDirectory(prefix="feedhost-data-")
        self._connections: dict[int, FakeConnection] = {}
        self.connection_settings: dict[str, str | None] = {"ca_file": None, "proxy": None}
        self.on_fetch: Callable[[Request], Response] = self._served
        self._pages: dict[str, Response] = {}
        self._origins: dict[int | None, tuple[Feed, float]] = {}  # by number: from where, and when
        self._state: dict[str, str | None] = {}
        self._locks: dict[str, Lock] = defaultdict(Lock)
        self.restart()

    def restart(self) -> None:
        """Load the plugin anew, as an update does. Only its state is kept."""
        link = Link(self._ask, self.settings, f"feedhost_plugin_{next(_modules)}", self._data.name)
        self.module, self.plugin = load(str(self.folder), link)
        self._dispatcher = Dispatcher(self.plugin)
        self._perform("check", {})
        for hook, _ in self.plugin._hooks.values():
            if hook.pattern:
                _search(hook.pattern, "")

    def serve(
        self,
        url: str,
        body: Any = b"",
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Answer fetches of a URL with bytes, text, or any other value as JSON."""
        lowered = {name.lower(): value for name, value in (headers or {}).items()}
        self._pages[url] = Response(url, status, lowered, _encoded(body))

    def command(
        self,
        line: str,
        *,
        sender: str = "alice",
        room: str | None = ROOM,
        rights: Rights = Rights.ANYONE,
        language: str = "en",
    ) -> list[str]:
        """The answer to a line such as `hello there`. A `PluginError` is an answer too."""
        name, _, text = line.removeprefix("!").partition(" ")
        hook, _ = self.plugin._hooks["command", name.lower()]
        if rights < hook.rights:
            raise PermissionError(f"{name} needs rights={Rights(hook.rights).name}")
        call = Call(
            text.strip(), sender, room, room or f"test/{sender}", rights=rights, language=language
        )
        try:
            return list(self._run(hook, call=vars(call)))
        except PluginError as error:
            return [str(error)]

    def help(self, command: str, *, language: str = "en") -> str:
        """A command's usage and help, as `help COMMAND` gives them."""
        usage, help = self._perform("help", {"hook": command, "language": language})
        return f"{command} {usage}".rstrip() + f": {help}"

    def hear(
        self,
        text: str,
        *,
        sender: str = "alice",
        room: str = ROOM,
        action: bool = False,
        language: str = "en",
    ) -> list[str]:
        """What listeners answer to a message."""
        call = vars(Call(text, sender, room, room, action=action, language=language))
        hooks = self._hooks("listener", Occasion(text, (room,)))
        return [line for hook in hooks for line in self._run(hook, call=call)]

    def store(self, items: Iterable[Item], feed: Feed = FEED) -> list[Item]:
        """Pass new items through both kinds of item hook, and return them as they end up."""
        kept = [_copy(item) for item in items]
        for hook, wanted in self._item_hooks("before_store", kept, feed):
            edits = self._run(
                hook, feed=vars(feed), items=[serialization.write_item(i) for i in wanted]
            )
            for item, edit in zip(wanted, edits, strict=True):
                if edit is None:
                    item.drop()
                else:
                    _edit(item, edit)
        kept = [item for item in kept if not item.dropped]
        for item in kept:
            self.items.append(item)
            item.number = len(self.items)
            self._origins[item.number] = feed, time.time()
        for hook, wanted in self._item_hooks("after_store", kept, feed):
            for item in wanted:
                self._run(hook, feed=vars(feed), item=serialization.write_item(item))
        return kept

    def read(
        self,
        url: str,
        body: str | bytes | None = None,
        content_type: str = "text/html",
        *,
        trusted: bool = True,
        last_read: datetime | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Document | None:
        """What the plugin makes of an address that it claims, or else of the page served there."""
        address = {
            "url": url,
            "trusted": trusted,
            "last_read": last_read and last_read.timestamp(),
            "headers": {name.lower(): value for name, value in (headers or {}).items()},
        }
        claims = self._hooks("claim", Occasion(url, (url,)))
        results = (self._run(hook, **address) for hook in claims)
        found = next(filter(None, results), None)
        if not found and body is not None:
            body = body.encode() if isinstance(body, str) else body
            page = {"url": url, "base": url, "content_type": content_type}
            hooks = self._hooks("source", Occasion(body, (url,), content_type))
            results = (self._run(hook, **page, body=b64encode(body).decode()) for hook in hooks)
            found = next(filter(None, results), None)
        if not found:
            return None
        return Document(
            list(map(serialization.read_item, found["items"])), found["title"], found["link"]
        )

    def deliver(self, name: str, item: Item, feed: Feed = FEED, text: str | None = None) -> None:
        hooks = self._hooks("destination", Occasion(names=(name,)))
        if not hooks:
            raise PluginError(f"{self.name} has no destination called {name}")
        text = text or f"[{feed.title}] {item.title} {item.link}"
        self._run(
            hooks[0], name=name, feed=vars(feed), item=serialization.write_item(item), text=text
        )

    def widgets(self, item: Item) -> list[str]:
        hooks = self._hooks("widget", _occasion(item, FEED))
        drawn = (self._run(hook, items=[serialization.write_item(item)])[0] for hook in hooks)
        return [html for html in drawn if html]

    def view(self, label: str, item: Item, feed: Feed = FEED) -> str | None:
        """What a reader gets who presses this button."""
        [hook] = (each for each in self._hooks("view", Occasion()) if each.label == label)
        html: str | None = self._run(hook, feed=vars(feed), item=serialization.write_item(item))
        return html

    def tick(self) -> None:
        """Run each timer once."""
        for hook in self._hooks("timer", Occasion()):
            self._run(hook)

    def request(
        self,
        path: str,
        body: Any = None,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        user: str | None = None,
        admin: bool = False,
    ) -> WebResponse:
        """A GET, or a POST of bytes, text, or any other value as JSON. `path` may have a query."""
        method = (method or ("GET" if body is None else "POST")).upper()
        body, address = b"" if body is None else _encoded(body), urlsplit(path)
        routes = routes_for(self._hooks("web", Occasion()), address.path)
        if not (hook := next((each for each in routes if method in each.methods), None)):
            return WebResponse(status=405 if routes else 404)
        if len(body) > hook.max_body:
            return WebResponse(status=413)
        if hook.for_users and not user:
            return WebResponse(status=303 if method == "GET" else 403)
        sent = {name: value for name, value in (headers or {}).items() if name.lower() != "cookie"}
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        asked = WebRequest(method, address.path, query, sent, root=f"/plugin/{self.name}")
        if hook.for_users:
            asked = replace(asked, user=user, admin=admin, token="token")
        try:
            answer = self._run(hook, **{**vars(asked), "body": b64encode(body).decode()})
        except PluginError as error:
            return WebResponse(str(error), 503 if error.retry_after else 400)
        return WebResponse(**{**answer, "body": b64decode(answer["body"])})

    def service(self, name: str) -> FakeRun:
        """`with host.service("watch"):` runs it meanwhile."""
        return FakeRun(self._perform, "service", {"hook": name})

    def connect(self, url: str, **settings: Any) -> FakeConnection:
        """`with host.connect(url, password="...") as chat:` has a network connected meanwhile."""
        given = ChatSettings(**{"name": "test", "url": url, **settings})
        connection = FakeConnection(self._perform, url.partition(":")[0], given)
        self._connections[connection.number] = connection
        return connection

    def _hooks(self, kind: str, occasion: Occasion) -> list[Hook]:
        hooks = (hook for hook, _ in self.plugin._hooks.values() if hook.kind == kind)
        return [hook for hook in hooks if self._wants(hook, occasion)]

    def _item_hooks(
        self, kind: str, items: list[Item], feed: Feed
    ) -> Iterator[tuple[Hook, list[Item]]]:
        for hook, _ in self.plugin._hooks.values():
            if hook.kind == kind:
                left = (item for item in items if not item.dropped)
                if wanted := [item for item in left if self._wants(hook, _occasion(item, feed))]:
                    yield hook, wanted

    def _wants(self, hook: Hook, occasion: Occasion) -> bool:
        choices = choices_in(self.settings.get(hook.chosen), self.plugin.state.get(hook.chosen))
        return hook.wants(occasion, choices, _search)

    def _run(self, hook: Hook, **arguments: Any) -> Any:
        return self._perform(hook.kind, {**arguments, "hook": hook.name})

    def _perform(self, kind: str, arguments: serialization.Json) -> Any:
        return _carried(self._dispatcher.perform(kind, _carried(arguments)))

    def _emit(self, name: str, document: serialization.Json) -> None:
        feed = Feed(name, f"plugin:{self.name}/{name}", document["title"])
        for item in map(serialization.read_item, document["items"]):
            earlier = [each for each in self.emitted[name] if item.id and each.id == item.id]
            if earlier:
                _edit(earlier[0], {**serialization.write_item(item), "number": earlier[0].number})
            else:
                self.emitted[name] += self.store([item], feed)

    def _served(self, request: Request) -> Response:
        if request.url not in self._pages:
            raise PluginError(f"nothing answers at {request.url}")
        return self._pages[request.url]

    def _found(self, text: str, room: str | None) -> list[Item]:
        """Newest first. Every room follows every feed here."""
        from feedhost.sdk.fake_search import matcher

        matches, now = matcher(text), time.time()
        found = []
        for at, item in enumerate(self.items):
            feed, stored = self._origins.get(item.number, (FEED, now))
            data = serialization.write_item(item)
            date = int(min(data["published"] or data["updated"] or stored, stored))
            if (not text and room is not None) or matches(item, date, feed):
                found.append((date, at))
        return [self.items[at] for _, at in sorted(found, reverse=True)]

    def _ask(self, request: str, /, **arguments: Any) -> Any:
        given = _carried(arguments)
        match request:
            case "get_state":
                return self._state.get(given["key"])
            case "lock_state":
                self._locks[given["key"]].acquire()
                return self._state.get(given["key"])
            case "unlock_state":
                self._state[given["key"]] = given["value"]
                self._locks[given["key"]].release()
            case "say" | "queue_line":
                self.said.append((given["room"], given["text"]))
            case "tell_owners":
                self.told.append(given["text"])
            case "log":
                self.logged.append(given["text"])
            case "fetch":
                sent = Request(**given["request"])
                sent = replace(sent, body=None if sent.body is None else b64decode(sent.body))
                self.requests.append(sent)
                response = self.on_fetch(sent)
                return {**vars(response), "body": b64encode(response.body).decode()}
            case "connection_settings":
                return self.connection_settings
            case "search":
                found = self._found(given["query"], given["room"])
                most = max(0, min(given["limit"], limits.SEARCH_RESULTS))
                return _carried([serialization.write_item(item) for item in found[:most]])
            case "item":
                found = [i for i in self.items if given["reference"] in (i.number, i.link)]
                return _carried(serialization.write_item(found[-1])) if found else None
            case "revise":
                _edit(self.items[given["number"] - 1], given["changes"])
            case "emit":
                self.private_feeds.update([given["feed"]] * given["private"])
                self._emit(given["feed"], given["document"])
            case "report":
                return self._connections[given["run"]].report(**given["event"])
            case "subscribe":
                self.subscribed.append((given["room"], given["url"], given["name"]))
                return given["name"] or f"feed{len(self.subscribed)}"
        return None


def _encoded(body: Any) -> bytes:
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()


def _carried(value: Any) -> Any:
    return json.loads(json.dumps(value, allow_nan=False))


def _copy(item: Item) -> Item:
    return serialization.read_item(_carried(serialization.write_item(item)))


def _edit(item: Item, changes: serialization.Json) -> None:
    vars(item).update(
        vars(serialization.read_item({**serialization.write_item(item), **changes, "id": item.id}))
    )


def _occasion(item: Item, feed: Feed) -> Occasion:
    return Occasion((item.summary or "") + (item.content or ""), (feed.name, feed.url))


def _search(pattern: str, text: str) -> object:
    from feedhost.sdk.fake_search import search_pattern

    return search_pattern(pattern, text)
