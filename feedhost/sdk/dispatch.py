"""Carries out the host's calls on a loaded plugin, and keeps track of its long-running hooks."""

from collections import defaultdict
from functools import partial
from threading import Event, Lock
from typing import Any

from feedhost.sdk import serialization, translating
from feedhost.sdk.chat import Chat, ChatSettings, Line, Network, Span
from feedhost.sdk.plugin import Plugin
from feedhost.sdk.serialization import Json
from feedhost.sdk.values import PluginError


class _Run:
    def __init__(self) -> None:
        self.stopping, self.ended = Event(), Event()
        self.network: Network | None = None


class Dispatcher:
    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self._import_read_settings = "settings" in vars(plugin)  # where the property is cached
        self._runs: dict[int, _Run] = defaultdict(_Run)  # a stop may overtake its start
        self._looking = Lock()

    def perform(self, kind: str, arguments: Json) -> Any:
        match kind:
            case "check":
                for check in self._plugin._checks:
                    check()
                return self.perform("declare", {})
            case "declare":
                return {
                    "hooks": [vars(hook) for hook, _ in self._plugin._hooks.values()],
                    "has_self_check": bool(self._plugin._checks),
                    "follow_settings": self._import_read_settings,
                }
            case "service" | "network":
                return self._run(kind, arguments)
            case "stop":
                return self._stop(arguments["run"])
            case "say" | "join" | "part" | "check_voice":
                return self._on_network(kind, arguments)
            case "help":
                hook, _ = self._plugin._hooks["command", arguments["hook"]]
                with translating.speaking(self._plugin._link.module, arguments["language"]):
                    return translating.usage(hook.usage), translating.gettext(hook.help)
        language = arguments.get("call", {}).get("language", "en")
        with translating.speaking(self._plugin._link.module, language):
            return serialization.run(kind, self._hook(kind, arguments.pop("hook")), arguments)

    def _hook(self, kind: str, name: str) -> Any:
        if (kind, name) not in self._plugin._hooks:
            raise PluginError(f"this version has no {kind} called {name}")
        return self._plugin._hooks[kind, name][1]

    def _find(self, number: int) -> _Run:
        with self._looking:
            return self._runs[number]

    def _run(self, kind: str, arguments: Json) -> None:
        run = self._find(number := arguments["run"])
        try:
            hook = self._hook(kind, arguments["hook"])
            if kind == "service":
                hook(run.stopping)
                return
            given = arguments["settings"]
            settings = ChatSettings(**{**given, "owners": tuple(given["owners"])})
            report = partial(self._report, number)
            run.network = hook(Chat(settings, run.stopping, report, arguments["checking"]))
            assert run.network
            if not run.stopping.is_set():
                run.network.run()
        finally:
            run.network = None
            run.ended.set()

    def _stop(self, number: int) -> None:
        """The host calls this once for every run, even one that has ended."""
        run = self._find(number)
        run.stopping.set()
        if network := run.network:
            network.interrupt()
        run.ended.wait()
        del self._runs[number]

    def _report(self, run: int, event: str, /, **details: Any) -> Any:
        return self._plugin._ask("report", run=run, event={"event": event, **details})

    def _on_network(self, kind: str, arguments: Json) -> None:
        run = self._runs.get(arguments.pop("run"))
        if not (network := run and run.network):
            raise PluginError("the connection has ended")
        if line := arguments.get("line"):
            arguments["line"] = Line(**{**line, "spans": tuple(Span(**s) for s in line["spans"])})
        getattr(network, kind)(*arguments.values())
