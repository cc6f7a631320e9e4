"""What the log and the owners are told of a plugin: no secrets, and no floods."""

import logging
from collections.abc import Hashable
from typing import Any

from msgspec import json

from feedhost.plugin_host import conversion
from feedhost.plugin_host.services import Services
from feedhost.plugin_host.settings import without_secrets
from feedhost.problems import Problem
from feedhost.reactor import Reactor
from feedhost.sdk import limits

log = logging.getLogger(__name__)

NOTES_A_MINUTE = 10  # to the owners, in a plugin's own words
_REMEMBERED = 200


class Reporter:
    def __init__(
        self, plugin: str, reactor: Reactor, services: Services, settings: dict[str, Any]
    ) -> None:
        self.settings = settings
        self.tried: dict[str, Any] = {}  # the last settings on trial, which are as secret
        self.secrets: set[str] = set()  # declared as such, or handed to the plugin
        self._plugin = plugin
        self._reactor = reactor
        self._services = services
        self._told: dict[Hashable, float] = {}
        self._minute = 0.0
        self._lines = self._notes = 0

    def clean(self, text: str) -> str:
        text = without_secrets({"": [self.settings, self.tried]}, text, self.secrets)
        return conversion.line(text)[: limits.LOG_LINE]

    def redacted(self, problem: Problem) -> Problem:
        def clean(value: Any) -> Any:
            if isinstance(value, Problem):
                return self.redacted(value)
            return self.clean(value) if isinstance(value, str) else value

        facts = {name: clean(value) for name, value in problem.facts.items()}
        return Problem(problem.code, facts, problem.cause and self.redacted(problem.cause))

    def printed(self, output: bytes) -> None:
        """Log whole lines. Past the limit they are dropped unread."""
        self._turn_minute()
        if self._lines > limits.LOG_LINES_A_MINUTE:
            return
        for line in filter(None, output.split(b"\n")):
            self._lines += 1
            if self._lines > limits.LOG_LINES_A_MINUTE:
                log.warning("%s prints too much; the rest of this minute is left out", self._plugin)
                return
            log.info("%s: %s", self._plugin, self.clean(line.decode(errors="replace")))

    def note(self, text: str) -> None:
        """Tell the owners what the plugin chose to say. Past the limit it goes to the log."""
        self._turn_minute()
        if self._notes >= NOTES_A_MINUTE:
            self.printed(self.clean(text).encode())
        elif self.tell(Problem.quoting(text)):
            self._notes += 1

    def tell(self, problem: Problem, about: Hashable = None) -> bool:
        """Tell the owners, unless they were told the same lately. True if they were told.

        Problems of one code are the same if they are `about` the same, or else if all facts agree.
        """
        now, problem = self._reactor.seconds(), self.redacted(problem)
        topic = problem.code, json.encode(problem) if about is None else about
        if now < self._told.get(topic, now):
            self.printed(str(problem).encode())
            return False
        if len(self._told) >= _REMEMBERED:
            del self._told[next(iter(self._told))]
        self._told[topic] = now + limits.TELL_AGAIN_AFTER
        note = Problem("plugin_host.note", {"name": self._plugin}, problem)
        self._services.tell_owners(note)
        return True

    def forget(self) -> None:
        self._told.clear()

    def _turn_minute(self) -> None:
        if (minute := self._reactor.seconds() // 60) != self._minute:
            self._minute, self._lines, self._notes = minute, 0, 0
