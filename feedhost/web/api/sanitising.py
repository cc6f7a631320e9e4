"""Where an app's items are sanitised: a few in a thread, and many in the worker processes.

Those use the other cores, and leave the interpreter to chat.
"""

from collections.abc import Sequence
from functools import partial

from feedhost.actions.core import Core
from feedhost.formats.item_body import bodies_html
from feedhost.model import Item
from feedhost.polling.parsers import IDLE_SECONDS, WORKERS
from feedhost.web.page_queue import NamedSemaphores, PageQueue

FEW_ITEMS = 300  # are sanitised sooner than a process could start
MOST_IN_A_PART = 250


class Sanitiser:
    def __init__(self, core: Core, queue: PageQueue) -> None:
        self._core = core
        self._queue = queue
        # One more than can run, so that no process idles, and a poll waits for little.
        self._shares = NamedSemaphores(WORKERS + 1)
        self._asked = 0  # items, since the last pause
        self._asked_at = 0.0

    def expect(self, count: int) -> None:
        """Apps fetch in pages, so what they ask for without a pause counts together."""
        now = self._core.now()
        self._asked = count + (self._asked if now - self._asked_at < IDLE_SECONDS else 0)
        self._asked_at = now

    async def html(self, asker: str, items: Sequence[Item]) -> list[str]:
        if self._asked <= FEW_ITEMS:
            return await self._queue.render(asker, partial(bodies_html, items))
        async with self._shares[asker]:
            return await self._core.fetcher.parsers.sanitise(items)
