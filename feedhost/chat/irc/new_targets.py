"""solanum's limit on new targets (707), which a channel where we have voice is exempt from.

It remembers our last 15 targets. We may start with ten new ones, and then one a minute.
"""

from collections.abc import Callable

from feedhost.chat.irc.roster import Channel

TURN_INTERVAL = 61.0  # seconds; the server counts whole ones


class NewTargets:
    """The channels that the limit has turned away, which get a turn each as it allows."""

    def __init__(self) -> None:
        self.waiting: list[Channel] = []
        self._next_turn = 0.0

    def add(self, channel: Channel, now: float) -> None:
        if not self.waiting:
            self._next_turn = now + TURN_INTERVAL
        self.waiting.append(channel)

    def discard(self, channel: Channel) -> None:
        if channel in self.waiting:
            self.waiting.remove(channel)

    def release(
        self, now: float, due: Callable[[float], bool], exempt: Callable[[Channel], bool]
    ) -> list[Channel]:
        free = [channel for channel in self.waiting if exempt(channel)]
        self.waiting = [channel for channel in self.waiting if channel not in free]
        while self.waiting and due(self._next_turn):
            free.append(self.waiting.pop(0))
            self._next_turn = now + TURN_INTERVAL
        return free
