"""The one object that a plugin makes: its hooks, and its way to ask things of the host."""

import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import cached_property
from json import dumps
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from feedhost.sdk import limits, serialization
from feedhost.sdk.chat import Network
from feedhost.sdk.declarations import Hook, Kind, spelling
from feedhost.sdk.state import State
from feedhost.sdk.values import (
    Address,
    Call,
    Delivery,
    Document,
    Feed,
    Item,
    Page,
    PluginError,
    Response,
    Rights,
)
from feedhost.sdk.web import WebRequest, WebResponse

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable
    from pathlib import Path

Reply = str | Iterable[str] | None
OnCall = TypeVar("OnCall", bound=Callable[[Call], Reply])
OnItems = TypeVar("OnItems", bound=Callable[[Feed, list[Item]], None])
OnPage = TypeVar("OnPage", bound=Callable[[Page], Document | None])
OnStored = TypeVar("OnStored", bound=Callable[[Feed, Item], None])
OnAddress = TypeVar("OnAddress", bound=Callable[[Address], Document | None])
OnDelivery = TypeVar("OnDelivery", bound=Callable[[Delivery], None])
OnItem = TypeVar("OnItem", bound=Callable[[Item], str | None])
OnView = TypeVar("OnView", bound=Callable[[Feed, Item], str | None])
Task = TypeVar("Task", bound=Callable[[], None])
OnRequest = TypeVar("OnRequest", bound=Callable[[WebRequest], str | WebResponse | None])
Service = TypeVar("Service", bound=Callable[[Event], None])
NetworkClass = TypeVar("NetworkClass", bound=type[Network])
Strings = str | Iterable[str]

_COROUTINE = 0x80  # inspect.CO_COROUTINE
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_NETWORK_KEYS = ("account", "password", "server", "token")
_COMMAND_NAME = re.compile(rf"[\w-]{{1,{limits.COMMAND_NAME}}}")


class Link(NamedTuple):
    """How a plugin reaches the host that is importing it."""

    ask: Callable[..., Any]
    settings: Mapping[str, Any]
    module: str
    data_folder: str = ""


def _no_host(request: str, /, **arguments: Any) -> Any:
    raise RuntimeError("this plugin has no host: load it with feedhost.sdk.testing.FakeHost")


importing: ContextVar[Link] = ContextVar("importing")


