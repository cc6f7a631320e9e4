"""Every call that the rest of feedhost makes to the hooks of plugins."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from twisted.internet.defer import CancelledError

from feedhost.chat.network import Message, Rights
from feedhost.formats.text import without_controls
from feedhost.language import carried, current, speaking
from feedhost.model import Document, Entry, Item
from feedhost.plugin_host import conversion
from feedhost.plugin_host.background import together
from feedhost.plugin_host.process import PluginFailed
from feedhost.plugin_host.services import FeedInfo, Services
from feedhost.plugin_host.supervisor import Supervisor
from feedhost.problems import FeedhostError, Problem
from feedhost.sdk import limits
from feedhost.sdk.declarations import Hook, Kind, Occasion, routes_for
from feedhost.sdk.web import WebRequest

log = logging.getLogger(__name__)


class Command(Struct, frozen=True):
    plugin: str
    name: str
    usage: str  # of its arguments, such as "URL [NAME]"
    help: str
    rights: Rights


class Widget(Struct, frozen=True):
    plugin: str
    place: str  # "above" or "below"
    html: str  # not yet sanitised


class Hooks:
    def __init__(self, services: Services, built_in: Callable[[], Collection[str]]) -> None:
        """`built_in` names feedhost's own commands. Most short runs never ask, and save a load."""
        self._services = services
        self._built_in = built_in
        self._commands: dict[str, Command] | None = None
        self._hooks: dict[Kind, list[tuple[Supervisor, Hook]]] = {}

    def index(self, supervisors: Iterable[Supervisor]) -> None:
        self._hooks, self._commands = {}, None
        hooks = [(each, hook) for each in supervisors for hook in each.declarations.hooks]
        # A source that was chosen for a page goes ahead of one that reads any page.
        for supervisor, hook in sorted(hooks, key=lambda pair: _is_general_source(pair[1])):
            self._hooks.setdefault(hook.kind, []).append((supervisor, hook))

    def of_kind(self, kind: Kind, plugin: str = "") -> list[tuple[Supervisor, Hook]]:
        return [pair for pair in self._hooks.get(kind, ()) if plugin in ("", pair[0].name)]

    @property
    def commands(self) -> Mapping[str, Command]:
        """Never one of feedhost's own, though a release may take a name that a plugin had."""
        if self._commands is None:
            built_in = self._built_in()
            self._commands = {
                hook.name: Command(
                    supervisor.name, hook.name, hook.usage, hook.help, Rights(hook.rights)
                )
                for supervisor, hook in self._hooks.get("command", ())
                if hook.name not in built_in
            }
        return self._commands

    def report_hidden_commands(self) -> None:
        for supervisor, hook in self._hooks.get("command", ()):
            if hook.name not in self.commands:
                supervisor.tell(Problem("plugin_host.command_hidden", {"command": hook.name}))

    async def command(self, name: str, text: str, message: Message) -> list[str]:
        """The lines that answer a command; `text` is what follows its name."""
        for supervisor, hook in self._hooks.get("command", ()):
            if hook.name == name and name in self.commands:
                if message.rights < hook.rights:
                    if hook.rights == Rights.OWNER:
                        raise FeedhostError("plugin_host.for_owners", command=name)
                    raise FeedhostError("plugin_host.for_operators", command=name)
                return await supervisor.call(
                    hook, {"call": conversion.call(message, text)}, carried(conversion.lines)
                )
        raise FeedhostError("plugin_host.no_such_command", command=name)

    async def command_help(self, name: str) -> tuple[str, str]:
        """Its usage and help in the asker's language. The plugin reads its own catalogue."""
        for supervisor, hook in self._hooks.get("command", ()):
            if hook.name == name:
                with suppress(PluginFailed):
                    return await supervisor.translated_help(hook, current())
                return hook.usage, hook.help
        raise FeedhostError("plugin_host.no_such_command", command=name)

    def heard(self, message: Message) -> None:
        """Pass what was said in a room to the listeners, each of which gets it in order."""
        if message.room is None:
            return
        call = conversion.call(message, message.text)
        occasion = Occasion(message.text, (call["room"],))
        for supervisor, hook in self._hooks.get("listener", ()):
            supervisor.messages.add(partial(self._listen, supervisor, hook, call, occasion))

    async def _listen(
        self, supervisor: Supervisor, hook: Hook, call: dict[str, Any], occasion: Occasion
    ) -> None:
        if (await supervisor.filter(hook))(occasion):
            with speaking(call["language"]):
                read = carried(conversion.lines)
            for line in await supervisor.call(hook, {"call": call}, read):
                await self._services.say(call["room"], line)

    @property
    def has_item_hooks(self) -> bool:
        """Whether `transform` could change anything."""
        return "before_store" in self._hooks

    async def transform(
        self,
        feed: FeedInfo,
        entries: Sequence[Entry],
        on_drop: Callable[[int, str], None] | None = None,
    ) -> list[Entry | None]:
        """New entries as they should be stored, with None for each dropped one.

        `on_drop` is given that one's index, and the plugin's name.
        A hook that fails changes nothing. Only a cancellation is raised.
        """
        results: list[Entry | None] = list(entries)
        for supervisor, hook in self._hooks.get("before_store", ()):
            try:
                wants = await supervisor.filter(hook)
                wanted = [
                    (index, entry)
                    for index, entry in enumerate(results)
                    if entry and wants(_occasion(entry, feed))
                ]
                for batch in _batches(wanted, limits.BATCH):
                    sent = [entry for _, entry in batch]
                    arguments = {
                        "feed": conversion.feed(feed),
                        "items": [conversion.entry(e) for e in sent],
                    }
                    read = partial(conversion.changed_entries, sent)
                    changed = await supervisor.call(hook, arguments, read, _trusted(feed))
                    for (index, _), entry in zip(batch, changed, strict=True):
                        results[index] = entry
                        if entry is None and on_drop:
                            on_drop(index, supervisor.name)
            except FeedhostError as error:
                log.warning("items of %s pass %s unchanged: %s", feed.name, supervisor.name, error)
            except CancelledError:
                raise
            except Exception:
                log.exception("items of %s pass %s unchanged", feed.name, supervisor.name)
        return results

    @property
    def with_after_store(self) -> list[str]:
        """The plugins that have an `after_store` hook."""
        return list(
            dict.fromkeys(supervisor.name for supervisor, _ in self._hooks.get("after_store", ()))
        )

    async def wanting_after_store(self, feed: FeedInfo) -> tuple[str, ...]:
        """The plugins that want this feed's items once they are stored."""
        return tuple(
            dict.fromkeys(supervisor.name for supervisor, _ in await self._after_store_hooks(feed))
        )

    async def after_store(self, plugin: str, feed: FeedInfo, item: Item) -> None:
        """Give a stored item to a plugin, if it still wants it. Raises `PluginFailed`."""
        arguments = {"feed": conversion.feed(feed), "item": conversion.item(item)}
        for supervisor, hook in await self._after_store_hooks(feed, plugin):
            await supervisor.call(hook, arguments, conversion.nothing, _trusted(feed))

    async def _after_store_hooks(
        self, feed: FeedInfo, only: str = ""
    ) -> list[tuple[Supervisor, Hook]]:
        occasion = Occasion(names=_names(feed))
        hooks = self.of_kind("after_store", only)
        return [
            (supervisor, hook)
            for supervisor, hook in hooks
            if (await supervisor.filter(hook))(occasion)
        ]

    async def read_claimed(
        self,
        url: str,
        *,
        trusted: bool = False,
        last_read: float | None = None,
        headers: Iterable[tuple[str, str]] = (),
    ) -> Document | None:
        """Ask before fetching a URL: the feed, if a plugin such as a tracker reads it itself."""
        address = {
            "url": url,
            "trusted": trusted,
            "last_read": last_read,
            "headers": {name.lower(): value for name, value in headers},
        }
        hooks = self._hooks.get("claim", ())
        return await self._read(hooks, Occasion(url, (url,)), address, url, trusted)

    async def read_source(
        self,
        url: str,
        content_type: str | None,
        body: bytes,
        *,
        base: str | None = None,
        trusted: bool = False,
        only_chosen: bool = False,
    ) -> Document | None:
        """The feed that a plugin makes of a document that is none. Raises `PluginFailed`.

        `url` is the address that was asked for, and `base` the one that redirects led to.
        """
        base = base or url
        page = {"url": url, "base": base, "content_type": content_type or "", "body": body}
        occasion = Occasion(body, (url, base), content_type or "")
        hooks = [
            pair for pair in self._hooks.get("source", ()) if pair[1].chosen or not only_chosen
        ]
        return await self._read(hooks, occasion, page, base, trusted)

    async def _read(
        self,
        hooks: Sequence[tuple[Supervisor, Hook]],
        occasion: Occasion,
        arguments: dict[str, Any],
        base: str,
        trusted: bool,
    ) -> Document | None:
        for supervisor, hook in hooks:
            if (await supervisor.filter(hook))(occasion):
                read = partial(conversion.document, base)
                if document := await supervisor.call(
                    hook, arguments, read, base if trusted else None
                ):
                    return document
        return None

    @property
    def destinations(self) -> list[str]:
        """The plugins that take deliveries, to rooms named `PLUGIN/NAME`."""
        return [supervisor.name for supervisor, _ in self._hooks.get("destination", ())]

    async def check_destination(self, room: str) -> None:
        """Raise unless a plugin takes deliveries for this room."""
        await self._destination(room)

    async def deliver(self, room: str, feed: FeedInfo, item: Item, text: str) -> None:
        """Return once the item has been delivered. Raises `PluginFailed` if it was not."""
        supervisor, hook, name = await self._destination(room)
        arguments = {
            "name": name,
            "feed": conversion.feed(feed),
            "item": conversion.item(item),
            "text": text,
        }
        await supervisor.call(hook, arguments, conversion.nothing)

    async def _destination(self, room: str) -> tuple[Supervisor, Hook, str]:
        plugin, _, name = room.partition("/")
        for supervisor, hook in self._hooks.get("destination", ()):
            if supervisor.name == plugin:
                if (await supervisor.filter(hook))(Occasion(names=(name,))):
                    return supervisor, hook, name
                raise PluginFailed(
                    "plugin_host.no_such_destination",
                    name=plugin,
                    destination=name,
                    key=hook.chosen,
                )
        raise PluginFailed("plugin_host.undeliverable", room=room)

    def start_routes(self) -> None:
        """A plugin that has routes is kept running, so that no webhook waits for it to start."""
        for supervisor, _ in self.of_kind("web"):
            with suppress(PluginFailed):  # the first request tries again, and is told why
                supervisor.serving()

    def routes(self, plugin: str, path: str) -> list[Hook]:
        return routes_for((hook for _, hook in self.of_kind("web", plugin)), path)

    async def answer_request(
        self, plugin: str, hook: Hook, request: WebRequest
    ) -> conversion.WebAnswer:
        for supervisor, _ in self.of_kind("web", plugin):
            read = partial(msgspec.convert, type=conversion.WebAnswer)
            return await supervisor.call(hook, vars(request), read)
        raise PluginFailed("plugin_host.stopped", name=plugin)

    @property
    def views(self) -> dict[str, str]:
        """The label of each view, by PLUGIN/HOOK."""
        return {
            f"{each.name}/{hook.name}": hook.label for each, hook in self._hooks.get("view", ())
        }

    async def view(self, name: str, feed: FeedInfo, item: Item) -> str:
        """HTML that is not yet sanitised. Raises `PluginFailed`."""
        plugin, _, function = name.partition("/")
        arguments = {"feed": conversion.feed(feed), "item": conversion.item(item)}
        for supervisor, hook in self.of_kind("view", plugin):
            if hook.name == function:
                read = partial(msgspec.convert, type=str | None)
                html = await supervisor.call(hook, arguments, read, _trusted(feed))
                if not (html := without_controls(html or "").strip()):
                    raise PluginFailed("views.empty", name=plugin)
                if len(html) > limits.VIEW:
                    raise PluginFailed("views.too_long", name=plugin)
                return html
        raise PluginFailed("plugin_host.stopped", name=plugin)

    async def widgets(self, items: Sequence[Item]) -> list[list[Widget]]:
        """The widgets of each item. A plugin that fails or is slow is left out."""
        hooks = self._hooks.get("widget", ())
        drawn = await together(self._draw(supervisor, hook, items) for supervisor, hook in hooks)
        return [[some[item.id] for some in drawn if item.id in some] for item in items]

    async def _draw(
        self, supervisor: Supervisor, hook: Hook, items: Sequence[Item]
    ) -> dict[int, Widget]:
        drawn = {}
        try:
            wants = await supervisor.filter(hook)
            wanted = [item for item in items if wants(_occasion(item.entry))]
            for batch in _batches(wanted, limits.BATCH):
                arguments = {"items": [conversion.item(item) for item in batch]}
                read = partial(msgspec.convert, type=list[str | None])
                htmls = await supervisor.call(hook, arguments, read, timeout=limits.WIDGET_TIMEOUT)
                for item, html in zip(batch, htmls, strict=False):
                    if html:
                        drawn[item.id] = Widget(supervisor.name, hook.place, html)
        except FeedhostError as error:
            log.warning("no widgets from %s: %s", supervisor.name, error)
        return drawn


def _is_general_source(hook: Hook) -> bool:
    return hook.kind in ("source", "claim") and not hook.chosen


def _occasion(entry: Entry, feed: FeedInfo | None = None) -> Occasion:
    names = _names(feed) if feed else ()
    return Occasion((entry.summary or "") + (entry.content or ""), names)


def _names(feed: FeedInfo) -> tuple[str, ...]:
    return feed.name, feed.url, *feed.other_names


def _trusted(feed: FeedInfo) -> str | None:
    return feed.url if feed.trusted else None


def _batches(values: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (values[start : start + size] for start in range(0, len(values), size))
