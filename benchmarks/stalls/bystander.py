"""The room that does nothing unusual, and times what it gets."""

import itertools
import re
import threading
import time
from collections import defaultdict
from contextlib import contextmanager

from benchmarks.stalls.feeds import document, item
from benchmarks.stalls.table import Over

ROOM = "#calm"
# Its feed's interval is a second, and each wait varies by a tenth.
LONGEST_INTERVAL = 1.1
BETWEEN_COMMANDS = 0.1
PATIENCE = 10


class Transcript(list):
    """Stands in for an IRC user's `heard`. `rooms` has the bot's lines, each with its time."""

    def __init__(self, user):
        self.rooms = defaultdict(list)
        user.heard = self

    def append(self, heard):
        if heard.sender.startswith("feedhost"):
            self.rooms[heard.target].append((time.monotonic(), heard.text))

    def first(self, room, pattern, start=0):
        """When the first such line came, or None."""
        return next((at for at, text in self.rooms[room][start:] if re.search(pattern, text)), None)

    def items(self, room, name):
        """When each item of a feed was said, by its number."""
        found = ((at, re.search(rf"{name} #(\d+)\.", text)) for at, text in self.rooms[room][:])
        return {int(match[1]): at for at, match in reversed(list(found)) if match}


class Bystander:
    """Its feed, on a host of its own, has one new item at every fetch.

    A program that has stopped fetching is served nothing to be late with, so the gaps between
    fetches are measured too.
    """

    def __init__(self, user, web, until):
        self.user, self.heard, self._until = user, Transcript(user), until
        self.announcements, self.fetches, self.replies = [], [], []
        self.served = []  # when each item was
        self.url = web.handle("/calm", self._answer)
        user.join(ROOM)

    def _answer(self, visit):
        self.served.append(time.monotonic())
        visit.reply(document([item("calm", n) for n in range(len(self.served))[-10:]]))

    @contextmanager
    def measuring(self):
        first, started, done = len(self.served), time.monotonic(), threading.Event()
        asking = threading.Thread(target=self._keep_asking, args=(done,), daemon=True)
        asking.start()
        try:
            yield
        finally:
            done.set()
        # One more item, so that a stall which is still going on is measured to its end.
        last = len(self.served)
        self._until(lambda: max(self.heard.items(ROOM, "calm"), default=0) >= last, PATIENCE)
        asking.join()
        times = [started, *self.served[first : last + 1]]
        self.fetches += [max(b - a - LONGEST_INTERVAL, 0) for a, b in itertools.pairwise(times)]
        if len(self.served) <= last:
            self.fetches.append(Over(time.monotonic() - times[-1]))
        numbers = range(first, min(last + 1, len(self.served)))
        said = self.heard.items(ROOM, "calm")
        self.announcements += [delay(self.served[n], said.get(n)) for n in numbers]
        if not numbers:
            self.announcements.append(Over(time.monotonic() - started))

    def _keep_asking(self, done):
        while not done.is_set():
            start, asked = len(self.heard.rooms[ROOM]), time.monotonic()
            self.user.send(f"PRIVMSG {ROOM} :!feeds")

            def answered(start=start):
                return self.heard.first(ROOM, re.escape(self.url), start)

            self._until(lambda: answered() or done.is_set(), float("inf"))
            self._until(answered, PATIENCE)
            self.replies.append(delay(asked, answered()))
            done.wait(BETWEEN_COMMANDS)


def delay(since, until):
    return Over(time.monotonic() - since) if until is None else max(until - since, 0)