class Plugin:
    """Make one, call it `plugin`, and add hooks with its decorators.

    Hooks are plain blocking functions, and several may run at once, each in a thread.

    Their `pattern`, `markers`, `types` and `chosen` are tried by the host, which neither starts
    nor calls the plugin for what they rule out. `chosen` is a key, in the plugin's settings or
    its state or both, whose value lists names or is a table with the names as keys.
    """

    def __init__(self) -> None:
        self._link = importing.get(Link(_no_host, {}, ""))
        self._ask = self._link.ask
        self._hooks: dict[tuple[str, str], tuple[Hook, Callable[..., Any]]] = {}
        self._checks: list[Callable[[], None]] = []
        self.state = State(self._ask)

    @cached_property
    def settings(self) -> Mapping[str, Any]:
        """`[plugins.NAME]` in feedhost.toml, over `plugin set`, over the declared defaults."""
        return self._link.settings

    def command(
        self, name: str, *, usage: str = "", rights: Rights = Rights.ANYONE
    ) -> Callable[[OnCall], OnCall]:
        """Answer `!name` with a line or several. The docstring's first paragraph is its help."""
        if not isinstance(name, str) or not _COMMAND_NAME.fullmatch(name):
            raise ValueError('name the command with one word: @plugin.command("hello")')
        return self._hook("command", name.lower(), usage=usage, rights=int(rights))

    def listener(self, pattern: str = "", *, chosen: str = "") -> Callable[[OnCall], OnCall]:
        """Hear, in order, the messages that match an RE2 pattern in the chosen rooms."""
        return self._hook("listener", pattern=pattern, chosen=chosen)

    def before_store(
        self, pattern: str = "", *, markers: Strings = (), chosen: str = ""
    ) -> Callable[[OnItems], OnItems]:
        """Change or `drop`, in place, the chosen feeds' new items whose HTML matches."""
        return self._hook("before_store", pattern=pattern, markers=_strings(markers), chosen=chosen)

    def after_store(self, *, chosen: str = "") -> Callable[[OnStored], OnStored]:
        """Act on each new or edited item once it is stored. Raise to have it retried."""
        return self._hook("after_store", chosen=chosen)

    def source(
        self, *, types: Strings = (), markers: Strings = (), chosen: str = ""
    ) -> Callable[[OnPage], OnPage]:
        """Make a feed of a fetched page that is none, or return None to pass."""
        return self._hook("source", types=_strings(types), markers=_strings(markers), chosen=chosen)

    def claim(self, pattern: str = "", *, chosen: str = "") -> Callable[[OnAddress], OnAddress]:
        """Make a feed of an address before the host fetches it, or return None to pass."""
        return self._hook("claim", pattern=pattern, chosen=chosen)

    def destination(self, *, chosen: str = "") -> Callable[[OnDelivery], OnDelivery]:
        """Take what the outbox holds for rooms named `PLUGIN/NAME`. Raise to have it retried."""
        return self._hook("destination", "deliver", chosen=chosen)

    def widget(
        self, place: Literal["above", "below"] = "below", *, markers: Strings = ()
    ) -> Callable[[OnItem], OnItem]:
        """Give HTML to show with an item on the web, or None. The host sanitises it."""
        if place not in ("above", "below"):
            raise ValueError('a widget goes "above" or "below": @plugin.widget("below")')
        return self._hook("widget", place=place, markers=_strings(markers))

    def view(self, label: str) -> Callable[[OnView], OnView]:
        """Give HTML to show in place of an item's text, to the web readers who press `label`.

        They can ask for one item or for a feed. The host keeps it, and the item stays as it is.
        """
        if not (isinstance(label, str) and 0 < len(label.strip()) <= limits.VIEW_LABEL):
            raise ValueError('give the button a short label: @plugin.view("Whole article")')
        return self._hook("view", label=label)

    def timer(self, seconds: float) -> Callable[[Task], Task]:
        """Run whenever the Unix time is a multiple of `seconds`, unless it is still running."""
        if not seconds >= limits.SHORTEST_TIMER:
            raise ValueError(f"a timer needs at least {limits.SHORTEST_TIMER} seconds")
        return self._hook("timer", every=float(seconds))

    def web(
        self,
        path: str,
        *,
        methods: Strings = "GET",
        users: bool = False,
        max_body: int = limits.WEB_BODY,
    ) -> Callable[[OnRequest], OnRequest]:
        """Answer at /plugin/NAME/path, or all below a path that ends in `/*`.

        The route is public, unless it is for `users` who are logged in to the web reader.
        """
        if not isinstance(path, str) or not re.fullmatch(r"/[^*?#<{]*(?:(?<=/)\*)?", path):
            raise ValueError('give a path such as "/build" or "/hooks/*": @plugin.web("/build")')
        methods = tuple(method.upper() for method in _strings(methods))
        if not methods or not set(methods) <= set(_METHODS):
            raise ValueError(f"a route's methods are among {', '.join(_METHODS)}")
        if not 0 <= max_body <= limits.LARGEST_WEB_BODY:
            raise ValueError(f"max_body is at most {limits.LARGEST_WEB_BODY} bytes")
        for other, _ in self._hooks.values():
            if other.path == path and set(other.methods) & set(methods):
                raise ValueError(f"there is a route for {other.name} already")
        name = f"{','.join(methods)} {path}"
        return self._hook(
            "web", name, path=path, methods=methods, for_users=users, max_body=max_body
        )

    def service(self, run: Service) -> Service:
        """Keep a function running, on one daemon, until the event that it is given is set."""
        self._hook("service")(run)
        return run

    def network(
        self,
        scheme: str,
        *,
        keys: Strings = "password",
        rooms: tuple[str, str] = (r"\S+", "news"),
        owners: tuple[str, str] = (r"\S+", "alice"),
        overlap: bool = False,
        notices: bool = False,
    ) -> Callable[[NetworkClass], NetworkClass]:
        """Serve each `[chat.NAME]` whose URL has this scheme with a `Network`.

        `keys` are the optional ones that it uses. `rooms` and `owners` are each an RE2 pattern and
        an example. With `overlap`, an update connects anew before it ends the old connection.
        With `notices`, lines are notices unless a room has set otherwise.
        """
        if not isinstance(scheme, str) or not re.fullmatch(r"[a-z][a-z0-9+.-]*", scheme):
            raise ValueError('name the scheme in lower case: @plugin.network("matrix")')
        if not set(keys := _strings(keys)) <= set(_NETWORK_KEYS):
            raise ValueError(f"a network's keys are among {', '.join(_NETWORK_KEYS)}")
        return self._hook(
            "network",
            scheme,
            keys=keys,
            rooms=rooms,
            owners=owners,
            overlap=overlap,
            notices=notices,
        )

    def feeds(self, *names: str, chosen: str = "") -> None:
        """Name the feeds that `emit` fills, so that a subscription to any other is refused."""
        for name in names:
            self._hook("feed", name)(_no_host)
        if chosen:
            self._hook("feed", f"those of {chosen}", chosen=chosen)(_no_host)

    def self_check(self, check: Task) -> Task:
        """Run before this version, or a change of settings, takes over. Raising refuses that."""
        self._checks.append(check)
        return check

    def choice(self, key: str, *names: str) -> Any:
        """What the table under `key`, in settings or else in state, holds for one of the names.

        Names are compared as they are for `chosen`. None if none is there.
        """
        for table in (self.settings.get(key), self.state.get(key)):
            if isinstance(table, dict):
                spelled = {spelling(name): value for name, value in table.items()}
                for name in map(spelling, names):
                    if name in spelled:
                        return spelled[name]
        return None

    def say(self, room: str, text: str, *, wait: bool = True) -> None:
        """Speak in a room, and return when the server has confirmed it.

        With `wait=False` the host queues the lines, and keeps them while the room is out of reach.
        """
        for line in serialization.lines(text):
            self._ask("say" if wait else "queue_line", room=room, text=line)

    def emit(
        self,
        feed: str,
        items: Iterable[Item],
        *,
        title: str | None = None,
        link: str | None = None,
        private: bool = False,
    ) -> None:
        """Add items to the feed `plugin:NAME/feed`, and return once they are stored.

        An id that the feed has had is the same item. `private` makes the feed private, for good.
        """
        if len(items := list(items)) > limits.EMITTED:
            raise PluginError(f"one emit takes at most {limits.EMITTED} items")
        document = serialization.write_document(Document(items, title, link))
        self._ask("emit", feed=feed, document=document, private=private)

    def tell_owners(self, text: str) -> None:
        """The same text is told at most once a day."""
        self._ask("tell_owners", text=text)

    def log(self, text: str) -> None:
        self._ask("log", text=text)

    def fetch(
        self,
        url: str,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        json: Any = None,
        timeout: float = limits.FETCH,
    ) -> Response:
        """Make a request through the host's guarded client: a GET, or a POST if it has a body.

        Any status is a response. Raises `PluginError` if none came.
        """
        if json is not None:
            body = dumps(json).encode()
            headers = {"Content-Type": "application/json", **(headers or {})}
        request = {
            "url": url,
            "method": (method or ("GET" if body is None else "POST")).upper(),
            "headers": dict(headers or {}),
            "body": None if body is None else b2a_base64(body, newline=False).decode(),
        }
        response = self._ask("fetch", request=request, timeout=timeout)
        return Response(**{**response, "body": a2b_base64(response["body"])})

    def search(
        self, query: str, *, room: str | None = None, everywhere: bool = False, limit: int = 10
    ) -> list[Item]:
        """Stored items, newest first, from a room's feeds. An empty query gives its latest.

        `everywhere` takes in every room's and web user's feeds, private ones too.
        """
        if room is None and not everywhere:  # as `call.room` is, when anyone asks in private
            raise PluginError("feeds belong to rooms, so say that in the room")
        found = self._ask("search", query=query, room=None if everywhere else room, limit=limit)
        return [serialization.read_item(data) for data in found]

    def item(self, reference: int | str) -> Item | None:
        """The stored item with this number or link."""
        data = self._ask("item", reference=reference)
        return serialization.read_item(data) if data else None

    def revise(self, item: Item) -> None:
        """Save what you changed in a stored item. It is indexed again, and not announced."""
        if item.number is None:
            raise ValueError("only a stored item can be revised")
        self._ask("revise", number=item.number, changes=serialization.changes(item))
        item._received = serialization.write_item(item)

    def subscribe(self, room: str, url: str, name: str | None = None) -> str:
        """Subscribe a room to a URL, and return the feed's name."""
        return str(self._ask("subscribe", room=room, url=url, name=name))

    def connection_settings(self) -> dict[str, str | None]:
        """The operator's `ca_file` and `proxy`, for a library that makes its own connections."""
        return dict(self._ask("connection_settings"))

    @property
    def data_folder(self) -> "Path":
        """The plugin's own folder on this machine. It outlasts updates, but is in no backup."""
        from pathlib import Path

        return Path(self._link.data_folder)

    @property
    def files(self) -> "Traversable":
        """The plugin's packaged files: `(plugin.files / "words.txt").read_text("utf-8")`."""
        from importlib.resources import files

        return files(self._link.module)

    def _hook(self, kind: Kind, name: str = "", **details: Any) -> Callable[[Any], Any]:
        if not isinstance(details.get("pattern", ""), str):
            raise TypeError(f'give the pattern as text, in brackets: @plugin.{kind}(r"...")')

        def add(function: Any) -> Any:
            key = (kind, name or function.__name__)
            if key in self._hooks:
                raise ValueError(f"there is a {kind} called {key[1]} already")
            if hasattr(function, "__code__") and function.__code__.co_flags & _COROUTINE:
                raise TypeError(f"{key[1]} must be a plain function, not `async def`")
            summary = " ".join((function.__doc__ or "").strip().split("\n\n")[0].split())
            self._hooks[key] = (Hook(*key, help=summary, **details), function)
            return function

        return add


def _strings(value: Strings) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)
