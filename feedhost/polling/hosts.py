"""Which of the claimed feeds may be fetched now, given each host's limit. Pure.

A feed that hangs holds one of its host's turns for a whole minute. So those that hung last time
share a quarter of the turns, and while healthy feeds wait, the rest are taken back from fetches
that are overdue.
"""

from collections import deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from feedhost.store.content.feeds import ASKED_AND_TAKEN, Feed

LEAST_PATIENCE = 1.0  # seconds
PATIENCE_FACTOR = 5  # times what the host's answers take
PATIENCE_UNKNOWN = 6.0  # for a host that has not answered yet
MOST_UNANSWERED = 32  # fetches given up, after which the whole host is taken to hang
REMEMBERED_HOSTS = 4096


@dataclass
class _Host:
    limit: int
    healthy: deque[Feed] = field(default_factory=deque)
    hung: deque[Feed] = field(default_factory=deque)
    turns: dict[int, Feed] = field(default_factory=dict)  # ready, or being fetched
    given_up: int = 0


class HostQueues:
    def __init__(self) -> None:
        self._hosts: dict[str, _Host] = {}
        self._awaited: deque[Feed] = deque()  # ready, and taken before the rest
        self._ready: deque[Feed] = deque()
        self._began: dict[int, float] = {}  # of the feeds being fetched
        self._usual: dict[str, float] = {}  # the seconds that a host's slower answers take

    @property
    def ready(self) -> int:
        return len(self._awaited) + len(self._ready)

    @property
    def hosts(self) -> list[str]:
        return list(self._hosts)

    @property
    def crowded(self) -> list[str]:
        """The hosts that have healthy feeds waiting for a turn."""
        return [name for name, host in self._hosts.items() if host.healthy]

    def add(self, feed: Feed, per_host: int) -> None:
        host = self._hosts.setdefault(feed.host, _Host(per_host))
        host.limit = per_host
        (host.hung if feed.hung else host.healthy).append(feed)
        for each in self._grant(host):
            self._queue_of(each).append(each)

    def take(self, now: float) -> Feed:
        feed = (self._awaited or self._ready).popleft()
        self._began[feed.id] = now
        return feed

    def done(self, feed: Feed, now: float, answered: bool) -> bool:
        """Pass a turn on, and say whether the fetch hung."""
        host, seconds = self._hosts[feed.host], now - self._began.pop(feed.id)
        hung = not answered and seconds >= self._patience(feed.host)
        if answered and not feed.hung:
            self._usual[feed.host] = max(seconds, self._usual.pop(feed.host, 0) * 0.8)
            if len(self._usual) > REMEMBERED_HOSTS:
                del self._usual[next(iter(self._usual))]
        host.given_up = 0 if answered else host.given_up + hung
        del host.turns[feed.id]
        for each in self._grant(host):
            # Ahead of the rest, since the most crowded host decides when a sweep ends.
            (self._awaited.append if each.is_awaited else self._ready.appendleft)(each)
        if not host.turns:
            del self._hosts[feed.host]
        return hung

    def slow(self, now: float) -> int:
        """How many fetches have taken longer than most do."""
        return sum(now - began > LEAST_PATIENCE for began in self._began.values())

    def overdue(self, now: float) -> list[Feed]:
        """The fetches to give up, so that healthy feeds get their turns."""
        surplus = []
        for name, host in self._hosts.items():
            if host.healthy and host.given_up < MOST_UNANSWERED:
                since = now - self._patience(name)
                late = [f for f in host.turns.values() if self._began.get(f.id, now) <= since]
                host.turns |= {feed.id: replace(feed, hung=True) for feed in late}
                surplus += late[max(host.limit // 4, 1) :]
        return surplus

    def withdraw(self, name: str) -> list[Feed]:
        """Remove and return the host's feeds that have not been taken."""
        if (host := self._hosts.get(name)) is None:
            return []
        granted = [feed for feed in host.turns.values() if feed.id not in self._began]
        for feed in granted:
            self._queue_of(feed).remove(feed)
            del host.turns[feed.id]
        withdrawn = [*granted, *host.healthy, *host.hung]
        host.healthy.clear()
        host.hung.clear()
        if not host.turns:
            del self._hosts[name]
        return withdrawn

    def _queue_of(self, feed: Feed) -> deque[Feed]:
        return self._awaited if feed.is_awaited else self._ready

    def _patience(self, name: str) -> float:
        usual = self._usual.get(name)
        return PATIENCE_UNKNOWN if usual is None else max(usual * PATIENCE_FACTOR, LEAST_PATIENCE)

    def _grant(self, host: _Host) -> list[Feed]:
        granted = []
        while len(host.turns) < host.limit:
            hanging = sum(feed.hung for feed in host.turns.values())
            # Somebody waits for those that were asked for, so they may use idle turns too.
            asked = not host.healthy and host.hung and host.hung[0].due_at == ASKED_AND_TAKEN
            most = max(host.limit - 1 if asked else host.limit // 4, 1)
            queue = host.hung if host.hung and hanging < most else host.healthy
            if not queue:
                break
            granted.append(feed := queue.popleft())
            host.turns[feed.id] = feed
        return granted
