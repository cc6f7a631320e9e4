"""A room's list of feeds: shown, imported, exported and shortened, all without fetching."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.naming import make_up_name
from feedhost.model import FeedhostError, FeedRef
from feedhost.net.urls import feed_url, locate, redact
from feedhost.store import feeds, items, subscriptions
from feedhost.store.feeds import Feed
from feedhost.store.subscriptions import Subscription


class Listed(Struct, frozen=True):
    subscription: Subscription
    feed: Feed
    items: int


class Imported(Struct, frozen=True):
    added: int
    present: int  # already
    skipped: list[str]  # a reason each
    feed_ids: dict[str, int]  # by URL as given


def listing(conn: Connection, followed: Sequence[Subscription]) -> list[Listed]:
    ids = {each.feed_id for each in followed}
    states, counts = feeds.get(conn, ids), items.counts(conn, ids)
    return [Listed(each, states[each.feed_id], counts.get(each.feed_id, 0)) for each in followed]


def unsubscribe(conn: Connection, followed: Sequence[Subscription], now: float) -> None:
    for each in followed:
        subscriptions.remove(conn, each.id)
    feeds.reconsider(conn, {each.feed_id for each in followed}, now)


def import_feeds(
    conn: Connection, room: str, refs: Sequence[FeedRef], now: float, *, trusted: bool
) -> Imported:
    """What each feed lists when it is first fetched will count as announced.

    Feeds are shared, so an untrusted caller must first leave out what `Client.check` refuses.
    """
    urls, skipped = {}, []
    for ref in refs:
        try:
            urls[ref] = _as_written(ref.url)
        except FeedhostError as error:
            skipped.append(f"{redact(ref.url)[:200]}: {error}")
    stored = feeds.ensure(conn, {url: ref.title for ref, url in urls.items()}, trusted)
    present = subscriptions.in_room(conn, room)
    followed = {each.feed_id for each in present}
    names = {each.name for each in present}
    rows: list[dict[str, object]] = []
    for ref, url in urls.items():
        if stored[url].id not in followed:
            name = make_up_name(ref.title, url, names)
            followed.add(stored[url].id)
            names.add(name)
            rows.append(
                {"room": room, "feed_id": stored[url].id, "name": name, "folder": ref.folder}
            )
    subscriptions.add(conn, rows)
    ids = {ref.url: stored[url].id for ref, url in urls.items()}
    feeds.reconsider(conn, set(ids.values()), now)
    return Imported(len(rows), len(set(ids.values())) - len(rows), skipped, ids)


def export_feeds(conn: Connection, room: str | None) -> bytes:
    from feedhost.formats.opml import write_opml

    refs = {
        each.feed_id: FeedRef(each.url, each.title or each.name, each.folder, each.site)
        for each in sorted(
            subscriptions.visible(conn, room), key=lambda each: each.folder is not None
        )
    }
    return write_opml(refs.values())


def _as_written(address: str) -> str:
    """Unchanged where it can be fetched as it is, so that an export gives back what came in."""
    try:
        locate(address)
    except FeedhostError:
        return feed_url(address)
    return address
