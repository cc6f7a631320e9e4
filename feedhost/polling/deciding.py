"""Between the fetch and the write: reads what is known, identifies, and asks the plugins."""

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.plugin_host.registry import Registry
from feedhost.plugin_host.services import FeedInfo
from feedhost.polling.changes import Arrival, work_out
from feedhost.polling.fetching import Fetched
from feedhost.polling.parsed_feed import NewEntry, ParsedFeed
from feedhost.polling.recording import Poll, is_unchanged
from feedhost.reactor import Reactor
from feedhost.store.announcing import subscriptions
from feedhost.store.content import feeds, seen_entries
from feedhost.store.content.entry_hashes import SeenEntry
from feedhost.store.content.feeds import Feed
from feedhost.store.engine.threads import Store
from feedhost.threads import in_thread

FEW_ENTRIES = 100  # these are identified sooner than a thread could be handed them


async def decide(
    reactor: Reactor,
    store: Store,
    plugins: Registry,
    feed: Feed,
    fetched: Fetched,
    name: str | None = None,
) -> Poll:
    """`name` is the feed's, for plugins, if it has no subscription yet."""
    if (parsed := fetched.parsed) is None:
        return Poll(feed, fetched.attempt)
    seen = await store.read(known_entries, feed, parsed) if feed.version else []
    if seen is None:
        return Poll(feed)
    if len(parsed.entries) + len(seen) <= FEW_ENTRIES:
        changes = work_out(feed, parsed, seen)
    else:
        changes = await in_thread(reactor, work_out, feed, parsed, seen)
    if not (plugins.hooks.has_item_hooks or plugins.hooks.with_after_store):
        return Poll(feed, fetched.attempt, changes)
    info = await store.read(describe, feed, name)
    if plugins.hooks.has_item_hooks:
        arrivals = await through_hooks(reactor, plugins, info, changes.arrivals)
        changes = replace(changes, arrivals=arrivals)
    return Poll(feed, fetched.attempt, changes, await plugins.hooks.wanting_after_store(info))


def known_entries(conn: Connection, feed: Feed, parsed: ParsedFeed) -> list[SeenEntry] | None:
    """None if another poll of the feed was stored since this one began."""
    if not is_unchanged(feed, feeds.get(conn, [feed.id]).get(feed.id, feed)):
        return None
    fresh = [entry.hashes for entry in parsed.entries if isinstance(entry, NewEntry)]
    return seen_entries.related(conn, feed.id, fresh)


def describe(conn: Connection, feed: Feed, name: str | None = None) -> FeedInfo:
    followers = sorted(subscriptions.of_feeds(conn, [feed.id]), key=lambda each: each.id)
    names = [each.name for each in followers]
    first, *others = [name, *names] if name else names or [""]
    return FeedInfo(first, feed.url, feed.title, feed.trusted, tuple(others), feed.private)


async def through_hooks(
    reactor: Reactor, plugins: Registry, feed: FeedInfo, found: list[Arrival]
) -> list[Arrival]:
    arrivals = list(found)
    wanted = [at for at, each in enumerate(arrivals) if each.needs_hooks]
    before = await in_thread(reactor, lambda: [arrivals[at].entry for at in wanted])
    dropped_by: dict[int, str] = {}
    after = await plugins.hooks.transform(feed, before, dropped_by.__setitem__)

    def apply() -> list[Arrival]:
        for index, (at, changed) in enumerate(zip(wanted, after, strict=True)):
            if changed is None:
                arrivals[at] = replace(arrivals[at], dropped=dropped_by[index])
            else:
                arrivals[at] = arrivals[at].through_hooks(before[index], changed)
        return arrivals

    return found if after == before else await in_thread(reactor, apply)
