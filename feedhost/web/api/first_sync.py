"""A user's items, made ready for an app that has not yet asked for them."""

import logging
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import app_items
from feedhost.actions.core import Core
from feedhost.model import Entry, Item
from feedhost.store.content import bodies
from feedhost.store.content.packing import pack
from feedhost.store.readers import selections
from feedhost.store.readers.selections import Selection
from feedhost.store.readers.users import User
from feedhost.web.api.presenting import Presented, present
from feedhost.web.api.sanitising import FEW_ITEMS, MOST_IN_A_PART
from feedhost.web.media.links import MediaLinks
from feedhost.web.page_queue import PageQueue

log = logging.getLogger(__name__)

MOST_ITEMS = 20_000
MOST_BYTES = 32_000_000


class _Ready(Struct, frozen=True, gc=False):
    body: int  # the hash of what was stored, which an edit changes
    entry: Entry  # without the text that is in `presented`
    presented: Presented


class FirstSync:
    def __init__(self, links: MediaLinks) -> None:
        self._links = links
        self._ready: dict[int, _Ready] = {}
        self._is_filling = True

    async def fill(self, core: Core, queue: PageQueue, user: User) -> None:
        """Unread items first, and the newest of those."""
        read, size = core.store.read, 0
        ids = await read(selections.ids, user, Selection(), order="unread", limit=MOST_ITEMS)
        if len(ids) <= FEW_ITEMS:
            return
        hashes: dict[int, int] = {}

        def noting(conn: Connection, item_id: int, body: bytes) -> Entry:
            hashes[item_id] = hash(body)
            return bodies.entry(conn, body)

        while ids and self._is_filling and size < MOST_BYTES:
            found, count = await read(
                app_items.load_first, user, ids[:MOST_IN_A_PART], {}, core.now(), entry_of=noting
            )
            items, ids = [each.item for each in found], ids[count:]
            html = await core.fetcher.parsers.sanitise(items)
            size += await queue.render("first sync", partial(self._keep, items, html, hashes))
        log.info("%d items are ready for %s's new app", len(self._ready), user.name)

    def _keep(self, items: list[Item], html: list[str], hashes: dict[int, int]) -> int:
        size = 0
        for item, text in zip(items, html, strict=True):
            made, entry = present(self._links, item, text), item.entry
            # A plugin's view would take the place of the text, but not of a title made from it.
            entry = replace(entry, summary=None if entry.title else entry.summary, content=None)
            self._ready[item.id] = _Ready(hashes[item.id], entry, made)
            size += len(made.html) + len(pack(entry))
        return size

    def stop_filling(self) -> None:
        self._is_filling = False

    def suits(self, links: MediaLinks) -> bool:
        """Files' addresses name the token, and the site as the app knows it."""
        ours = self._links
        return (links.app, links.root, links.signer) == (ours.app, ours.root, ours.signer)

    def has(self, item_id: int) -> bool:
        return item_id in self._ready

    def entry_of(self, conn: Connection, item_id: int, body: bytes) -> Entry:
        """For loading an item that then goes to `presented`, since it may lack its text."""
        ready = self._ready.get(item_id)
        return ready.entry if ready and ready.body == hash(body) else bodies.entry(conn, body)

    def presented(self, item: Item) -> Presented | None:
        """None too if it has been edited since, or is shown in a plugin's view."""
        ready = self._ready.get(item.id)
        return ready.presented if ready and ready.entry is item.entry else None
