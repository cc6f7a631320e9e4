"""Which of the claimed feeds may be fetched now, given each host's limit. Pure."""

from collections import Counter, deque

from feedhost.store.feeds import Feed


class HostQueues:
    def __init__(self) -> None:
        self._ready: deque[Feed] = deque()
        self._waiting: dict[str, deque[Feed]] = {}
        self._turns: Counter[str] = Counter()  # feeds that are ready or being fetched

    @property
    def ready(self) -> int:
        return len(self._ready)

    @property
    def hosts(self) -> list[str]:
        return list(self._turns)

    @property
    def crowded(self) -> list[str]:
        """The hosts whose feeds are waiting for a turn."""
        return list(self._waiting)

    def add(self, feed: Feed, per_host: int) -> None:
        if self._turns[feed.host] < per_host:
            self._turns[feed.host] += 1
            self._ready.append(feed)
        else:
            self._waiting.setdefault(feed.host, deque()).append(feed)

    def take(self) -> Feed:
        return self._ready.popleft()

    def done(self, host: str) -> None:
        """Pass a turn on."""
        if waiting := self._waiting.get(host):
            # Ahead of the rest, since the most crowded host decides when a sweep ends.
            self._ready.appendleft(waiting.popleft())
            if not waiting:
                del self._waiting[host]
        elif self._turns[host] > 1:
            self._turns[host] -= 1
        else:
            del self._turns[host]

    def withdraw(self, host: str) -> list[Feed]:
        """Remove and return the host's feeds that have not been taken."""
        withdrawn = list(self._waiting.pop(host, ()))
        for feed in [each for each in self._ready if each.host == host]:
            self._ready.remove(feed)
            self.done(host)
            withdrawn.append(feed)
        return withdrawn
