"""Feeds that plugins fill, whose addresses are `plugin:NAME/FEED`."""

from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.model import Document
from feedhost.net.urls import PLUGIN_SCHEME, plugin_feed_url
from feedhost.polling import emitted
from feedhost.problems import FeedhostError
from feedhost.store.content import items, plugin_feeds
from feedhost.threads import in_thread

PREVIEWED_ITEMS = 20


async def emit(
    core: Core,
    plugin: str,
    feed: str,
    document: Document,
    *,
    private: bool,
    from_item_hook: bool,
) -> None:
    """Return once the entries are stored.

    What an item hook emits goes through no item hook, or one could wait for itself or never end.
    """
    url = plugin_feed_url(f"{PLUGIN_SCHEME}{plugin}/{feed}")
    allowed = core.config.fetch.allows_plugin_feed(url)

    async def read() -> list[emitted.Emitted]:
        return await in_thread(core.reactor, emitted.in_parts, url, document, private, allowed)

    if from_item_hook:
        for part in await read():
            await core.poller.pusher.push_without_hooks(part)
    else:
        await core.poller.pusher.push(url, read)


async def check(core: Core, url: str, by_operator: bool) -> None:
    """Raise unless the feed can be followed. Others learn nothing of one that is closed to them."""
    if not by_operator and (
        not core.config.fetch.allows_plugin_feed(url)
        or await core.store.read(plugin_feeds.is_private, url)
    ):
        raise FeedhostError("polling.plugin_feed_closed", url=url)
    plugin, _, feed = url.removeprefix(PLUGIN_SCHEME).partition("/")
    await core.plugins.check_feed(plugin, feed)


async def preview(core: Core, url: str, by_operator: bool) -> Document:
    """The latest items, for somebody who may follow the feed."""

    def read(conn: Connection) -> Document:
        feed = plugin_feeds.get(conn, url)
        if not feed or (feed.internal and not by_operator):  # it may have just become private
            return Document(url.partition("/")[2])
        latest = items.latest(conn, [feed.id], PREVIEWED_ITEMS)
        return Document(feed.title, feed.site, tuple(item.entry for item in latest))

    await check(core, url, by_operator)
    return await core.store.read(read)
