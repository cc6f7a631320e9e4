"""What the log and the owners hear of a plugin: no secrets, and no floods."""

import logging
from typing import Any

from feedhost.hosting import wire
from feedhost.hosting.services import Services
from feedhost.hosting.settings import without_secrets
from feedhost.sdk import limits

log = logging.getLogger(__name__)

_REMEMBERED = 200


class Voice:
    def __init__(
        self, plugin: str, reactor: Any, services: Services, settings: dict[str, Any]
    ) -> None:
        self.settings = settings
        self._plugin = plugin
        self._reactor = reactor
        self._services = services
        self._told: dict[str, float] = {}
        self._minute = self._lines = 0

    def clean(self, text: str) -> str:
        return wire.line(without_secrets(self.settings, text))[: limits.LOG_LINE]

    def printed(self, line: bytes) -> None:
        if not line:
            return
        if (minute := self._reactor.seconds() // 60) != self._minute:
            self._minute, self._lines = minute, 0
        self._lines += 1
        if self._lines <= limits.LOG_LINES_A_MINUTE:
            log.info("%s: %s", self._plugin, self.clean(line.decode(errors="replace")))
        elif self._lines == limits.LOG_LINES_A_MINUTE + 1:
            log.warning("%s prints too much; the rest of this minute is left out", self._plugin)

    def tell(self, text: str, topic: str | None = None) -> None:
        """Tell the owners, unless they heard of this topic lately."""
        now, text = self._reactor.seconds(), self.clean(text)
        topic = topic or text
        if now < self._told.get(topic, now):
            self.printed(text.encode())
            return
        if len(self._told) >= _REMEMBERED:
            del self._told[next(iter(self._told))]
        self._told[topic] = now + limits.TELL_AGAIN_AFTER
        self._services.tell_owners(f"Plugin {self._plugin}: {text}")

    def forget(self) -> None:
        self._told.clear()
